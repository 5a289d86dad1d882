#include "jobs.h"

#include <string.h>

bool jobs_runs_here(const ViewContext *context, const JobTrack *job) {
    return !job->record.ended && (job->host == EVERY_HOST || job->host == context->screen->host);
}

bool jobs_belongs_here(const ViewContext *context, const JobRecord *record) {
    return jobs_spans_pod(record) || record->host_id == context->track->id;
}

static OutputRequest request_of_worker(int serial, const WorkerJob *worker) {
    if (worker->state == WORKER_JOBLESS)
        return (OutputRequest){0};
    return (OutputRequest){.serial = serial,
                           .id = worker->job.id,
                           .pid = worker->job.pid,
                           .first_ms = worker->first_ms,
                           .ended_ms = worker->state == WORKER_ENDED ? worker->last_ms : 0};
}

OutputRequest jobs_output_request(const Model *model, int serial, int host) {
    const JobRecord *record = model_find_record(model, serial);
    const JobTrack *attempt = summary_attempt(model);
    if (attempt && record == &attempt->record && host < model->track_count)
        return request_of_worker(serial, &model->tracks[host].worker);
    if (!record || jobs_spans_pod(record))
        return (OutputRequest){0};
    return (OutputRequest){.serial = record->serial,
                           .id = record->job.id,
                           .pid = record->job.pid,
                           .first_ms = record->first_ms,
                           .ended_ms = record->ended ? record->last_ms : 0};
}

bool jobs_owns_process(const JobTrack *job, const Process *process) {
    return job->host == EVERY_HOST || process->job == job->record.job.id;
}

// The higher this is, the likelier that a job is the one that the user came to see.
typedef enum { INTEREST_NONE, INTEREST_VISIBLE, INTEREST_OWN, INTEREST_WRAPPED } JobInterest;

static JobInterest interest_in(const ViewContext *context, const JobTrack *job) {
    const Job *listed = &job->record.job;
    for (int i = 0; i < context->host->process_count; i++) {
        const Process *process = &context->host->processes[i];
        if (process->wrapped && jobs_owns_process(job, process))
            return INTEREST_WRAPPED;
    }
    if (context->scene->user && text_equal(listed->user, context->scene->user))
        return INTEREST_OWN;
    return listed->pid ? INTEREST_VISIBLE : INTEREST_NONE;
}

const JobTrack *jobs_default(const ViewContext *context) {
    const JobTrack *best = NULL;
    for (int i = 0; i < context->model->job_count; i++) {
        const JobTrack *job = &context->model->jobs[i];
        if (!jobs_runs_here(context, job))
            continue;
        if (!best || interest_in(context, job) > interest_in(context, best))
            best = job;
    }
    return best;
}

const JobTrack *jobs_last_ended(const ViewContext *context) {
    const JobTrack *last = NULL;
    for (int i = 0; i < context->model->job_count; i++) {
        const JobTrack *job = &context->model->jobs[i];
        if (!jobs_belongs_here(context, &job->record))
            continue;
        if (!last || job->record.last_ms >= last->record.last_ms)
            last = job;
    }
    return last;
}

// Whether one job was over before another began, and had the same user and host.
static bool is_earlier_attempt(const JobRecord *earlier, const JobRecord *later) {
    return earlier->last_ms <= later->first_ms && earlier->host_id == later->host_id &&
           text_equal(earlier->job.user, later->job.user);
}

bool jobs_has_neighbours(const Model *model, const JobTrack *job) {
    if (job->host == EVERY_HOST)
        return false;
    for (int i = 0; i < model_record_count(model); i++) {
        const JobRecord *other = model_record_at(model, i);
        if (other == &job->record)
            continue;
        bool still_runs = i >= model->past_jobs.count && !other->ended;
        if (still_runs || !is_earlier_attempt(other, &job->record))
            return true;
    }
    return false;
}

ShortText jobs_label(const JobRecord *record) {
    if (record->job.pid)
        return text_short("pid %d", record->job.pid);
    if (jobs_spans_pod(record))
        return text_short("the pod's job");
    ShortText cores = device_set_spell(&record->devices);
    if (!*cores.text)
        return text_short("job %d", record->serial);
    bool has_several = strpbrk(cores.text, ",-");
    return text_short("%s %s", has_several ? "cores" : "core", cores.text);
}

bool jobs_is_hidden(const ViewContext *context, const JobRecord *record) {
    return !record->job.pid && !jobs_spans_pod(record) && context->host->scan == SCAN_PARTIAL;
}

const char *jobs_name(const ViewContext *context, const JobRecord *record) {
    if (jobs_is_hidden(context, record))
        return "another user's";
    if (record->job.orphaned)
        return "orphaned workers";
    if (*record->job.name)
        return record->job.name;
    return jobs_spans_pod(record) ? "the pod's job" : "";
}

bool jobs_is_neighbours_source(const ViewContext *context, const Source *source) {
    return context->job_among_others && source->job && source->job != context->job_among_others->record.job.id;
}
