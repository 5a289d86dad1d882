#include "log_reader.h"

#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "hang_guard.h"
#include "streams.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_MS SECOND_MS
// After its first seconds a job's output is read when the collector is awake anyway, as each wake-up costs more than
// the reading. With nothing open there is only the next search to wait for.
#define SETTLING_MS (10 * SECOND_MS)
#define UNPROMPTED_MS (WINDOW_MS + SECOND_MS)
#define NOTHING_OPEN_MS MINUTE_MS
#define PAGE_SEARCH_MS (5 * SECOND_MS)
// tee is a moment behind the job, so the end is reached when nothing has come for this long.
#define DRAIN_QUIET_MS 100
#define DRAIN_LIMIT_MS 800
// Less than the next job needs to start and print. A pane costs too much to be asked so often.
#define DRAIN_ROUND_MS 5

struct LogReader {
    pthread_mutex_t lock; // held only to copy
    int wake_fd;
    int references;
    LogTarget target;
    bool updated, draining, released;
    bool job_goes_on; // though it is being drained, so its last line may be unfinished
    LogSummary summary;
    TimedEvents events;

    // The thread's own.
    Streams streams;
    JobArguments arguments;
    Job identity;
    int64_t process_ms, page_ms, writer_ms;
};

// It is never closed, since a reader on a hung mount outlives all else.
int log_reader_news_fd(void) {
    static int fd = -1;
    if (fd < 0)
        fd = file_open_wake();
    return fd;
}

bool log_reader_is_news(const Job *was, const Job *is) {
    for (JobFigure figure = JOB_STEP; figure < JOB_FIGURE_COUNT; figure++)
        if (is->figures[figure].quality && !was->figures[figure].quality)
            return true;
    return was->log.ending != is->log.ending || was->log.on_cpu != is->log.on_cpu ||
           was->log.found_in_use != is->log.found_in_use || was->log.output != is->log.output ||
           was->kind != is->kind || isfinite(was->figures[JOB_LOSS].number) != isfinite(is->figures[JOB_LOSS].number);
}

static void let_go(LogReader *reader) {
    bool last = --reader->references == 0;
    pthread_mutex_unlock(&reader->lock);
    if (!last)
        return;
    close(reader->wake_fd);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

static void identify(LogReader *reader, const char *root, int pid) {
    Job *job = &reader->identity;
    ProcessStat process;
    job->pid = pid;
    if (!procfs_process(root, pid, &process))
        return;
    user_name(procfs_uid(root, pid), job->user, sizeof job->user);
    TEXT_SET(job->name, process.name);
    reader->process_ms = proc_started_ms(root, pid);
    job->started_wall_s = started_on_wall(process.started_s);
}

// Whoever writes a named log stands for its job, whose end would else go unseen.
static void find_writer(LogReader *reader, const LogTarget *target) {
    char real[PATH_MAX];
    int64_t written_ms = reader->streams.items->written_ms, began_us = clock_thread_cpu_us();
    if (reader->identity.pid || written_ms < reader->writer_ms || !streams_any_read(&reader->streams))
        return;
    int pid = guarded_realpath(target->named.text, real) ? proc_find_writer(target->root.text, real).pid : 0;
    if (pid)
        identify(reader, target->root.text, pid);
    reader->writer_ms = MAX(written_ms + 1, clock_wall_ms() + (clock_thread_cpu_us() - began_us));
}

static void begin(LogReader *reader, LogTarget *target) {
    const char *root = target->root.text;
    LogState *state = &reader->streams.state;
    for (int i = 0; i < target->pid_count; i++) {
        int64_t started_ms = proc_started_ms(root, target->pids[i]);
        if (started_ms && (!state->started_ms || started_ms < state->started_ms))
            state->started_ms = started_ms;
    }
    if (target->role == ROLE_COMMAND || target->role == ROLE_DRIVER_LOG)
        identify(reader, root, target->pids[target->pid_count - 1]);
    arguments_of(target, &reader->arguments);
    state->total_steps = reader->arguments.total_steps;
    log_state_reset(state);
}

static bool has_gone(const LogReader *reader, const LogTarget *target) {
    if (target->role == ROLE_HOLDER || target->role == ROLE_COMMAND || !reader->identity.pid)
        return false;
    int64_t started_ms = proc_started_ms(target->root.text, reader->identity.pid);
    return !started_ms || llabs(started_ms - reader->process_ms) > MINUTE_MS;
}

static void publish(LogReader *reader, const LogTarget *target, bool gone, bool drained) {
    Streams *streams = &reader->streams;
    LogState *state = &streams->state;
    if (!state->changed && !gone && !drained)
        return;
    Job job = reader->identity;
    job.kind = reader->arguments.serves ? JOB_SERVING : JOB_UNKNOWN;
    if (target->reads_logs)
        streams_fill_job(streams, &job);
    else
        job.log.output = OUTPUT_OFF;
    pthread_mutex_lock(&reader->lock);
    LogSummary *summary = &reader->summary;
    bool news = gone || drained || log_reader_is_news(&summary->job, &job);
    summary->job = job;
    summary->looked = true;
    summary->reading = streams_any_read(streams);
    summary->has_named = streams->has_named;
    summary->gone = gone;
    summary->drained = drained;
    for (int i = 0; i < state->events.count; i++)
        timed_events_add(&reader->events, state->events.items[i]);
    pthread_mutex_unlock(&reader->lock);
    if (news)
        file_wake(log_reader_news_fd());
    state->events.count = 0;
    state->changed = false;
}

static void find_page(LogReader *reader, const LogTarget *target) {
    char page[sizeof reader->summary.page];
    if (!target->finds_server || clock_steady_ms() < reader->page_ms)
        return;
    reader->page_ms = clock_steady_ms() + PAGE_SEARCH_MS;
    if (!arguments_page(target, &reader->arguments, page, sizeof page))
        return;
    pthread_mutex_lock(&reader->lock);
    TEXT_SET(reader->summary.page, page);
    pthread_mutex_unlock(&reader->lock);
}

// Until it is woken, or a process of the job exits.
static void rest(const LogReader *reader, int64_t ms) {
    struct pollfd awaited[] = {{reader->wake_fd, POLLIN, 0}, {reader->streams.life.fd, POLLIN, 0}};
    if (poll(awaited, COUNT_OF(awaited), (int)ms) > 0 && awaited->revents)
        file_clear_wake(reader->wake_fd);
}

static int64_t rest_ms(const LogReader *reader, const LogTarget *target, int64_t began_ms) {
    int64_t now_ms = clock_steady_ms();
    if (target->role != ROLE_HOLDER || now_ms - began_ms < SETTLING_MS)
        return READ_MS;
    if (streams_any_found(&reader->streams) || reader->arguments.serves)
        return UNPROMPTED_MS;
    return target->reads_logs ? CLAMP(reader->streams.search_ms - now_ms, READ_MS, NOTHING_OPEN_MS) : NOTHING_OPEN_MS;
}

static void drain(LogReader *reader, const LogTarget *target) {
    Streams *streams = &reader->streams;
    // A holder's pid may be another process's by now. The command's output is tputop's own.
    streams->search_ms = 0;
    streams_follow(streams, target, target->role == ROLE_COMMAND || target->takes_named, true);
    bool has_pane = false;
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        has_pane |= streams->items[i].pane != NULL;
    // The shell's word that the job was killed comes a moment later too.
    int64_t began_ms = clock_steady_ms(), news_ms = began_ms, now_ms = began_ms;
    while (streams_any_found(streams) && now_ms - news_ms < DRAIN_QUIET_MS && now_ms - began_ms < DRAIN_LIMIT_MS) {
        poll(NULL, 0, has_pane ? DRAIN_QUIET_MS : DRAIN_ROUND_MS);
        now_ms = clock_steady_ms();
        if (streams_follow(streams, target, false, true) && !has_pane)
            news_ms = now_ms;
    }
    streams_end(streams);
}

static void *run(void *argument) {
    LogReader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    LogTarget target = reader->target;
    pthread_mutex_unlock(&reader->lock);
    begin(reader, &target);
    bool gone = false, has_page = false, draining = false, released = false, job_goes_on = false;
    int64_t began_ms = clock_steady_ms();
    while (!gone && !draining && !released) {
        if (!has_page)
            find_page(reader, &target);
        if (target.reads_logs)
            streams_follow(&reader->streams, &target, !reader->streams.life.over, false);
        if (target.role == ROLE_NAMED)
            find_writer(reader, &target);
        if ((gone = has_gone(reader, &target)))
            break;
        publish(reader, &target, false, false);
        if (!target.reads_logs || !streams_job_over(&reader->streams, &target))
            rest(reader, rest_ms(reader, &target, began_ms));
        bool over = target.reads_logs && streams_job_over(&reader->streams, &target);
        pthread_mutex_lock(&reader->lock);
        if (reader->updated) {
            target = reader->target;
            reader->streams.search_ms = 0;
        }
        reader->updated = false;
        has_page = *reader->summary.page;
        draining = reader->draining || over;
        released = reader->released;
        job_goes_on = reader->job_goes_on && !over;
        pthread_mutex_unlock(&reader->lock);
    }
    if (!released && target.reads_logs && job_goes_on)
        streams_follow(&reader->streams, &target, false, true);
    else if (!released && target.reads_logs)
        drain(reader, &target);
    publish(reader, &target, gone, true);
    streams_close(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    let_go(reader);
    return NULL;
}

LogReader *log_reader_start(const LogTarget *target) {
    LogReader *reader = mem_alloc(sizeof *reader);
    pthread_mutex_init(&reader->lock, NULL);
    reader->wake_fd = file_open_wake();
    reader->streams.life.fd = -1;
    reader->target = *target;
    reader->references = 2;
    if (reader->wake_fd >= 0 && child_thread(NULL, run, reader))
        return reader;
    if (reader->wake_fd >= 0)
        close(reader->wake_fd);
    free(reader);
    return NULL;
}

void log_reader_update(LogReader *reader, const LogTarget *target) {
    pthread_mutex_lock(&reader->lock);
    reader->target = *target;
    reader->updated = true;
    file_wake(reader->wake_fd);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_prompt(LogReader *reader) {
    file_wake(reader->wake_fd);
}

void log_reader_summary(LogReader *reader, LogSummary *summary, TimedEvents *events) {
    bool disputed = claims_disputed(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    *summary = reader->summary;
    for (int i = 0; events && !disputed && i < reader->events.count; i++)
        timed_events_add(events, reader->events.items[i]);
    reader->events.count *= !events;
    pthread_mutex_unlock(&reader->lock);
    if (!disputed)
        return;
    summary->job.log = (OutputFacts){.output = OUTPUT_SHARED};
    memset(summary->job.figures, 0, sizeof summary->job.figures);
}

void log_reader_doubt_page(LogReader *reader) {
    pthread_mutex_lock(&reader->lock);
    *reader->summary.page = '\0';
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_drain(LogReader *reader, bool job_goes_on) {
    claims_retire(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    reader->job_goes_on = job_goes_on;
    reader->draining = true;
    file_wake(reader->wake_fd);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_release(LogReader *reader) {
    if (!reader)
        return;
    claims_retire(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    reader->released = true;
    file_wake(reader->wake_fd);
    let_go(reader);
}
