#include "followed.h"

#include "base/mem.h"
#include "net/address.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define FOLLOWED_LIMIT 64
#define POLL_MS 2
// The longest that a first snapshot waits for a log, and for a metrics page.
#define FIRST_LOG_MS 500
#define FIRST_PAGE_MS 1500
// The longest that the last sample waits for the logs if the wrapped command has ended, and if it has not.
#define LAST_LOG_MS 1500
#define LAST_LOOK_MS 500
#define SERVER_PORT 8000

// A server is never freed during a run, as a reply may still be on its way to it. A closed one is used again.
static ModelServer *unused_server(JobOutputs *outputs) {
    for (int i = 0; i < outputs->server_count; i++) {
        ModelServer *server = outputs->servers[i];
        if (!server->in_use && !http_busy(server->link))
            return server;
    }
    ModelServer *server = mem_alloc(sizeof *server);
    *APPEND(outputs->servers, outputs->server_count) = server;
    return server;
}

static ModelServer *add_server(JobOutputs *outputs, const char *url) {
    ModelServer *server = unused_server(outputs);
    server_open(server, outputs->polling, url);
    return server;
}

// Opens the last server that --source names, or returns NULL.
static ModelServer *add_named_server(JobOutputs *outputs) {
    const SourceOptions *options = outputs->polling->options;
    for (int i = options->choice_count - 1; i >= 0; i--) {
        if (options->choices[i].kind != SOURCE_SERVER)
            continue;
        char url[2048];
        if (address_to_url(options->choices[i].address, SERVER_PORT, "/metrics", url, sizeof url))
            return add_server(outputs, url);
    }
    return NULL;
}

JobOutputs *outputs_open(const Polling *polling) {
    JobOutputs *outputs = mem_alloc(sizeof *outputs);
    *outputs = (JobOutputs){.polling = polling, .starting = true};
    http_wake_on(polling->http, log_reader_news_fd());
    outputs->named_server = add_named_server(outputs);
    return outputs;
}

LogTarget followed_target(const JobOutputs *outputs, TargetRole role) {
    const SourceOptions *options = outputs->polling->options;
    const char *named = options->log && role != ROLE_DRIVER_LOG ? options->log : "";
    bool servers_are_sought = !options->off[SOURCE_SERVER] && !outputs->named_server;
    return (LogTarget){.role = role,
                       .root = procfs_path(sampler_root(options), "%s", ""),
                       .named = procfs_path("", "%s", named),
                       .reads_logs = !options->log_off,
                       .keeps_lines = options->keeps_lines,
                       .finds_server = role == ROLE_HOLDER && servers_are_sought,
                       .came_later = !outputs->starting || options->job_starting};
}

FollowedJob *followed_add(JobOutputs *outputs, const LogTarget *target, int id) {
    if (outputs->count >= FOLLOWED_LIMIT)
        return NULL;
    LogReader *reader = log_reader_start(target);
    if (!reader)
        return NULL;
    FollowedJob *followed = APPEND(outputs->items, outputs->count);
    *followed = (FollowedJob){.target = *target, .reader = reader, .job.id = id, .began_ms = outputs->polling->tick_ms};
    return followed;
}

static FollowedJob *find_running(JobOutputs *outputs, int id) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].job.id == id && !outputs->items[i].ended_ms)
            return &outputs->items[i];
    return NULL;
}

// Gives the target the job's processes, with its root first. Returns whether they differ from those that it had.
static bool set_pids(LogTarget *target, const Host *host, const Job *job) {
    int pids[TARGET_PID_LIMIT] = {0};
    int count = 0;
    if (job->pid)
        pids[count++] = job->pid;
    for (int i = 0; i < host->process_count && count < TARGET_PID_LIMIT; i++)
        if (host->processes[i].job == job->id && host->processes[i].pid != job->pid)
            pids[count++] = host->processes[i].pid;
    bool differ = memcmp(pids, target->pids, sizeof pids) != 0;
    memcpy(target->pids, pids, sizeof pids);
    target->pid_count = count;
    return differ;
}

static void follow_new_job(JobOutputs *outputs, const Host *host, const Job *job) {
    const SourceOptions *options = outputs->polling->options;
    LogTarget target = followed_target(outputs, ROLE_HOLDER);
    set_pids(&target, host, job);
    // The file of --log is taken to be the wrapped command's, or else the only job's.
    bool is_job_meant = options->job_starting ? job->wrapped : host->job_count == 1;
    target.takes_named = *target.named.text && is_job_meant;
    if (!target.pid_count && !target.takes_named)
        return;
    FollowedJob *followed = followed_add(outputs, &target, job->id);
    if (followed && options->kernel_pid)
        followed->in_cell = procfs_descends(target.root.text, job->pid, options->kernel_pid);
}

static void follow_job(JobOutputs *outputs, const Host *host, const Job *job) {
    FollowedJob *followed = find_running(outputs, job->id);
    if (!followed)
        follow_new_job(outputs, host, job);
    else if (set_pids(&followed->target, host, job))
        log_reader_update(followed->reader, &followed->target);
}

static void drop_server(FollowedJob *followed) {
    if (followed->server)
        server_close(followed->server);
    followed->server = NULL;
}

static void end_job(FollowedJob *followed) {
    if (!followed->ended_ms) {
        log_reader_drain(followed->reader, false);
        followed->ended_ms = clock_steady_ms();
    }
    drop_server(followed);
}

// A worker that was first seen alone may join the others' job. A dying process that is found once more is the root of a
// job again, and so has joined nobody.
static bool has_joined_others(const Host *host, int pid) {
    const Process *process = host_process(host, pid);
    if (!process)
        return false;
    const Job *job = host_job(host, process->job);
    return !job || job->pid != pid;
}

static void end_unlisted_jobs(JobOutputs *outputs, const Host *host) {
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        bool was_holding = followed->target.role == ROLE_HOLDER && !followed->ended_ms;
        if (!was_holding || host_job(host, followed->job.id))
            continue;
        bool has_nothing_to_read = followed->summary.looked && !followed->summary.reading;
        followed->done = has_joined_others(host, followed->job.pid) || has_nothing_to_read;
        end_job(followed);
    }
}

static void forget_done_jobs(JobOutputs *outputs) {
    for (int i = outputs->count - 1; i >= 0; i--) {
        if (!outputs->items[i].done)
            continue;
        end_job(&outputs->items[i]);
        last_lines_keep(outputs, &outputs->items[i]);
        log_reader_release(outputs->items[i].reader);
        REMOVE(outputs->items, outputs->count, i);
    }
}

void outputs_follow(JobOutputs *outputs, const Host *host) {
    if (!outputs->first_ms)
        outputs->first_ms = clock_steady_ms();
    end_unlisted_jobs(outputs, host);
    forget_done_jobs(outputs);
    for (int i = 0; i < host->job_count; i++)
        follow_job(outputs, host, &host->jobs[i]);
    chipless_follow(outputs, host);
}

// Fetches each reader's summary, and polls the metrics page that it has found for as long as that page is there.
static void fetch_summaries(JobOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        if (followed->server && followed->server->source.health == HEALTH_REFUSED) {
            drop_server(followed);
            log_reader_doubt_page(followed->reader);
        }
        log_reader_summary(followed->reader, &followed->summary, NULL);
        if (*followed->summary.page && !followed->server && !followed->ended_ms)
            followed->server = add_server(outputs, followed->summary.page);
    }
}

static bool any_reader_is_searching(const JobOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (!outputs->items[i].summary.looked)
            return true;
    return false;
}

static bool any_server_is_starting(const JobOutputs *outputs) {
    for (int i = 0; i < outputs->server_count; i++)
        if (outputs->servers[i]->in_use && !outputs->servers[i]->settled)
            return true;
    return false;
}

static bool first_snapshot_should_wait(const JobOutputs *outputs) {
    int64_t waited_ms = clock_steady_ms() - outputs->first_ms;
    if (waited_ms < FIRST_LOG_MS && any_reader_is_searching(outputs))
        return true;
    return waited_ms < FIRST_PAGE_MS && any_server_is_starting(outputs);
}

static void prompt_readers(JobOutputs *outputs) {
    outputs->prompted_ms = outputs->polling->tick_ms;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].summary.reading)
            log_reader_prompt(outputs->items[i].reader);
}

int64_t outputs_step(JobOutputs *outputs) {
    int64_t next_ms = NEVER_MS;
    if (outputs->polling->tick_ms - outputs->prompted_ms >= WINDOW_MS)
        prompt_readers(outputs);
    if (outputs->starting && outputs->first_ms) {
        fetch_summaries(outputs);
        outputs->starting = first_snapshot_should_wait(outputs);
        if (outputs->starting)
            next_ms = clock_steady_ms() + POLL_MS;
    }
    for (int i = 0; i < outputs->server_count; i++) {
        int64_t server_ms = server_step(outputs->servers[i]);
        next_ms = MIN(next_ms, server_ms);
    }
    return next_ms;
}

bool outputs_none_ending(const JobOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].ended_ms || outputs->items[i].done)
            return false;
    return true;
}

bool outputs_starting(const JobOutputs *outputs) {
    return outputs->starting;
}

void outputs_fill(JobOutputs *outputs, Host *host) {
    if (!outputs->starting && !outputs->finishing)
        outputs_follow(outputs, host);
    fetch_summaries(outputs);
    listing_fill(outputs, host);
}

static void drain_readers(JobOutputs *outputs, bool command_ended) {
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        bool is_of_command = followed->job.wrapped || followed->target.role == ROLE_COMMAND;
        if (command_ended && is_of_command)
            end_job(followed);
        else if (!followed->ended_ms)
            log_reader_drain(followed->reader, true);
    }
}

static void wait_until_drained(FollowedJob *followed, int64_t until_ms) {
    while (!followed->summary.drained && clock_steady_ms() < until_ms) {
        log_reader_summary(followed->reader, &followed->summary, NULL);
        poll(NULL, 0, POLL_MS);
    }
}

bool outputs_finish(JobOutputs *outputs, bool command_ended) {
    // A command that ended at once may have no reader yet.
    if (command_ended)
        chipless_follow(outputs, &(Host){0});
    outputs->starting = false;
    outputs->finishing = true;
    drain_readers(outputs, command_ended);
    int64_t until_ms = clock_steady_ms() + (command_ended ? LAST_LOG_MS : LAST_LOOK_MS);
    bool has_new_step = false;
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        wait_until_drained(followed, until_ms);
        has_new_step |= !value_same(followed->shown.figures[JOB_STEP], followed->summary.job.figures[JOB_STEP]);
    }
    return has_new_step;
}

void outputs_close(JobOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        log_reader_release(outputs->items[i].reader);
    for (int i = 0; i < outputs->server_count; i++) {
        server_close(outputs->servers[i]);
        free(outputs->servers[i]);
    }
    for (int i = 0; i < ENDED_LINES_LIMIT; i++)
        buf_free(&outputs->ended[i].lines.text);
    free(outputs->items);
    free(outputs->servers);
    free(outputs);
}
