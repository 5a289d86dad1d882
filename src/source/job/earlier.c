#include "route.h"

#include "base/file.h"
#include "base/mem.h"
#include "joblog/joblog.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Start times and file times both come from clocks that tick about every 10 ms.
#define CLOCK_SLACK_MS 20
// The processes of one pipeline begin within this of each other.
#define LAUNCH_MS SECOND_MS
#define WINDOW_BYTES (8 << 20)
#define PIECE_BYTES 65536
// By then a job has printed more than a few lines of its own.
#define ESTABLISHED_MS (10 * MINUTE_MS)
#define FEW_LINES 20
// By the end of so much of the job's own, the reader has dropped the figures of a visitor's run.
#define VISIT_BYTES 16384

static bool appends(const char *root, Holder writer) {
    long flags = procfs_open_flags(root, writer.pid, writer.fd);
    return flags < 0 || flags & O_APPEND;
}

// As a script that tries again and again does.
static bool opened_before(const char *root, const Route *route, int fd, int64_t started_ms) {
    char link[LOCAL_PATH_SIZE] = "";
    int pid = route->writer.pid, parent = procfs_parent(root, pid);
    procfs_link("", (Holder){getpid(), 0, fd}, link, sizeof link);
    for (int depth = 0; depth < 16 && proc_find_descriptor(root, parent, link, S_IWUSR) >= 0; depth++)
        parent = procfs_parent(root, pid = parent);
    return proc_started_ms(root, pid) < started_ms - LAUNCH_MS;
}

bool earlier_file_created_since(int fd, int64_t started_ms) {
    struct statx status;
    return started_ms && statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME &&
           status.stx_btime.tv_sec * 1000 + status.stx_btime.tv_nsec / 1000000 >= started_ms - CLOCK_SLACK_MS;
}

bool earlier_runs_ruled_out(const LogTarget *target, const Route *route, int fd, int64_t started_ms) {
    if (route->kind == ROUTE_PANE)
        return false;
    // The user's word is taken for a file that was there, with its job, before tputop was.
    if (!started_ms || route->kind == ROUTE_DRIVER_LOG || (route->kind == ROUTE_NAMED && !target->came_later))
        return true;
    if (earlier_file_created_since(fd, started_ms))
        return true;
    // The command may have run other jobs before this one.
    if (route->kind == ROUTE_RELAY)
        return target->role == ROLE_COMMAND;
    return route->writer.pid && !appends(target->root.text, route->writer) &&
           !opened_before(target->root.text, route, fd, started_ms);
}

// All that the job's processes have written, to anything, or -1.
static off_t bytes_written(const LogTarget *target) {
    off_t sum = target->role == ROLE_HOLDER && target->pid_count ? 0 : -1;
    for (int i = 0; sum >= 0 && i < target->pid_count; i++) {
        char text[256];
        file_read_short(procfs_path(target->root.text, "/proc/%d/io", target->pids[i]).text, text, sizeof text);
        const char *field = strstr(text, "wchar:");
        sum = field ? sum + strtoll(field + strlen("wchar:"), NULL, 10) : -1;
    }
    return sum;
}

// A place in the file: the end of a line, and how many lines with text there are up to it.
typedef struct {
    off_t offset;
    int64_t lines;
} LinePosition;

typedef struct {
    int64_t started_ms, written_ms;
    LinePosition at;
    LinePosition run, stamped_before; // the ends of an earlier run, by its steps and troubles, and by its stamps
    LinePosition record, trouble;     // the last of each
    bool record_dated;                // its stamp lies in the job's life
    double step;
} RunScan;

static bool in_life(const RunScan *probe, int64_t stamp_ms) {
    return stamp_ms >= probe->started_ms - SECOND_MS && stamp_ms <= probe->written_ms + WINDOW_MS * 2;
}

static void on_record(void *context, const LogRecord *record) {
    RunScan *probe = context;
    if (record->step < probe->step && probe->record.offset > probe->run.offset)
        probe->run = probe->record;
    if (record->wall_ms && record->wall_ms < probe->started_ms - SECOND_MS)
        probe->stamped_before = probe->at;
    probe->step = isnan(record->step) ? probe->step : record->step;
    probe->record = probe->at;
    probe->record_dated = in_life(probe, record->wall_ms);
}

static void on_event(void *context, const LogEvent *event) {
    RunScan *probe = context;
    bool routine = event->kind == EVENT_COMPILE || event->kind == EVENT_SAVE || event->kind == EVENT_EVAL;
    // A job goes on after a loss that is no number.
    if (!routine && event->kind != EVENT_NAN_LOSS && !in_life(probe, event->wall_ms))
        probe->trouble = probe->at;
}

static void probe_lines(RunScan *probe, int fd, off_t size) {
    JobLog *log = joblog_new(&(LogListener){on_record, on_event, probe});
    char *piece = mem_alloc(PIECE_BYTES + 1);
    joblog_hint_time(log, probe->written_ms);
    for (ssize_t got;
         (got = pread(fd, piece, (size_t)MIN(PIECE_BYTES, size - probe->at.offset), probe->at.offset)) > 0;) {
        piece[got] = '\0';
        for (size_t at = 0, length; at < (size_t)got; at += length) {
            length = MIN(strcspn(piece + at, "\r\n") + 1, (size_t)got - at);
            probe->at.offset += (off_t)length;
            probe->at.lines += length > 1;
            joblog_feed(log, 0, piece + at, length, 0);
        }
    }
    joblog_end(log, 0);
    joblog_free(log);
    free(piece);
}

off_t earlier_runs_end(const LogTarget *target, int fd, off_t size, int64_t started_ms, int64_t written_ms) {
    if (written_ms < started_ms - CLOCK_SLACK_MS)
        return size;
    off_t written = bytes_written(target),
          from = MAX(0, size - (written < 0 ? WINDOW_BYTES : MIN(written, WINDOW_BYTES)));
    RunScan probe = {.started_ms = started_ms, .written_ms = written_ms, .at = {from, 0}, .step = NAN};
    probe_lines(&probe, fd, size);
    // The last line was written since the job began, whatever its stamp says.
    int64_t lines_after = probe.at.lines - probe.record.lines;
    bool record_own =
        probe.record_dated || !lines_after || (lines_after <= FEW_LINES && written_ms - started_ms > ESTABLISHED_MS);
    // The job is alive, so it is an earlier run that died of this.
    bool trouble_own = target->role != ROLE_HOLDER && probe.trouble.lines == probe.at.lines;
    from = MAX(from, MAX(probe.run.offset, trouble_own ? 0 : probe.trouble.offset));
    return MAX(from, !record_own ? probe.record.offset : probe.record_dated ? probe.stamped_before.offset : 0);
}

static void take_step(void *step, const LogRecord *record) {
    *(double *)step = record->step;
}

// A log that has read other lines keeps back a step that is out of order, so each line gets a log of its own.
static double step_in(const char *line, size_t length) {
    double step = NAN;
    JobLog *log = joblog_new(&(LogListener){.record = take_step, .context = &step});
    joblog_feed(log, 0, line, length, 0);
    joblog_end(log, 0);
    joblog_free(log);
    return step;
}

// A run that starts again falls back too, but only a visitor's steps leap away and then back to beyond where they left.
off_t earlier_intrusion_end(const LogTarget *target, const Route *route, int fd, off_t size) {
    if (route->kind >= ROUTE_PANE || !route->writer.pid || !appends(target->root.text, route->writer))
        return 0;
    char text[VISIT_BYTES + 1];
    off_t from = MAX(size - VISIT_BYTES, 0), last_leap = 0;
    ssize_t got = pread(fd, text, (size_t)(size - from), from);
    text[MAX(got, 0)] = '\0';
    double before = NAN, rose_from = NAN, fell_from = NAN;
    bool visited = false;
    size_t length;
    for (const char *line = text + (from ? strcspn(text, "\n") : 0); line[length = strcspn(line, "\n")];
         line += length + 1) {
        // Bars of several kinds are drawn beside a job's steps.
        double step = memchr(line, '\r', length) ? NAN : step_in(line, length + 1);
        if (isnan(step))
            continue;
        if (step >= 2 * before && step > before + 1) {
            visited |= step > fell_from;
            rose_from = before;
            last_leap = from + (line - text);
        } else if (step <= before / 2) {
            visited |= step > rose_from;
            fell_from = before;
            last_leap = from + (line - text);
        }
        before = step;
    }
    return visited ? last_leap : 0;
}
