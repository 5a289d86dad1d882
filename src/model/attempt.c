// Follows each worker's job on a pod, and joins them into the one job of their attempt.
#include "tracking.h"

#include "base/mem.h"
#include "model/progress.h"

static int count_devices(const Host *host, const Job *job) {
    int count = 0;
    for (int d = 0; d < host->device_count; d++)
        if (host->devices[d].job == job->id)
            count++;
    return count;
}

// The job that has most of the host's devices, or NULL if it lists none.
static const Job *main_job(const Host *host) {
    const Job *main = NULL;
    for (int i = 0; i < host->job_count; i++)
        if (!main || count_devices(host, &host->jobs[i]) > count_devices(host, main))
            main = &host->jobs[i];
    return main;
}

static const Job *find_again(const Host *host, const Job *was) {
    for (int i = 0; i < host->job_count; i++)
        if (jobs_are_same(was, &host->jobs[i]))
            return &host->jobs[i];
    return NULL;
}

static void take_worker_job(Model *model, int host_index, const Job *listed) {
    WorkerJob *worker = &model->tracks[host_index].worker;
    worker->job = jobs_with_earlier_output(&worker->job, listed);
    worker->state = WORKER_RUNNING;
    worker->had_chips |= count_devices(&model->now.hosts[host_index], listed) > 0;
    jobs_derive_worker(model, host_index, &worker->job);
}

// A link is silent for some seconds before it counts as lost, so the job was last seen at its last answer.
static void lose_sight(WorkerJob *worker, const Source *link) {
    worker->state = WORKER_UNSEEN;
    if (link->answered_ms >= worker->first_ms)
        worker->last_ms = MIN(worker->last_ms, link->answered_ms);
}

// A worker whose job has ended keeps it, with the evidence of why. Its next job belongs to the next attempt.
static void follow_worker(Model *model, int host_index) {
    const Host *host = &model->now.hosts[host_index];
    WorkerJob *worker = &model->tracks[host_index].worker;
    if (worker->state == WORKER_ENDED)
        return;
    if (host_is_out_of_sight(host)) {
        if (worker->state == WORKER_RUNNING)
            lose_sight(worker, host_source(host, SOURCE_REMOTE));
        return;
    }
    bool is_joining = worker->state == WORKER_JOBLESS;
    const Job *listed = is_joining ? main_job(host) : find_again(host, &worker->job);
    if (listed && is_joining)
        worker->first_ms = model->now.at_ms;
    if (listed)
        take_worker_job(model, host_index, listed);
    else if (!is_joining)
        worker->state = WORKER_ENDED;
}

static int count_workers(const Model *model, WorkerState state) {
    int count = 0;
    for (int h = 0; h < model->track_count; h++)
        if (model->tracks[h].worker.state == state)
            count++;
    return count;
}

bool attempt_goes_on(Model *model) {
    for (int h = 0; h < model->track_count; h++) {
        WorkerJob *worker = &model->tracks[h].worker;
        WorkerState was = worker->state;
        OutputFacts log_was = worker->job.log;
        follow_worker(model, h);
        model->states_changed |= was != worker->state;
        failure_note_change(model, worker, was, &log_was);
    }
    if (count_workers(model, WORKER_RUNNING))
        return true;
    // A worker that is out of sight cannot go on without the others, and it may never come back to say so.
    return count_workers(model, WORKER_UNSEEN) && !count_workers(model, WORKER_ENDED);
}

bool attempt_begin(Model *model) {
    bool any_lists_a_job = false;
    for (int h = 0; h < model->track_count; h++)
        any_lists_a_job |= model->now.hosts[h].job_count && !host_is_out_of_sight(&model->now.hosts[h]);
    if (!any_lists_a_job)
        return false;
    for (int h = 0; h < model->track_count; h++)
        model->tracks[h].worker = (WorkerJob){0};
    return attempt_goes_on(model);
}

// How much a worker's output tells of the progress. One worker often prints the loss, and the others only a counter.
static int output_rank(const Job *job) {
    if (!progress_has(job->figures, METRIC_GROUPS))
        return 0;
    int rank = 1;
    if (value_good(job->figures[JOB_LOSS]))
        rank += 2;
    if (!value_is_set(job->figures[JOB_GUESSED]))
        rank += 1;
    return rank;
}

// Among workers that print alike the one that is furthest on tells most, since the others' output may be buffered.
static bool tells_more(const WorkerJob *worker, const WorkerJob *other) {
    if (output_rank(&worker->job) != output_rank(&other->job))
        return output_rank(&worker->job) > output_rank(&other->job);
    double steps_ahead = value_or_nan(worker->job.figures[JOB_STEP]) - value_or_nan(other->job.figures[JOB_STEP]);
    if (!isnan(steps_ahead) && steps_ahead != 0)
        return steps_ahead > 0;
    return worker->state == WORKER_RUNNING && other->state != WORKER_RUNNING;
}

// The worker whose progress is the attempt's. An attempt has at least one worker.
static const WorkerJob *reporting_worker(const Model *model) {
    const WorkerJob *best = NULL;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker->state != WORKER_JOBLESS && (!best || tells_more(worker, best)))
            best = worker;
    }
    return best;
}

// What holds one worker up holds up the whole attempt.
static void add_worker(Job *job, const Job *worker) {
    job->log.on_cpu |= worker->log.on_cpu;
    job->log.found_in_use |= worker->log.found_in_use;
    job->stopped |= worker->stopped;
    job->started_wall_s = value_of(fmin(value_or_nan(job->started_wall_s), value_or_nan(worker->started_wall_s)));
    if (!*job->framework && *worker->framework) {
        TEXT_SET(job->framework, worker->framework);
        TEXT_SET(job->framework_version, worker->framework_version);
    }
}

// The sum of a figure over the workers that may run. It is unavailable unless all of them are seen and give it.
static Value sum_over_workers(const Model *model, JobFigure figure) {
    double sum = 0;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker_may_run(worker))
            sum += worker->state == WORKER_RUNNING ? value_or_nan(worker->job.figures[figure]) : NAN;
    }
    return value_of(round(sum * 100) / 100);
}

AttemptFacts attempt_join_workers(const Model *model) {
    const WorkerJob *reporter = reporting_worker(model);
    AttemptFacts facts = {.job = reporter->job, .holders_seen = true};
    Job *job = &facts.job;
    facts.output_unseen = reporter->state == WORKER_UNSEEN;
    for (int h = 0; h < model->track_count; h++) {
        const WorkerJob *worker = &model->tracks[h].worker;
        if (worker->state == WORKER_JOBLESS)
            continue;
        add_worker(job, &worker->job);
        facts.holders_seen &= worker->job.pid != 0;
    }
    job->figures[JOB_CPU] = sum_over_workers(model, JOB_CPU);
    job->figures[JOB_MEMORY] = sum_over_workers(model, JOB_MEMORY);
    // No one process stands for the attempt, and no one command's status.
    job->pid = 0;
    job->wrapped = false;
    return facts;
}

void attempt_update_times(Model *model) {
    for (int h = 0; h < model->track_count; h++) {
        WorkerJob *worker = &model->tracks[h].worker;
        if (worker->state == WORKER_RUNNING)
            worker->last_ms = model->now.at_ms;
        if (worker_may_run(worker))
            worker->job.figures[JOB_LOG_AGE] = value_of(jobs_log_age_s(model, &worker->job));
    }
}
