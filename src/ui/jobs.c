#include "jobs.h"

#include <string.h>

bool jobs_runs_here(const ViewContext *context, const JobTrack *job) {
    return !job->record.ended && (job->host == EVERY_HOST || job->host == context->screen->host);
}

bool jobs_belongs_here(const ViewContext *context, const JobRecord *record) {
    return jobs_spans_pod(record) || record->host_id == context->track->id;
}

const JobTrack *jobs_find_track(const Model *model, int serial) {
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i].record.serial == serial)
            return &model->jobs[i];
    return NULL;
}

int jobs_record_count(const Model *model) {
    return model->past_jobs.count + model->job_count;
}

const JobRecord *jobs_record_at(const Model *model, int index) {
    return index < model->past_jobs.count ? &model->past_jobs.items[index]
                                          : &model->jobs[index - model->past_jobs.count].record;
}

const JobRecord *jobs_find_record(const Model *model, int serial) {
    for (int i = jobs_record_count(model) - 1; serial && i >= 0; i--)
        if (jobs_record_at(model, i)->serial == serial)
            return jobs_record_at(model, i);
    return NULL;
}

bool jobs_owns_process(const JobTrack *job, const Process *process) {
    return job->host == EVERY_HOST || process->job == job->record.job.id;
}

// The higher, the likelier that the job is the one that the user came to see.
static int claim_of(const ViewContext *context, const JobTrack *job) {
    const Job *listed = &job->record.job;
    for (int i = 0; i < context->host->process_count; i++)
        if (context->host->processes[i].wrapped && jobs_owns_process(job, &context->host->processes[i]))
            return 3;
    if (context->scene->user && text_equal(listed->user, context->scene->user))
        return 2;
    return listed->pid != 0;
}

const JobTrack *jobs_default(const ViewContext *context) {
    const JobTrack *best = NULL;
    for (int i = 0; i < context->model->job_count; i++) {
        const JobTrack *job = &context->model->jobs[i];
        if (jobs_runs_here(context, job) && (!best || claim_of(context, job) > claim_of(context, best)))
            best = job;
    }
    return best;
}

const JobTrack *jobs_last_ended(const ViewContext *context) {
    const JobTrack *last = NULL;
    for (int i = 0; i < context->model->job_count; i++) {
        const JobTrack *job = &context->model->jobs[i];
        bool here = job->record.host_id == NO_HOST_ID || job->record.host_id == context->track->id;
        if (here && (!last || job->record.last_ms >= last->record.last_ms))
            last = job;
    }
    return last;
}

bool jobs_has_neighbours(const Model *model, const JobTrack *job) {
    const JobRecord *own = &job->record;
    for (int i = 0; job->host != EVERY_HOST && i < jobs_record_count(model); i++) {
        const JobRecord *other = jobs_record_at(model, i);
        bool earlier_run = other->last_ms <= own->first_ms && other->host_id == own->host_id &&
                           text_equal(other->job.user, own->job.user);
        bool runs = i >= model->past_jobs.count && !other->ended;
        if (other != own && (runs || !earlier_run))
            return true;
    }
    return false;
}

ShortText jobs_label(const JobRecord *record) {
    if (record->job.pid)
        return text_short("pid %d", record->job.pid);
    if (record->host_id == NO_HOST_ID)
        return text_short("the pod's job");
    ShortText cores = device_set_spell(&record->devices);
    return *cores.text ? text_short("core%s %s", strpbrk(cores.text, ",-") ? "s" : "", cores.text)
                       : text_short("job %d", record->serial);
}

bool jobs_is_hidden(const ViewContext *context, const JobRecord *record) {
    return !record->job.pid && record->host_id != NO_HOST_ID && context->host->scan == SCAN_PARTIAL;
}

const char *jobs_name(const ViewContext *context, const JobRecord *record) {
    if (jobs_is_hidden(context, record))
        return "another user's";
    if (record->job.orphaned)
        return "orphaned workers";
    return *record->job.name ? record->job.name : record->host_id == NO_HOST_ID ? "the pod's job" : "";
}

bool jobs_is_neighbours_source(const ViewContext *context, const Source *source) {
    return context->job_among_others && source->job && source->job != context->job_among_others->record.job.id;
}
