#include "log_reader.h"

#include "arguments.h"
#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "hang_guard.h"
#include "proc_search.h"
#include "streams.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define READ_MS SECOND_MS
// After its first seconds a job's output is read when the collector is awake anyway, as each wake-up costs more than
// the reading. With nothing open there is only the next search to wait for.
#define FIRST_SECONDS_MS (10 * SECOND_MS)
#define UNPROMPTED_MS (WINDOW_MS + SECOND_MS)
#define NOTHING_OPEN_MS MINUTE_MS
#define PAGE_SEARCH_MS (5 * SECOND_MS)
// tee is a moment behind the job, so the end is reached when nothing has come for this long.
#define DRAIN_QUIET_MS 100
#define DRAIN_LIMIT_MS 800
// This is less than the next job needs to start and print. A pane costs too much to be captured so often.
#define DRAIN_ROUND_MS 5

// What the collector has asked of a reader.
typedef struct {
    bool drain;
    bool job_goes_on; // although it is drained, so its last line may be unfinished
    bool release;
} ReaderRequests;

struct LogReader {
    int wake_fd;

    // Both threads use these, under the lock, which is held only to copy.
    pthread_mutex_t lock;
    int references;
    LogTarget target;
    bool target_updated;
    ReaderRequests requests;
    LogSummary summary;
    TimedEvents events;
    OutputLines lines;
    bool lines_awaited;

    // Only the reader's thread uses these.
    Streams streams;
    JobArguments arguments;
    Job identity;                  // the process that stands for a job without chips
    int64_t identity_started_ms;   // on the wall clock
    int64_t next_writer_search_ms; // a named log's writer is sought if the log has changed since this wall time
    int64_t next_page_search_ms;   // on the steady clock
};

// The descriptor is never closed, since a reader on a hung mount outlives all else.
int log_reader_news_fd(void) {
    static int fd = -1;
    if (fd < 0)
        fd = file_open_wake();
    return fd;
}

static bool has_new_figure(const Job *before, const Job *now) {
    for (JobFigure figure = JOB_STEP; figure < JOB_FIGURE_COUNT; figure++)
        if (now->figures[figure].quality && !before->figures[figure].quality)
            return true;
    return false;
}

static bool trouble_has_changed(const Job *before, const Job *now) {
    if (isfinite(before->figures[JOB_LOSS].number) != isfinite(now->figures[JOB_LOSS].number))
        return true;
    if (!log_failure_same(&before->log.failure, &now->log.failure))
        return true;
    return before->log.ending != now->log.ending || before->log.on_cpu != now->log.on_cpu ||
           before->log.found_in_use != now->log.found_in_use;
}

bool log_reader_is_news(const Job *before, const Job *now) {
    if (before->kind != now->kind || before->log.output != now->log.output)
        return true;
    return has_new_figure(before, now) || trouble_has_changed(before, now);
}

// The caller holds the lock. Whichever of the two threads lets go last frees the reader.
static void unlock_and_let_go(LogReader *reader) {
    reader->references--;
    bool is_last = reader->references == 0;
    pthread_mutex_unlock(&reader->lock);
    if (!is_last)
        return;
    close(reader->wake_fd);
    buf_free(&reader->lines.text);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

static void set_identity(LogReader *reader, const char *root, int pid) {
    Job *job = &reader->identity;
    job->pid = pid;
    ProcessStat process;
    if (!procfs_process(root, pid, &process))
        return;
    user_name(procfs_uid(root, pid), job->user, sizeof job->user);
    TEXT_SET(job->name, process.name);
    reader->identity_started_ms = proc_started_ms(root, pid);
    job->started_wall_s = started_on_wall(process.started_s);
}

// Whoever writes a named log stands for its job, whose end would otherwise go unseen.
static void find_named_logs_writer(LogReader *reader, const LogTarget *target) {
    int64_t written_ms = reader->streams.items[0].written_ms;
    if (reader->identity.pid || written_ms < reader->next_writer_search_ms || !streams_any_read(&reader->streams))
        return;
    int64_t began_us = clock_thread_cpu_us();
    char real[PATH_MAX];
    int pid = guarded_realpath(target->named.text, real) ? proc_find_writer(target->root.text, real).pid : 0;
    if (pid)
        set_identity(reader, target->root.text, pid);
    // The next search waits for a change of the log, and for a millisecond for each microsecond that this one took.
    int64_t rest_ms = clock_thread_cpu_us() - began_us;
    int64_t rested_ms = clock_wall_ms() + rest_ms;
    reader->next_writer_search_ms = MAX(written_ms + 1, rested_ms);
}

// When the oldest of the target's processes began, on the wall clock, or 0.
static int64_t earliest_start_ms(const LogTarget *target) {
    int64_t earliest_ms = 0;
    for (int i = 0; i < target->pid_count; i++) {
        int64_t started_ms = proc_started_ms(target->root.text, target->pids[i]);
        if (started_ms && (!earliest_ms || started_ms < earliest_ms))
            earliest_ms = started_ms;
    }
    return earliest_ms;
}

static void prepare(LogReader *reader, const LogTarget *target) {
    LogState *state = &reader->streams.state;
    state->started_ms = earliest_start_ms(target);
    if (target->role == ROLE_COMMAND || target->role == ROLE_DRIVER_LOG)
        set_identity(reader, target->root.text, target->pids[target->pid_count - 1]);
    arguments_of(target, &reader->arguments);
    state->total_steps = reader->arguments.total_steps;
    log_state_reset(state);
}

// Whether the process behind a named log or a driver's log has ended. The collector sees the end of the other roles.
static bool identity_has_gone(const LogReader *reader, const LogTarget *target) {
    if (target->role == ROLE_HOLDER || target->role == ROLE_COMMAND || !reader->identity.pid)
        return false;
    int64_t started_ms = proc_started_ms(target->root.text, reader->identity.pid);
    bool pid_was_reused = llabs(started_ms - reader->identity_started_ms) > MINUTE_MS;
    return !started_ms || pid_was_reused;
}

// The caller holds the lock. Returns whether the screen is waiting for this change.
static bool publish_lines(LogReader *reader) {
    const OutputLines *lines = &reader->streams.state.tail.lines;
    if (output_lines_same(lines, &reader->lines))
        return false;
    output_lines_copy(&reader->lines, lines);
    bool were_awaited = reader->lines_awaited;
    reader->lines_awaited = false;
    return were_awaited;
}

// Hands what has been learnt to the collector, and wakes it if that must be shown at once.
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
    bool is_news = gone || drained || log_reader_is_news(&summary->job, &job);
    is_news |= publish_lines(reader);
    summary->job = job;
    summary->looked = true;
    summary->reading = streams_any_read(streams);
    summary->has_named = streams->has_named;
    summary->gone = gone;
    summary->drained = drained;
    timed_events_add_all(&reader->events, &state->events);
    pthread_mutex_unlock(&reader->lock);

    if (is_news)
        file_wake(log_reader_news_fd());
    state->events.count = 0;
    state->changed = false;
}

static bool has_page(LogReader *reader) {
    pthread_mutex_lock(&reader->lock);
    bool is_known = *reader->summary.page != '\0';
    pthread_mutex_unlock(&reader->lock);
    return is_known;
}

static void find_page(LogReader *reader, const LogTarget *target) {
    if (!target->finds_server || clock_steady_ms() < reader->next_page_search_ms || has_page(reader))
        return;
    reader->next_page_search_ms = clock_steady_ms() + PAGE_SEARCH_MS;
    char page[sizeof reader->summary.page];
    if (!arguments_page(target, &reader->arguments, page, sizeof page))
        return;
    pthread_mutex_lock(&reader->lock);
    TEXT_SET(reader->summary.page, page);
    pthread_mutex_unlock(&reader->lock);
}

static int64_t time_to_next_round_ms(const LogReader *reader, const LogTarget *target, int64_t began_ms) {
    int64_t now_ms = clock_steady_ms();
    if (target->role != ROLE_HOLDER || now_ms - began_ms < FIRST_SECONDS_MS)
        return READ_MS;
    if (streams_any_found(&reader->streams) || reader->arguments.serves)
        return UNPROMPTED_MS;
    if (!target->reads_logs)
        return NOTHING_OPEN_MS;
    return CLAMP(reader->streams.next_search_ms - now_ms, READ_MS, NOTHING_OPEN_MS);
}

// The sleep ends early if the collector wakes the reader, or the watched process of the job exits.
static void sleep_for(const LogReader *reader, int64_t ms) {
    struct pollfd awaited[] = {{.fd = reader->wake_fd, .events = POLLIN},
                               {.fd = reader->streams.life.fd, .events = POLLIN}};
    if (poll(awaited, COUNT_OF(awaited), (int)ms) > 0 && awaited[0].revents)
        file_clear_wake(reader->wake_fd);
}

static bool job_is_over(LogReader *reader, const LogTarget *target) {
    return target->reads_logs && streams_job_over(&reader->streams, target);
}

// Also updates the thread's copy of the target, if the collector has changed it.
static ReaderRequests take_requests(LogReader *reader, LogTarget *target) {
    pthread_mutex_lock(&reader->lock);
    if (reader->target_updated) {
        *target = reader->target;
        reader->streams.next_search_ms = 0;
        reader->target_updated = false;
    }
    ReaderRequests requests = reader->requests;
    pthread_mutex_unlock(&reader->lock);
    return requests;
}

static bool has_pane(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].pane)
            return true;
    return false;
}

// Reads the last lines of a job that has ended.
static void drain(Streams *streams, const LogTarget *target) {
    // A holder's pid may be another process's by now, so its output is not sought again. The command's output is
    // tputop's own.
    bool may_search = target->role == ROLE_COMMAND || target->takes_named;
    streams->next_search_ms = 0;
    streams_follow(streams, target, may_search, true);

    // The shell's message that the job was killed comes a moment later too. A pane is captured only once more.
    bool reads_pane = has_pane(streams);
    int64_t now_ms = clock_steady_ms();
    int64_t limit_ms = now_ms + DRAIN_LIMIT_MS;
    int64_t quiet_ms = now_ms + DRAIN_QUIET_MS;
    while (streams_any_found(streams) && now_ms < MIN(quiet_ms, limit_ms)) {
        poll(NULL, 0, reads_pane ? DRAIN_QUIET_MS : DRAIN_ROUND_MS);
        now_ms = clock_steady_ms();
        bool has_read = streams_follow(streams, target, false, true);
        if (has_read && !reads_pane)
            quiet_ms = now_ms + DRAIN_QUIET_MS;
    }
    streams_end(streams);
}

static void read_round(LogReader *reader, const LogTarget *target) {
    find_page(reader, target);
    bool may_search = !reader->streams.life.over;
    if (target->reads_logs)
        streams_follow(&reader->streams, target, may_search, false);
    if (target->role == ROLE_NAMED)
        find_named_logs_writer(reader, target);
}

typedef enum {
    STOP_RELEASED,     // nobody wants the rest
    STOP_JOB_GOES_ON,  // tputop is ending before the job
    STOP_JOB_ENDED,    // as the reader or the collector has seen
    STOP_PROCESS_GONE, // the process that stood for a job without chips has ended
} ReaderStop;

static ReaderStop read_until_stopped(LogReader *reader, LogTarget *target) {
    int64_t began_ms = clock_steady_ms();
    while (true) {
        read_round(reader, target);
        if (identity_has_gone(reader, target))
            return STOP_PROCESS_GONE;
        publish(reader, target, false, false);
        if (!job_is_over(reader, target))
            sleep_for(reader, time_to_next_round_ms(reader, target, began_ms));

        bool is_over = job_is_over(reader, target);
        ReaderRequests requests = take_requests(reader, target);
        if (requests.release)
            return STOP_RELEASED;
        if (is_over)
            return STOP_JOB_ENDED;
        if (requests.drain)
            return requests.job_goes_on ? STOP_JOB_GOES_ON : STOP_JOB_ENDED;
    }
}

static void *run_reader(void *argument) {
    LogReader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    LogTarget target = reader->target;
    pthread_mutex_unlock(&reader->lock);

    prepare(reader, &target);
    ReaderStop stop = read_until_stopped(reader, &target);
    if (target.reads_logs && stop != STOP_RELEASED) {
        if (stop == STOP_JOB_GOES_ON)
            streams_follow(&reader->streams, &target, false, true);
        else
            drain(&reader->streams, &target);
    }
    publish(reader, &target, stop == STOP_PROCESS_GONE, true);
    streams_close(&reader->streams);

    pthread_mutex_lock(&reader->lock);
    unlock_and_let_go(reader);
    return NULL;
}

LogReader *log_reader_start(const LogTarget *target) {
    int wake_fd = file_open_wake();
    if (wake_fd < 0)
        return NULL;
    LogReader *reader = mem_alloc(sizeof *reader);
    pthread_mutex_init(&reader->lock, NULL);
    reader->wake_fd = wake_fd;
    reader->streams.life.fd = -1;
    reader->target = *target;
    reader->references = 2; // the collector's and the thread's
    if (child_thread(NULL, run_reader, reader))
        return reader;
    close(wake_fd);
    free(reader);
    return NULL;
}

void log_reader_update(LogReader *reader, const LogTarget *target) {
    pthread_mutex_lock(&reader->lock);
    reader->target = *target;
    reader->target_updated = true;
    file_wake(reader->wake_fd);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_prompt(LogReader *reader) {
    file_wake(reader->wake_fd);
}

void log_reader_summary(LogReader *reader, LogSummary *summary, TimedEvents *events) {
    // If another job has just claimed one of the reader's files, what was read there may be that job's.
    bool disputed = claims_disputed(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    *summary = reader->summary;
    if (events) {
        if (!disputed)
            timed_events_add_all(events, &reader->events);
        reader->events.count = 0;
    }
    pthread_mutex_unlock(&reader->lock);
    if (!disputed)
        return;
    summary->job.log = (OutputFacts){.output = OUTPUT_SHARED};
    memset(summary->job.figures, 0, sizeof summary->job.figures);
}

void log_reader_lines(LogReader *reader, OutputLines *lines) {
    bool disputed = claims_disputed(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    if (disputed || reader->lines.state != LINES_READ)
        output_lines_reset(lines, LINES_UNREAD);
    else
        output_lines_copy(lines, &reader->lines);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_await_lines(LogReader *reader) {
    pthread_mutex_lock(&reader->lock);
    reader->lines_awaited = true;
    file_wake(reader->wake_fd);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_doubt_page(LogReader *reader) {
    pthread_mutex_lock(&reader->lock);
    *reader->summary.page = '\0';
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_drain(LogReader *reader, bool job_goes_on) {
    claims_retire(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    reader->requests.job_goes_on = job_goes_on;
    reader->requests.drain = true;
    file_wake(reader->wake_fd);
    pthread_mutex_unlock(&reader->lock);
}

void log_reader_release(LogReader *reader) {
    if (!reader)
        return;
    claims_retire(&reader->streams);
    pthread_mutex_lock(&reader->lock);
    reader->requests.release = true;
    file_wake(reader->wake_fd);
    unlock_and_let_go(reader);
}
