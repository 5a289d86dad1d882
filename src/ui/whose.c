// Which job the screen speaks of, and what it calls a job.
#include "view.h"

#include <string.h>

bool whose_runs_here(const Canvas *canvas, const JobTrack *job) {
    return !job->record.ended && (job->host == EVERY_HOST || job->host == canvas->screen->host);
}

const JobTrack *whose_track(const Model *model, int serial) {
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i].record.serial == serial)
            return &model->jobs[i];
    return NULL;
}

int whose_record_count(const Model *model) {
    return model->past_jobs.count + model->job_count;
}

const JobRecord *whose_record_at(const Model *model, int index) {
    return index < model->past_jobs.count ? &model->past_jobs.items[index]
                                          : &model->jobs[index - model->past_jobs.count].record;
}

const JobRecord *whose_record(const Model *model, int serial) {
    for (int i = whose_record_count(model) - 1; serial && i >= 0; i--)
        if (whose_record_at(model, i)->serial == serial)
            return whose_record_at(model, i);
    return NULL;
}

bool whose_process(const JobTrack *job, const Process *process) {
    return job->host == EVERY_HOST || process->job == job->record.job.id;
}

// The higher, the likelier that the job is the one that the user came to see.
static int claim_of(const Canvas *canvas, const JobTrack *job) {
    const Job *listed = &job->record.job;
    for (int i = 0; i < canvas->host->process_count; i++)
        if (canvas->host->processes[i].wrapped && whose_process(job, &canvas->host->processes[i]))
            return 3;
    if (canvas->scene->user && text_equal(listed->user, canvas->scene->user))
        return 2;
    return listed->pid != 0;
}

const JobTrack *whose_default(const Canvas *canvas) {
    const JobTrack *best = NULL;
    for (int i = 0; i < canvas->model->job_count; i++) {
        const JobTrack *job = &canvas->model->jobs[i];
        if (whose_runs_here(canvas, job) && (!best || claim_of(canvas, job) > claim_of(canvas, best)))
            best = job;
    }
    return best;
}

const JobTrack *whose_last(const Canvas *canvas) {
    const JobTrack *last = NULL;
    for (int i = 0; i < canvas->model->job_count; i++) {
        const JobTrack *job = &canvas->model->jobs[i];
        bool here = job->record.host_id == NO_HOST_ID || job->record.host_id == canvas->track->id;
        if (here && (!last || job->record.last_ms >= last->record.last_ms))
            last = job;
    }
    return last;
}

bool whose_has_neighbours(const Model *model, const JobTrack *job) {
    const JobRecord *own = &job->record;
    for (int i = 0; job->host != EVERY_HOST && i < whose_record_count(model); i++) {
        const JobRecord *other = whose_record_at(model, i);
        bool earlier_run = other->last_ms <= own->first_ms && other->host_id == own->host_id &&
                           text_equal(other->job.user, own->job.user);
        bool runs = i >= model->past_jobs.count && !other->ended;
        if (other != own && (runs || !earlier_run))
            return true;
    }
    return false;
}

ShortText whose_label(const JobRecord *record) {
    if (record->job.pid)
        return text_short("pid %d", record->job.pid);
    if (record->host_id == NO_HOST_ID)
        return text_short("the pod's job");
    ShortText cores = device_set_spell(&record->devices);
    return *cores.text ? text_short("core%s %s", strpbrk(cores.text, ",-") ? "s" : "", cores.text)
                       : text_short("job %d", record->serial);
}

bool whose_is_hidden(const Canvas *canvas, const JobRecord *record) {
    return !record->job.pid && record->host_id != NO_HOST_ID && canvas->host->scan == SCAN_PARTIAL;
}

const char *whose_name(const Canvas *canvas, const JobRecord *record) {
    if (whose_is_hidden(canvas, record))
        return "another user's";
    if (record->job.orphaned)
        return "orphaned workers";
    return *record->job.name ? record->job.name : record->host_id == NO_HOST_ID ? "the pod's job" : "";
}

bool whose_source_is_neighbours(const Canvas *canvas, const Source *source) {
    return canvas->apart && source->job && source->job != canvas->apart->record.job.id;
}

Totals whose_totals(const Model *model, const JobTrack *job) {
    return job ? summary_job_totals(model, job) : summary_totals(model);
}

void whose_draw_busy(const Canvas *canvas, Pen *pen, const JobTrack *job, int height) {
    Axis axis = chart_axis(canvas->model, canvas->screen->span, pen->area.width - CHART_SCALE_WIDTH);
    frame_heading(pen, "mean busy%s%s, %s", job ? " of " : "", job ? whose_label(&job->record).text : "",
                  chart_axis_title(&axis).text);
    chart_scaled(
        pen, job ? graphs_job_lane(&job->graphs, JOB_DUTY) : graphs_host_lane(&canvas->track->graphs, SIGNAL_MEAN_DUTY),
        &axis, GRADIENT_BUSY, height);
}
