// Keeps the open view, host, core and job among those that the model has.
#include "host_order.h"
#include "jobs.h"
#include "panels.h"
#include "profile.h"

#include <stdlib.h>

void screen_open(Screen *screen, const Model *model, ViewId view) {
    if (!screen_offers(model, view))
        return;
    screen->view = view;
    screen->help = false;
    screen->scroll = 0;
    screen->scrolled_back = false;
}

void selection_choose_job(Screen *screen, const ViewContext *context, const JobTrack *job) {
    screen->job = job->record.serial;
    Core core = model_cores(job);
    if (model_next_core(context->model, job, &core))
        screen->device = core.d;
    else
        screen->device_chosen = false;
}

void selection_choose_record(Screen *screen, const ViewContext *context, const JobRecord *record) {
    const JobTrack *job = model_find_track(context->model, record->serial);
    if (job && !record->ended) {
        selection_choose_job(screen, context, job);
        return;
    }
    screen->job = record->serial;
    screen->device_chosen = false;
}

// The serial of the job that the jobs view has selected, which may have ended, or 0.
static int listed_job(const ViewContext *context) {
    JobList list = joblist_of(context);
    int serial = list.count ? list.items[list.selected]->serial : 0;
    free(list.items);
    return serial;
}

void selection_open_output(Screen *screen, const ViewContext *context) {
    bool shows_running_job = context->job && screen->view != VIEW_JOBS;
    screen->output_job = shows_running_job ? context->job->record.serial : listed_job(context);
    screen->view_before_output = screen->view;
    screen_open(screen, context->model, VIEW_OUTPUT);
}

// A chosen core selects its job. Until something is chosen, the user's own takes over as soon as it starts.
static const JobTrack *update_job(Screen *screen, const ViewContext *context) {
    if (screen->device_chosen && context->host->device_count) {
        const JobTrack *holder = model_job_of(context->model, &context->track->devices[screen->device]);
        if (holder)
            screen->job = holder->record.serial;
    }
    const JobTrack *chosen = model_find_track(context->model, screen->job);
    return chosen && jobs_runs_here(context, chosen) ? chosen : jobs_default(context);
}

// A pod opens on the pod view. A view that needs many hosts closes when only one is left.
static void update_view(Screen *screen, const Scene *scene) {
    int hosts = scene->model->now.host_count;
    bool pod_has_appeared = !screen->started && hosts > 1;
    if (pod_has_appeared && screen->view != VIEW_PROFILE)
        screen->view = VIEW_POD;
    if (VIEWS[screen->view]->needs_many_hosts && hosts == 1)
        screen->view = VIEW_OVERVIEW;
    profile_update_choice(screen, scene);
    if (hosts > 0)
        screen->started = true;
}

ViewContext selection_with_host(const ViewContext *context, int index) {
    ViewContext other = *context;
    other.host_index = index;
    other.host = &context->model->now.hosts[index];
    other.track = &context->model->tracks[index];
    return other;
}

ViewContext selection_update(Screen *screen, const Scene *scene) {
    static const Host no_host = {0};
    static const HostTrack no_track = {0};
    const Model *model = scene->model;
    update_view(screen, scene);
    screen->host = CLAMP(screen->host, 0, model->now.host_count - 1);
    if (screen->view == VIEW_POD)
        host_order_update_selection(screen, model);

    ViewContext context = {.screen = screen, .scene = scene, .model = model, .host = &no_host, .track = &no_track};
    if (model->now.host_count)
        context = selection_with_host(&context, screen->host);
    screen->device = CLAMP(screen->device, 0, context.host->device_count - 1);
    context.job = update_job(screen, &context);
    if (context.job && jobs_has_neighbours(model, context.job))
        context.job_among_others = context.job;
    context.job_or_last = context.job ? context.job : jobs_last_ended(&context);
    // An output view that was opened before there was a job takes the first to come.
    if (screen->view == VIEW_OUTPUT && !screen->output_job)
        screen->output_job = listed_job(&context);
    return context;
}
