// Puts what the log readers and the servers' pages have said into a sample.
#include "followed.h"

#include "base/mem.h"
#include "model/progress.h"

#include <string.h>

// Figures are updated only this often, since figures that changed with every sample would double a recording.
#define SHOWN_MS (5 * SECOND_MS)
// A log that never answers does not keep its ended job listed for longer than this.
#define DRAIN_LIMIT_MS (3 * SECOND_MS)
#define SERVING_STALE_S 60
#define SAMPLE_EVENT_LIMIT 48
#define SERVER_JOB_ID (FIRST_CHIPLESS_ID - 1)

// Whether anything has changed that can wait for the next regular update.
static bool has_changed(const Job *before, const Job *now) {
    for (JobFigure figure = JOB_STEP; figure < JOB_FIGURE_COUNT; figure++)
        if (!value_same(before->figures[figure], now->figures[figure]))
            return true;
    if (before->log.skipping != now->log.skipping || before->log.done != now->log.done)
        return true;
    return before->log.holder_pid != now->log.holder_pid ||
           !value_same(before->log.ending_wall_s, now->log.ending_wall_s);
}

static void update_shown(FollowedJob *followed, int64_t now_ms) {
    const Job *latest = &followed->summary.job;
    bool is_ending = followed->ended_ms || followed->summary.drained;
    bool is_due = is_ending || now_ms - followed->shown_ms >= SHOWN_MS;
    if (log_reader_is_news(&followed->shown, latest) || (is_due && has_changed(&followed->shown, latest))) {
        followed->shown = *latest;
        followed->shown_ms = now_ms;
    }
}

// A server that has no requests may print nothing, so its last busy figures must not stand for ever.
static void drop_stale_serving_figures(Job *job) {
    Value *figures = job->figures;
    bool was_busy = value_or_nan(figures[JOB_RUNNING]) > 0 || value_or_nan(figures[JOB_WAITING]) > 0 ||
                    value_or_nan(figures[JOB_OUTPUT_RATE]) > 0;
    if (!was_busy)
        return;
    double age_s = (double)clock_wall_ms() / 1000 - value_or_nan(figures[JOB_LOGGED_AT]);
    if (age_s > SERVING_STALE_S)
        for (JobFigure figure = JOB_PROMPT_RATE; figure < FIRST_DERIVED_FIGURE; figure++)
            figures[figure] = (Value){0};
}

// The seconds since a time on the wall clock, to a tenth.
static double age_in_seconds(int64_t wall_ms) {
    int64_t age_ms = clock_wall_ms() - wall_ms;
    return round((double)MAX(age_ms, 0) / 100) / 10;
}

// Fetches the reader's summary, and moves its new events into the sample.
static void fetch_from_reader(const JobOutputs *outputs, FollowedJob *followed, Host *host) {
    TimedEvents events = {0};
    // While tputop starts, a sample may be only a preview, and events that were put into one would be lost.
    log_reader_summary(followed->reader, &followed->summary, outputs->starting ? NULL : &events);
    for (int i = 0; i < events.count && host->event_count < SAMPLE_EVENT_LIMIT; i++) {
        Event *event = APPEND(host->events, host->event_count);
        *event = events.items[i].event;
        event->job = followed->job.id;
        event->age_s = value_of(age_in_seconds(events.items[i].wall_ms));
    }
}

// Lists the server's page as a source, and gives its figures to the job, which may be NULL.
static void add_server(const ModelServer *server, Job *job, Host *host) {
    Source *source = APPEND(host->sources, host->source_count);
    *source = server->source;
    source->job = job ? job->id : 0;
    if (job)
        server_fill_job(server, job);
}

static void fill_job(const JobOutputs *outputs, FollowedJob *followed, Job *job, Host *host) {
    fetch_from_reader(outputs, followed, host);
    update_shown(followed, outputs->polling->tick_ms);
    const Job *shown = &followed->shown;
    job->wrapped |= followed->in_cell;
    job->log = shown->log;
    if (shown->kind != JOB_UNKNOWN)
        job->kind = shown->kind;
    memcpy(job->figures + JOB_STEP, shown->figures + JOB_STEP, (JOB_FIGURE_COUNT - JOB_STEP) * sizeof(Value));
    drop_stale_serving_figures(job);
    if (followed->server)
        add_server(followed->server, job, host);
    followed->job = *job;
}

static Job *append_job(Host *host, const Job *job) {
    host->jobs_listed = true;
    Job *appended = APPEND(host->jobs, host->job_count);
    *appended = *job;
    return appended;
}

static bool has_ended_and_drained(const FollowedJob *followed) {
    if (!followed->ended_ms)
        return false;
    return followed->summary.drained || clock_steady_ms() - followed->ended_ms > DRAIN_LIMIT_MS;
}

static void list_holder(JobOutputs *outputs, FollowedJob *followed, Host *host) {
    Job *job = (Job *)host_job(host, followed->job.id);
    if (!job && !followed->listed) {
        followed->done = followed->ended_ms != 0;
        return;
    }
    // The rules read a job's last listing, so one that has ended stays listed until its log has been read to the end.
    if (!job)
        job = append_job(host, &followed->job);
    followed->done = has_ended_and_drained(followed);
    followed->listed = true;
    fill_job(outputs, followed, job, host);
}

static void list_chipless(JobOutputs *outputs, FollowedJob *followed, Host *host) {
    bool is_worth_listing = chipless_worth_listing(outputs, followed, host);
    // If it is listed again later, it is as another job.
    if (followed->listed && !is_worth_listing)
        followed->job.id = chipless_new_id(outputs);
    followed->listed = is_worth_listing;
    followed->done |= followed->summary.drained;
    if (!is_worth_listing)
        return;
    Job *job = append_job(host, &followed->summary.job);
    job->id = followed->job.id;
    job->wrapped = followed->target.role == ROLE_COMMAND;
    fill_job(outputs, followed, job, host);
}

// The host's only serving job, or else its only job if that may be a server, or else NULL.
static Job *only_possible_server(Host *host) {
    Job *serving = NULL;
    for (int i = 0; i < host->job_count; i++) {
        if (host->jobs[i].kind != JOB_SERVING)
            continue;
        if (serving)
            return NULL;
        serving = &host->jobs[i];
    }
    if (host->job_count == 1 && host->jobs[0].kind == JOB_UNKNOWN)
        return &host->jobs[0];
    return serving;
}

// A page that the user named becomes a job of its own, unless it is plain which job it belongs to.
static void list_named_server(const ModelServer *server, Host *host) {
    Job *job = only_possible_server(host);
    bool is_up = server->source.answered_ms && server->source.health != HEALTH_REFUSED;
    if (!job && is_up)
        job = append_job(host, &(Job){.id = SERVER_JOB_ID, .name = "server", .kind = JOB_SERVING});
    add_server(server, job, host);
}

// What is said of a job's output unless a reader says more.
static Output default_output(const SourceOptions *options, const Job *job) {
    if (options->log_off)
        return OUTPUT_OFF;
    bool is_hidden_process = !job->pid && *job->user;
    return is_hidden_process ? OUTPUT_DENIED : OUTPUT_UNSOUGHT;
}

void listing_fill(JobOutputs *outputs, Host *host) {
    for (int i = 0; i < host->job_count; i++)
        host->jobs[i].log.output = default_output(outputs->polling->options, &host->jobs[i]);
    // Whether a job is worth listing depends on the jobs of the roles before its own.
    for (TargetRole role = ROLE_HOLDER; role <= ROLE_DRIVER_LOG; role++) {
        for (int i = 0; i < outputs->count; i++) {
            FollowedJob *followed = &outputs->items[i];
            if (followed->target.role != role)
                continue;
            if (role == ROLE_HOLDER)
                list_holder(outputs, followed, host);
            else
                list_chipless(outputs, followed, host);
        }
    }
    if (outputs->named_server)
        list_named_server(outputs->named_server, host);
}
