#include "earlier.h"

#include "base/mem.h"
#include "joblog/joblog.h"
#include "proc_search.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The processes of one pipeline begin within this time of each other.
#define LAUNCH_MS SECOND_MS
#define ANCESTOR_LIMIT 16
// So much of a file's end is searched for the place where the job began.
#define SCAN_BYTES (8 << 20)
#define PIECE_BYTES 65536
// By this age a job has printed more than a few lines of its own.
#define ESTABLISHED_MS (10 * MINUTE_MS)
#define FEW_LINES 20
// An intrusion further back than this does no harm, since the job's own lines have pushed its figures out by then.
#define INTRUSION_BYTES 16384

// A descriptor whose flags cannot be read may append.
static bool may_append(const char *root, Holder writer) {
    long flags = procfs_open_flags(root, writer.pid, writer.fd);
    return flags < 0 || flags & O_APPEND;
}

// Whether the writer inherited the file from a process that is older than the job, such as a script that retries it.
static bool was_opened_before_job(const char *root, const Route *route, int fd, int64_t started_ms) {
    char link[LOCAL_PATH_SIZE] = "";
    procfs_link("", (Holder){.pid = getpid(), .fd = fd}, link, sizeof link);
    int opener = route->writer.pid;
    for (int depth = 0; depth < ANCESTOR_LIMIT; depth++) {
        int parent = procfs_parent(root, opener);
        if (proc_find_descriptor(root, parent, link, S_IWUSR) < 0)
            break;
        opener = parent;
    }
    return proc_started_ms(root, opener) < started_ms - LAUNCH_MS;
}

bool earlier_file_created_since(int fd, int64_t started_ms) {
    if (!started_ms)
        return false;
    struct statx status;
    bool is_known = statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME;
    if (!is_known)
        return false;
    int64_t created_ms = status.stx_btime.tv_sec * 1000 + status.stx_btime.tv_nsec / 1000000;
    return created_ms >= started_ms - CLOCK_SLACK_MS;
}

bool earlier_runs_ruled_out(const LogTarget *target, const Route *route, int fd, int64_t started_ms) {
    if (route->kind == ROUTE_PANE)
        return false;
    if (!started_ms || route->kind == ROUTE_DRIVER_LOG)
        return true;
    // The user's word is taken for a file that was there, with its job, before tputop was.
    if (route->kind == ROUTE_NAMED && !target->came_later)
        return true;
    if (earlier_file_created_since(fd, started_ms))
        return true;
    // The wrapped command may have run other jobs before this one.
    if (route->kind == ROUTE_RELAY)
        return target->role == ROLE_COMMAND;
    // A redirection that does not append empties the file.
    const char *root = target->root.text;
    bool was_emptied = route->writer.pid && !may_append(root, route->writer);
    return was_emptied && !was_opened_before_job(root, route, fd, started_ms);
}

// All that the job's processes have written, to anything, or -1 if that is not known.
static off_t bytes_written_by_job(const LogTarget *target) {
    if (target->role != ROLE_HOLDER || !target->pid_count)
        return -1;
    off_t sum = 0;
    for (int i = 0; i < target->pid_count; i++) {
        int64_t bytes = proc_bytes_written(target->root.text, target->pids[i]);
        if (bytes < 0)
            return -1;
        sum += bytes;
    }
    return sum;
}

// The end of a line in the file.
typedef struct {
    off_t offset;
    int64_t lines; // how many that are not empty have been scanned up to there
} LinePosition;

// What a scan of the file's end has found so far. A record is a line that reports progress.
typedef struct {
    int64_t started_ms; // of the job
    int64_t written_ms; // of the file
    LinePosition at;
    LinePosition before_restart;  // the last record before the step fell
    LinePosition last_old_record; // the last that is stamped before the job began
    LinePosition last_record;
    LinePosition last_failure; // the last that is not stamped within the job's life
    bool last_record_in_life;
    double step;
} RunScan;

static bool is_in_jobs_life(const RunScan *scan, int64_t stamp_ms) {
    return stamp_ms >= scan->started_ms - SECOND_MS && stamp_ms <= scan->written_ms + WINDOW_MS * 2;
}

static void on_record(void *context, const LogRecord *record) {
    RunScan *scan = context;
    if (record->step < scan->step && scan->last_record.offset > scan->before_restart.offset)
        scan->before_restart = scan->last_record;
    if (record->wall_ms && record->wall_ms < scan->started_ms - SECOND_MS)
        scan->last_old_record = scan->at;
    if (!isnan(record->step))
        scan->step = record->step;
    scan->last_record = scan->at;
    scan->last_record_in_life = is_in_jobs_life(scan, record->wall_ms);
}

static void on_event(void *context, const LogEvent *event) {
    RunScan *scan = context;
    bool is_routine = event->kind == EVENT_COMPILE || event->kind == EVENT_SAVE || event->kind == EVENT_EVAL;
    // A job goes on after a loss of NaN, so that marks no run's end.
    if (is_routine || event->kind == EVENT_NAN_LOSS)
        return;
    if (!is_in_jobs_life(scan, event->wall_ms))
        scan->last_failure = scan->at;
}

// Feeds a line at a time, so that the callbacks know where each line ends. A NUL follows the piece.
static void scan_piece(RunScan *scan, JobLog *log, const char *piece, size_t size) {
    size_t offset = 0;
    while (offset < size) {
        size_t length = MIN(strcspn(piece + offset, "\r\n") + 1, size - offset);
        scan->at.offset += (off_t)length;
        if (length > 1)
            scan->at.lines++;
        joblog_feed(log, 0, piece + offset, length, 0);
        offset += length;
    }
}

static void scan_file(RunScan *scan, int fd, off_t size) {
    JobLog *log = joblog_new(&(LogListener){.record = on_record, .event = on_event, .context = scan});
    char *piece = mem_alloc(PIECE_BYTES + 1);
    joblog_hint_time(log, scan->written_ms);
    while (scan->at.offset < size) {
        ssize_t got = pread(fd, piece, (size_t)MIN(PIECE_BYTES, size - scan->at.offset), scan->at.offset);
        if (got <= 0)
            break;
        piece[got] = '\0';
        scan_piece(scan, log, piece, (size_t)got);
    }
    joblog_end(log, 0);
    joblog_free(log);
    free(piece);
}

// The end of the last record that may be an earlier run's, or 0.
static off_t earlier_records_end(const RunScan *scan) {
    if (scan->last_record_in_life)
        return scan->last_old_record.offset;
    // The file has changed since the job began, so its last line is the job's, whatever its stamp says.
    int64_t lines_after = scan->at.lines - scan->last_record.lines;
    bool is_established = scan->written_ms - scan->started_ms > ESTABLISHED_MS;
    bool last_record_is_own = lines_after == 0 || (is_established && lines_after <= FEW_LINES);
    return last_record_is_own ? 0 : scan->last_record.offset;
}

// The end of the last failure that may be an earlier run's, or 0. A job that holds chips is alive, so it was an earlier
// run that died. Any other job may have died of the file's last line.
static off_t earlier_failure_end(const RunScan *scan, const LogTarget *target) {
    bool is_last_line = scan->last_failure.lines == scan->at.lines;
    bool is_own = target->role != ROLE_HOLDER && is_last_line;
    return is_own ? 0 : scan->last_failure.offset;
}

off_t earlier_runs_end(const LogTarget *target, int fd, off_t size, int64_t started_ms, int64_t written_ms) {
    if (written_ms < started_ms - CLOCK_SLACK_MS)
        return size;
    // No more of the file can be the job's than it has written in all.
    off_t written = bytes_written_by_job(target);
    off_t scan_bytes = written < 0 ? SCAN_BYTES : MIN(written, SCAN_BYTES);
    off_t end = MAX(0, size - scan_bytes);
    RunScan scan = {.started_ms = started_ms, .written_ms = written_ms, .at.offset = end, .step = NAN};
    scan_file(&scan, fd, size);
    end = MAX(end, scan.before_restart.offset);
    end = MAX(end, earlier_failure_end(&scan, target));
    return MAX(end, earlier_records_end(&scan));
}

static void take_step(void *step, const LogRecord *record) {
    *(double *)step = record->step;
}

// The step that a line reports, or NaN. Each line gets a log of its own, because a log that has read other lines keeps
// back a step that is out of order.
static double step_in_line(const char *line, size_t length) {
    // A line with a carriage return is a progress bar, and bars of several kinds are drawn beside a job's steps.
    if (memchr(line, '\r', length))
        return NAN;
    double step = NAN;
    JobLog *log = joblog_new(&(LogListener){.record = take_step, .context = &step});
    joblog_feed(log, 0, line, length, 0);
    joblog_end(log, 0);
    joblog_free(log);
    return step;
}

// The jumps in a sequence of steps. The steps of a run that starts again jump too, but only around another program's
// lines do they jump away and then back to beyond where they left, as in 100, 5000, 101.
typedef struct {
    double previous;
    double rose_from, fell_from; // the steps before the last jump up and the last jump down, or NaN
    bool shows_intrusion;
} StepJumps;

// Takes in the next step, and returns whether it is a jump.
static bool note_step(StepJumps *jumps, double step) {
    bool leaps_up = step >= 2 * jumps->previous && step > jumps->previous + 1;
    bool falls_back = step <= jumps->previous / 2;
    if (leaps_up) {
        jumps->shows_intrusion |= step > jumps->fell_from;
        jumps->rose_from = jumps->previous;
    } else if (falls_back) {
        jumps->shows_intrusion |= step > jumps->rose_from;
        jumps->fell_from = jumps->previous;
    }
    jumps->previous = step;
    return leaps_up || falls_back;
}

off_t earlier_intrusion_end(const LogTarget *target, const Route *route, int fd, off_t size) {
    if (!route_is_redirected_output(route) || !route->writer.pid || !may_append(target->root.text, route->writer))
        return 0;
    char text[INTRUSION_BYTES + 1];
    off_t from = MAX(size - INTRUSION_BYTES, 0);
    ssize_t got = pread(fd, text, (size_t)(size - from), from);
    text[MAX(got, 0)] = '\0';

    StepJumps jumps = {.previous = NAN, .rose_from = NAN, .fell_from = NAN};
    off_t last_jump = 0;
    // The first line is skipped if it may have been cut.
    const char *line = from ? text + strcspn(text, "\n") : text;
    for (const char *end = strchr(line, '\n'); end; end = strchr(line, '\n')) {
        double step = step_in_line(line, (size_t)(end + 1 - line));
        if (!isnan(step) && note_step(&jumps, step))
            last_jump = from + (line - text);
        line = end + 1;
    }
    return jumps.shows_intrusion ? last_jump : 0;
}
