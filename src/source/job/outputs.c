#include "followed.h"

#include "base/background_call.h"
#include "base/mem.h"
#include "net/address.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLLOWED_LIMIT 64
#define POLL_MS 2
// The longest that a first snapshot waits for a log, and then for a page; and the last one for a log's end.
#define FIRST_LOG_MS 500
#define FIRST_PAGE_MS 1500
#define LAST_LOG_MS 1500
#define LAST_LOOK_MS 500
#define SERVER_PORT 8000

static ModelServer *add_server(Outputs *outputs, const char *url) {
    int i = 0;
    while (i < outputs->server_count && (outputs->servers[i]->in_use || http_busy(outputs->servers[i]->link)))
        i++;
    if (i == outputs->server_count)
        *APPEND(outputs->servers, outputs->server_count) = mem_alloc(sizeof(ModelServer));
    server_open(outputs->servers[i], outputs->polling, url);
    return outputs->servers[i];
}

Outputs *outputs_open(const Polling *polling) {
    const SourceOptions *options = polling->options;
    Outputs *outputs = mem_alloc(sizeof *outputs);
    *outputs = (Outputs){.polling = polling, .starting = true};
    http_wake_on(polling->http, log_reader_news_fd());
    char url[2048];
    for (int i = options->choice_count - 1; i >= 0 && !outputs->named_server; i--)
        if (options->choices[i].kind == SOURCE_SERVER &&
            address_to_url(options->choices[i].address, SERVER_PORT, "/metrics", url, sizeof url))
            outputs->named_server = add_server(outputs, url);
    return outputs;
}

LogTarget followed_target(const Outputs *outputs, TargetRole role) {
    const SourceOptions *options = outputs->polling->options;
    return (LogTarget){.role = role,
                       .root = procfs_path(sampler_root(options), "%s", ""),
                       .named = procfs_path("", "%s", options->log && role != ROLE_DRIVER_LOG ? options->log : ""),
                       .reads_logs = !options->log_off,
                       .finds_server = role == ROLE_HOLDER && !options->off[SOURCE_SERVER] && !outputs->named_server,
                       .came_later = !outputs->starting || options->job_starting};
}

FollowedJob *followed_add(Outputs *outputs, const LogTarget *target, int id) {
    LogReader *reader = outputs->count < FOLLOWED_LIMIT ? log_reader_start(target) : NULL;
    FollowedJob *followed = reader ? APPEND(outputs->items, outputs->count) : NULL;
    if (followed)
        *followed = (FollowedJob){.target = *target, .reader = reader, .job.id = id};
    return followed;
}

static FollowedJob *find(Outputs *outputs, int id) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].job.id == id && !outputs->items[i].ended_ms)
            return &outputs->items[i];
    return NULL;
}

static int list_pids(const Host *host, const Job *job, int pids[TARGET_PID_LIMIT]) {
    int count = 0;
    if (job->pid)
        pids[count++] = job->pid;
    for (int i = 0; i < host->process_count && count < TARGET_PID_LIMIT; i++)
        if (host->processes[i].job == job->id && host->processes[i].pid != job->pid)
            pids[count++] = host->processes[i].pid;
    return count;
}

static void follow_job(Outputs *outputs, const Host *host, const Job *job) {
    FollowedJob *followed = find(outputs, job->id);
    int pids[TARGET_PID_LIMIT] = {0}, count = list_pids(host, job, pids);
    if (followed && memcmp(pids, followed->target.pids, sizeof pids) == 0)
        return;
    LogTarget target = followed ? followed->target : followed_target(outputs, ROLE_HOLDER);
    memcpy(target.pids, pids, sizeof pids);
    target.pid_count = count;
    if (followed) {
        followed->target = target;
        log_reader_update(followed->reader, &target);
        return;
    }
    target.takes_named =
        *target.named.text && (outputs->polling->options->job_starting ? job->wrapped : host->job_count == 1);
    if (!count && !target.takes_named)
        return;
    followed = followed_add(outputs, &target, job->id);
    int kernel = outputs->polling->options->kernel_pid;
    if (followed && kernel)
        followed->in_cell = procfs_descends(target.root.text, job->pid, kernel);
}

static void end(FollowedJob *followed) {
    if (!followed->ended_ms)
        log_reader_drain(followed->reader, false);
    followed->ended_ms = followed->ended_ms ? followed->ended_ms : clock_steady_ms();
    if (followed->server)
        server_close(followed->server);
    followed->server = NULL;
}

static void forget_done(Outputs *outputs) {
    for (int i = outputs->count - 1; i >= 0; i--)
        if (outputs->items[i].done) {
            end(&outputs->items[i]);
            log_reader_release(outputs->items[i].reader);
            REMOVE(outputs->items, outputs->count, i);
        }
}

// A worker that was first seen alone joins the others. A dying process that is found once more joins nobody.
static bool has_joined_others(const Host *host, int pid) {
    const Process *process = host_process(host, pid);
    const Job *job = process ? host_job(host, process->job) : NULL;
    return process && !(job && job->pid == pid);
}

void outputs_follow(Outputs *outputs, const Host *host) {
    outputs->first_ms = outputs->first_ms ? outputs->first_ms : clock_steady_ms();
    for (FollowedJob *followed = outputs->items; followed < outputs->items + outputs->count; followed++) {
        if (followed->target.role != ROLE_HOLDER || followed->ended_ms || host_job(host, followed->job.id))
            continue;
        followed->done =
            has_joined_others(host, followed->job.pid) || (followed->summary.looked && !followed->summary.reading);
        end(followed);
    }
    forget_done(outputs);
    for (int i = 0; i < host->job_count; i++)
        follow_job(outputs, host, &host->jobs[i]);
    chipless_follow(outputs, host);
}

static void check_in(Outputs *outputs, FollowedJob *followed) {
    if (followed->server && followed->server->source.health == HEALTH_REFUSED) {
        server_close(followed->server);
        followed->server = NULL;
        log_reader_doubt_page(followed->reader);
    }
    log_reader_summary(followed->reader, &followed->summary, NULL);
    if (*followed->summary.page && !followed->server && !followed->ended_ms)
        followed->server = add_server(outputs, followed->summary.page);
}

static void check_all_in(Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        check_in(outputs, &outputs->items[i]);
}

static bool is_awaited(const Outputs *outputs) {
    int64_t waited_ms = clock_steady_ms() - outputs->first_ms;
    bool awaited = false;
    for (int i = 0; i < outputs->count; i++)
        awaited |= !outputs->items[i].summary.looked && waited_ms < FIRST_LOG_MS;
    for (int i = 0; i < outputs->server_count; i++)
        awaited |= outputs->servers[i]->in_use && !outputs->servers[i]->settled && waited_ms < FIRST_PAGE_MS;
    return awaited;
}

static void prompt_readers(Outputs *outputs) {
    outputs->prompted_ms = outputs->polling->tick_ms;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].summary.reading)
            log_reader_prompt(outputs->items[i].reader);
}

int64_t outputs_step(Outputs *outputs) {
    int64_t next_ms = NEVER_MS;
    if (outputs->polling->tick_ms - outputs->prompted_ms >= WINDOW_MS)
        prompt_readers(outputs);
    if (outputs->starting && outputs->first_ms) {
        check_all_in(outputs);
        outputs->starting = is_awaited(outputs);
        next_ms = outputs->starting ? clock_steady_ms() + POLL_MS : NEVER_MS;
    }
    for (int i = 0; i < outputs->server_count; i++) {
        int64_t server_ms = server_step(outputs->servers[i]);
        next_ms = MIN(next_ms, server_ms);
    }
    return next_ms;
}

bool outputs_calm(const Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].ended_ms || outputs->items[i].done)
            return false;
    return true;
}

bool outputs_starting(const Outputs *outputs) {
    return outputs->starting;
}

void outputs_fill(Outputs *outputs, Host *host) {
    if (!outputs->starting && !outputs->finishing)
        outputs_follow(outputs, host);
    check_all_in(outputs);
    listing_fill(outputs, host);
}

bool outputs_finish(Outputs *outputs, bool command_ended) {
    if (command_ended)
        chipless_follow(outputs, &(Host){0});
    outputs->starting = false;
    outputs->finishing = true;
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        if (command_ended && (followed->job.wrapped || followed->target.role == ROLE_COMMAND))
            end(followed);
        else if (!followed->ended_ms && followed->reader)
            log_reader_drain(followed->reader, true);
    }
    int64_t until_ms = clock_steady_ms() + (command_ended ? LAST_LOG_MS : LAST_LOOK_MS);
    bool stepped = false;
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        for (; followed->reader && !followed->summary.drained && clock_steady_ms() < until_ms; poll(NULL, 0, POLL_MS))
            log_reader_summary(followed->reader, &followed->summary, NULL);
        stepped |= !value_same(followed->shown.figures[JOB_STEP], followed->summary.job.figures[JOB_STEP]);
    }
    return stepped;
}

void outputs_close(Outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        log_reader_release(outputs->items[i].reader);
    for (int i = 0; i < outputs->server_count; i++) {
        server_close(outputs->servers[i]);
        free(outputs->servers[i]);
    }
    free(outputs->items);
    free(outputs->servers);
    free(outputs);
}

typedef struct {
    Path path;
    mode_t mode;
    int cause;
} PathCheck;

static void look(void *data) {
    PathCheck *at = data;
    struct stat status;
    at->cause = stat(at->path.text, &status) == 0 && access(at->path.text, R_OK) == 0 ? 0 : errno;
    at->mode = at->cause ? 0 : status.st_mode;
}

bool sampler_check_log(const char *path, Error *error) {
    if (!*path || strlen(path) >= LOCAL_PATH_SIZE)
        return FAIL(error, "the path is empty, or longer than the limit of %d bytes", LOCAL_PATH_SIZE - 1);
    BackgroundCall *call =
        background_call_start(look, &(PathCheck){.path = procfs_path("", "%s", path)}, sizeof(PathCheck));
    // On a hung mount there is no answer, and the other figures must not wait for one.
    for (int64_t until_ms = clock_steady_ms() + FIRST_LOG_MS;
         call && !background_call_result(call) && clock_steady_ms() < until_ms;)
        poll(NULL, 0, 1);
    const PathCheck *seen = background_call_result(call);
    int cause = seen ? seen->cause : ENOENT;
    mode_t mode = text_equal(path, "-") ? S_IFIFO : seen ? seen->mode : 0;
    background_call_release(call);
    if (S_ISDIR(mode))
        return FAIL(error, "%s is a folder; name the job's log file in it", path);
    if (mode && !S_ISREG(mode))
        return FAIL(error,
                    "%s is a pipe, a terminal or a device, and reading it would take the job's output away; "
                    "launch the job with 2>&1 | tee train.log, and name that file",
                    path);
    return !cause || cause == ENOENT || FAIL(error, "cannot read %s: %s", path, strerror(cause));
}
