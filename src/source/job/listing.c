// Puts what the readers and the servers have learnt into a sample.
#include "followed.h"

#include "base/mem.h"
#include "model/progress.h"

#include <string.h>

// Figures that changed with every sample would double a recording.
#define SHOWN_MS (5 * SECOND_MS)
// A log that never answers does not keep its job listed.
#define DRAIN_LIMIT_MS (3 * SECOND_MS)
// A server that has no requests may print nothing.
#define SERVING_STALE_S 60
#define SAMPLE_EVENT_LIMIT 48
#define SERVER_JOB_ID (FIRST_CHIPLESS_ID - 1)

static bool has_moved(const Job *was, const Job *is) {
    for (JobFigure figure = JOB_STEP; figure < JOB_FIGURE_COUNT; figure++)
        if (!value_same(was->figures[figure], is->figures[figure]))
            return true;
    return was->log.skipping != is->log.skipping || was->log.done != is->log.done ||
           was->log.holder_pid != is->log.holder_pid || !value_same(was->log.ending_wall_s, is->log.ending_wall_s);
}

static void drop_old_serving(Job *job) {
    Value *figures = job->figures;
    bool busy = value_or_nan(figures[JOB_RUNNING]) > 0 || value_or_nan(figures[JOB_WAITING]) > 0 ||
                value_or_nan(figures[JOB_OUTPUT_RATE]) > 0;
    if (busy && (double)clock_wall_ms() / 1000 - value_or_nan(figures[JOB_LOGGED_AT]) > SERVING_STALE_S)
        memset(figures + JOB_PROMPT_RATE, 0, (FIRST_DERIVED_FIGURE - JOB_PROMPT_RATE) * sizeof *figures);
}

static void add_events(const Outputs *outputs, FollowedJob *followed, Host *host) {
    TimedEvents events = {0};
    // While it starts, a sample may be only a preview.
    log_reader_summary(followed->reader, &followed->summary, outputs->starting ? NULL : &events);
    for (int i = 0; i < events.count && host->event_count < SAMPLE_EVENT_LIMIT; i++) {
        Event *event = APPEND(host->events, host->event_count);
        *event = events.items[i].event;
        event->job = followed->job.id;
        event->age_s = value_of(round((double)MAX(clock_wall_ms() - events.items[i].wall_ms, 0) / 100) / 10);
    }
}

static void add_server(const ModelServer *server, Job *job, Host *host) {
    Source *source = APPEND(host->sources, host->source_count);
    *source = server->source;
    source->job = job ? job->id : 0;
    if (job)
        server_fill_job(server, job);
}

static void tell(const Outputs *outputs, FollowedJob *followed, Job *job, Host *host) {
    add_events(outputs, followed, host);
    const Job *told = &followed->summary.job;
    int64_t now_ms = outputs->polling->tick_ms;
    bool due = followed->ended_ms || followed->summary.drained || now_ms - followed->shown_ms >= SHOWN_MS;
    if (log_reader_is_news(&followed->shown, told) || (due && has_moved(&followed->shown, told))) {
        followed->shown = *told;
        followed->shown_ms = now_ms;
    }
    job->wrapped |= followed->in_cell;
    job->log = followed->shown.log;
    job->kind = followed->shown.kind ? followed->shown.kind : job->kind;
    memcpy(job->figures + JOB_STEP, followed->shown.figures + JOB_STEP, (JOB_FIGURE_COUNT - JOB_STEP) * sizeof(Value));
    drop_old_serving(job);
    if (followed->server)
        add_server(followed->server, job, host);
    followed->job = *job;
}

static Job *find_job(Host *host, int id) {
    return (Job *)host_job(host, id);
}

static Job *list(Host *host, const Job *job) {
    host->jobs_listed = true;
    Job *listed = APPEND(host->jobs, host->job_count);
    *listed = *job;
    return listed;
}

static void fill_holder(Outputs *outputs, FollowedJob *followed, Host *host) {
    Job *job = find_job(host, followed->job.id);
    if (!job && !followed->listed) {
        followed->done = followed->ended_ms != 0;
        return;
    }
    // The rules read a job's last listing, so one that has ended stays until its log has been read to the end.
    followed->done =
        followed->ended_ms && (followed->summary.drained || clock_steady_ms() - followed->ended_ms > DRAIN_LIMIT_MS);
    followed->listed = true;
    tell(outputs, followed, job ? job : list(host, &followed->job), host);
}

static void fill_chipless(Outputs *outputs, FollowedJob *followed, Host *host) {
    bool worth = chipless_worth_listing(outputs, followed, host);
    if (followed->listed && !worth)
        followed->job.id = FIRST_CHIPLESS_ID + outputs->chipless_ids++;
    followed->listed = worth;
    followed->done |= followed->summary.drained;
    if (!worth)
        return;
    Job *job = list(host, &followed->summary.job);
    job->id = followed->job.id;
    job->wrapped = followed->target.role == ROLE_COMMAND;
    tell(outputs, followed, job, host);
}

// It is the only server's, else the only job's, else a job of its own.
static void fill_named_server(const ModelServer *server, Host *host) {
    Job *job = NULL;
    int servers = 0;
    for (int i = 0; i < host->job_count; i++)
        if (host->jobs[i].kind == JOB_SERVING && !servers++)
            job = &host->jobs[i];
    if (!servers && host->job_count == 1 && host->jobs->kind == JOB_UNKNOWN)
        job = host->jobs;
    if (!job || servers > 1)
        job = server->source.answered_ms && server->source.health != HEALTH_REFUSED
                  ? list(host, &(Job){.id = SERVER_JOB_ID, .name = "server", .kind = JOB_SERVING})
                  : NULL;
    add_server(server, job, host);
}

void listing_fill(Outputs *outputs, Host *host) {
    for (int i = 0; i < host->job_count; i++)
        host->jobs[i].log.output = outputs->polling->options->log_off          ? OUTPUT_OFF
                                   : !host->jobs[i].pid && *host->jobs[i].user ? OUTPUT_DENIED
                                                                               : OUTPUT_UNSOUGHT;
    for (TargetRole role = ROLE_HOLDER; role <= ROLE_DRIVER_LOG; role++)
        for (int i = 0; i < outputs->count; i++)
            if (outputs->items[i].target.role == role)
                (role == ROLE_HOLDER ? fill_holder : fill_chipless)(outputs, &outputs->items[i], host);
    if (outputs->named_server)
        fill_named_server(outputs->named_server, host);
}
