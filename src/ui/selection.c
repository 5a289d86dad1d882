// Keeps the open view, host, core and job among those that the model has.
#include "view.h"

void screen_open(Screen *screen, const Model *model, int view) {
    if (view == VIEW_POD && !screen_has_many_hosts(model))
        return;
    screen->view = (ViewId)view;
    screen->help = false;
    screen->scroll = 0;
}

void selection_choose_job(Screen *screen, const ViewContext *context, const JobTrack *job) {
    Core core = model_cores(job);
    bool has_core = model_next_core(context->model, job, &core);
    screen->job = job->record.serial;
    screen->device = has_core ? core.d : screen->device;
    screen->device_chosen &= has_core;
}

void selection_choose_record(Screen *screen, const ViewContext *context, const JobRecord *record) {
    const JobTrack *job = jobs_find_track(context->model, record->serial);
    if (job && !record->ended) {
        selection_choose_job(screen, context, job);
        return;
    }
    screen->job = record->serial;
    screen->device_chosen = false;
}

// A chosen core selects its job. Until something is chosen, the user's own takes over as soon as it starts.
static const JobTrack *settle_job(Screen *screen, const ViewContext *context) {
    if (screen->device_chosen && context->host->device_count) {
        const JobTrack *holder = model_job_of(context->model, &context->track->devices[screen->device]);
        screen->job = holder ? holder->record.serial : screen->job;
    }
    const JobTrack *chosen = jobs_find_track(context->model, screen->job);
    return chosen && jobs_runs_here(context, chosen) ? chosen : jobs_default(context);
}

ViewContext selection_update(Screen *screen, const Scene *scene) {
    static const Host no_host = {0};
    static const HostTrack no_track = {0};
    const Model *model = scene->model;
    int hosts = model->now.host_count;
    if (!screen->started && screen_has_many_hosts(model) && screen->view != VIEW_PROFILE)
        screen->view = VIEW_POD;
    if (screen->view == VIEW_POD && hosts == 1)
        screen->view = VIEW_OVERVIEW;
    profile_update_choice(screen, scene);
    screen->started |= hosts > 0;
    screen->host = CLAMP(screen->host, 0, hosts - 1);
    if (screen->view == VIEW_POD)
        hostlist_update_selection(screen, model);
    ViewContext context = {screen, scene, model, hosts ? &model->now.hosts[screen->host] : &no_host,
                           .track = hosts ? &model->tracks[screen->host] : &no_track};
    screen->device = CLAMP(screen->device, 0, context.host->device_count - 1);
    context.job = settle_job(screen, &context);
    context.job_among_others = context.job && jobs_has_neighbours(model, context.job) ? context.job : NULL;
    context.job_or_last = context.job ? context.job : jobs_last_ended(&context);
    return context;
}
