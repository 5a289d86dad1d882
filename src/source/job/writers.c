// To look at every descriptor on the host is dear, so that is done once, and again only when the file has been opened
// or has grown by more than the job wrote.
#include "writers.h"

#include "base/file.h"
#include "base/mem.h"
#include "hang_guard.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

// Milliseconds of rest for each microsecond that a search took.
#define COST_REST 0.2
#define PIPE_BYTES 65536
// A launcher may have a command such as `date` put a line into a new log in the very moment that the job begins.
#define HEADING_BYTES 80
#define STRANGER_ROOM 8
// Start times come from a clock that ticks about every 10 ms.
#define CLOCK_SLACK_MS 20

// The number after a label in a file under /proc, or -1.
static int64_t read_field(Path path, const char *label) {
    char text[256];
    const char *field = file_read_short(path.text, text, sizeof text) ? strstr(text, label) : NULL;
    return field ? strtoll(field + strlen(label), NULL, 10) : -1;
}

// A process's count takes in the children that it has waited for, and a launcher's may be strangers. A thread's does
// not.
static int64_t bytes_of(const char *root, const LogWriter *writer) {
    if (writer->kind == WRITER_LAUNCHER)
        return read_field(procfs_path(root, "/proc/%d/task/%d/io", writer->pid, writer->pid), "wchar:");
    return read_field(procfs_path(root, "/proc/%d/io", writer->pid), "wchar:");
}

static int64_t position_of(const char *root, int pid, int fd) {
    return read_field(procfs_path(root, "/proc/%d/fdinfo/%d", pid, fd), "pos:");
}

static Path name_of(const char *root, int pid, int fd) {
    return guard_name(procfs_path(root, "/proc/%d/fd/%d", pid, fd).text);
}

static bool is_file(const LogFile *written, const char *name) {
    return written->fd >= 0 && text_equal(name, written->name);
}

static bool leads_there(const LogFile *written, const char *name) {
    if (!text_starts(name, "pipe:["))
        return text_equal(name, written->name);
    bool piped = written->route->kind == ROUTE_TEE || written->fd < 0;
    ino_t inode = strtoull(name + strlen("pipe:["), NULL, 10);
    for (int i = 0; piped && i < written->pipes->count; i++) {
        const Pipe *pipe = &written->pipes->items[i];
        bool ends_there =
            file_id_same(pipe->end, written->route->id) || file_id_same(pipe->tee_copy, written->route->id);
        if (pipe->id.inode == inode && pipe->reaches && ends_there)
            return true;
    }
    return false;
}

static bool is_way_there(const void *written, const char *name) {
    return leads_there(written, name);
}

static bool passes_output_on(const LogFile *written, int pid) {
    for (const Pipe *pipe = written->pipes->items; pipe < written->pipes->items + written->pipes->count; pipe++)
        for (int i = 0; i < pipe->reader_count; i++)
            if (pid == pipe->readers[i])
                return true;
    return pid == written->route->writer.pid;
}

static LogWriterKind kind_of(const LogFile *written, int pid) {
    const LogTarget *target = written->target;
    const char *root = target->root.text;
    bool own = false, launcher = false;
    for (int i = 0; i < target->pid_count; i++) {
        own = own || procfs_descends(root, pid, target->pids[i]);
        launcher = launcher || procfs_descends(root, target->pids[i], pid);
    }
    if (launcher && !own)
        return WRITER_LAUNCHER;
    ProcessStat stat;
    if (own || passes_output_on(written, pid))
        return procfs_stat(root, pid, &stat) && text_equal(stat.name, "tee") ? WRITER_TEE : WRITER_OWN;
    int reading = written->fd < 0 ? -1 : proc_find_descriptor(root, pid, written->name, S_IRUSR);
    bool reads = reading >= 0 && (procfs_open_flags(root, pid, reading) & O_ACCMODE) == O_RDONLY;
    return reads ? WRITER_READER : WRITER_BYSTANDER;
}

static LogWriter *find(LogWriters *writers, int pid) {
    for (int i = 0; i < writers->count; i++)
        if (writers->items[i].pid == pid)
            return &writers->items[i];
    return NULL;
}

// Loaders by the hundred share a job's output, and must leave room for a stranger.
static void add(LogWriters *writers, const LogFile *written, int pid, int fd) {
    LogWriterKind kind = kind_of(written, pid);
    int room = kind == WRITER_BYSTANDER ? WRITER_LIMIT : WRITER_LIMIT - STRANGER_ROOM;
    LogWriter writer = {.kind = kind, .pid = pid, .fd = fd};
    if (writers->count < room && bytes_of(written->target->root.text, &writer) >= 0)
        writers->items[writers->count++] = writer;
}

static void consider(LogWriters *writers, const LogFile *written, int pid) {
    LogWriter *known = find(writers, pid);
    if (pid == getpid() || (known && known->fd >= 0))
        return;
    int fd = proc_find_descriptor_where(written->target->root.text, pid, is_way_there, written, S_IWUSR);
    if (known)
        known->fd = fd;
    else if (fd >= 0)
        add(writers, written, pid, fd);
}

// With `all` false it looks only at the processes that have begun since the last search, which costs little.
static void search(LogWriters *writers, const LogFile *written, bool all) {
    int *pids = NULL, count = 0, known = 0;
    procfs_list(procfs_path(written->target->root.text, "/proc").text, &pids, &count);
    for (int i = 0; i < count; i++) {
        while (known < writers->searched_count && writers->searched[known] < pids[i])
            known++;
        bool is_new = known == writers->searched_count || writers->searched[known] != pids[i];
        if (all || is_new)
            consider(writers, written, pids[i]);
    }
    free(writers->searched);
    writers->searched = pids;
    writers->searched_count = count;
}

static void search_all(LogWriters *writers, const LogFile *written) {
    int64_t began_us = clock_thread_cpu_us();
    search(writers, written, true);
    writers->search_wanted = false;
    writers->search_ms = clock_steady_ms() + llround((double)(clock_thread_cpu_us() - began_us) * COST_REST);
}

// A launcher's other children inherit its output, and so never open the file.
static void consider_siblings(LogWriters *writers, const LogFile *written) {
    const char *root = written->target->root.text;
    for (int i = 0; i < writers->count; i++) {
        if (writers->items[i].kind != WRITER_LAUNCHER || writers->items[i].fd < 0)
            continue;
        int family[TARGET_PID_LIMIT] = {writers->items[i].pid}, size = 1;
        proc_add_children(root, family, &size, 0);
        for (int child = 1; child < size; child++)
            if (!find(writers, family[child]))
                consider(writers, written, family[child]);
    }
}

static void add_job(LogWriters *writers, const LogFile *written) {
    const LogTarget *target = written->target;
    Holder writer = written->route->writer;
    if (!find(writers, writer.pid))
        add(writers, written, writer.pid, writer.fd);
    for (int i = 0; i < target->pid_count; i++)
        if (!find(writers, target->pids[i]))
            add(writers, written, target->pids[i], -1);
}

// A rank that was started by hand is known as part of the job only once it holds its chips.
static void welcome_latecomers(LogWriters *writers, const LogFile *written) {
    for (LogWriter *writer = writers->items; writer < writers->items + writers->count; writer++) {
        LogWriterKind kind = writer->kind >= WRITER_BYSTANDER ? kind_of(written, writer->pid) : writer->kind;
        if (kind < WRITER_BYSTANDER)
            writer->kind = kind;
    }
}

static bool is_successor(LogWriters *writers, const LogFile *written, int pid) {
    const char *root = written->target->root.text;
    int parent_pid = procfs_parent(root, pid);
    // A monitor starts commands all the time.
    const LogWriter *parent = find(writers, parent_pid);
    if (parent && parent->kind == WRITER_STRANGER)
        return false;
    // An orphan may be a worker that the job started in its last seconds.
    int64_t since_ms = parent_pid == 1 ? written->life->over_ms : written->life->alive_ms;
    return proc_started_ms(root, pid) >= since_ms - CLOCK_SLACK_MS;
}

static void mark_successors(LogWriters *writers, const LogFile *written) {
    for (LogWriter *writer = writers->items; writer < writers->items + writers->count; writer++)
        if (writer->kind == WRITER_BYSTANDER && is_successor(writers, written, writer->pid))
            writer->kind = WRITER_SUCCESSOR;
}

int64_t writers_count_successors(LogWriters *writers, const LogFile *written) {
    if (!writers->begun)
        return 0;
    search(writers, written, false);
    mark_successors(writers, written);
    int64_t bytes = 0;
    for (const LogWriter *writer = writers->items; writer < writers->items + writers->count; writer++) {
        int64_t count = writer->kind == WRITER_SUCCESSOR ? bytes_of(written->target->root.text, writer) : 0;
        if (count < 0)
            return -1;
        bytes += count;
    }
    return bytes;
}

static void begin(LogWriters *writers, const LogFile *written) {
    *writers = (LogWriters){.begun = true, .search_wanted = true, .notify_fd = -1};
    add_job(writers, written);
    // A launcher may append a line without keeping the file open.
    int parent = procfs_parent(written->target->root.text, *written->target->pids);
    if (parent > 1 && !find(writers, parent))
        add(writers, written, parent, -1);
    if (written->fd < 0 || written->route->kind == ROUTE_OTHER_LOG)
        return;
    writers->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(writers->notify_fd, text_short("/proc/self/fd/%d", written->fd).text, IN_OPEN | IN_CLOSE);
}

static bool has_bystander(const LogWriters *writers) {
    for (int i = 0; i < writers->count; i++)
        if (writers->items[i].kind == WRITER_BYSTANDER)
            return true;
    return false;
}

// Returns whether the file has been opened at all. The kernel merges equal events, so a reader that comes and goes can
// hide a writer that stays.
static bool hear_openings(LogWriters *writers) {
    // A watch on a file gives events without names, so all have one size.
    struct inotify_event events[64];
    int still_open = 0;
    bool opened = false;
    for (ssize_t got; writers->notify_fd >= 0 && (got = read(writers->notify_fd, events, sizeof events)) > 0;) {
        for (size_t i = 0; i < (size_t)got / sizeof *events; i++) {
            if (events[i].mask & (IN_OPEN | IN_Q_OVERFLOW)) {
                opened = true;
                still_open++;
            }
            if (events[i].mask & IN_CLOSE_WRITE)
                writers->closed |= opened || has_bystander(writers);
            if (events[i].mask & IN_CLOSE)
                still_open = MAX(still_open - 1, 0);
        }
    }
    writers->search_wanted |= still_open > 0;
    return opened;
}

// What the job's side has written since the last verdict, to anything.
typedef struct {
    int64_t bytes;
    int64_t foreign_bytes; // the same for the strangers that are known
    bool complete;         // no process has gone and taken its count along
} OwnBytes;

static OwnBytes tally_own(const LogWriters *writers, const char *root, int64_t counts[WRITER_LIMIT]) {
    OwnBytes tally = {.complete = true};
    bool counted = false;
    for (int i = 0; i < writers->count; i++) {
        const LogWriter *writer = &writers->items[i];
        counts[i] = bytes_of(root, writer);
        if (writer->kind == WRITER_STRANGER)
            tally.foreign_bytes += MAX(counts[i] - writer->written, 0);
        if (writer->kind != WRITER_OWN && writer->kind != WRITER_LAUNCHER)
            continue;
        tally.complete &= counts[i] >= 0;
        tally.bytes += MAX(counts[i] - writer->written, 0);
        counted |= writer->kind == WRITER_OWN && counts[i] > 0;
    }
    // Some kernels keep no such counts.
    tally.complete &= counted;
    return tally;
}

static bool can_write(const LogFile *written, const LogWriter *writer) {
    return leads_there(written, name_of(written->target->root.text, writer->pid, writer->fd).text);
}

static bool has_written(const LogFile *written, const LogWriter *writer, int64_t count) {
    const char *root = written->target->root.text;
    if (!count)
        return false;
    return !is_file(written, name_of(root, writer->pid, writer->fd).text) ||
           position_of(root, writer->pid, writer->fd) != 0;
}

// Keeps the counts, forgets those that have left, and gives what is known of strangers.
static WritersVerdict settle(LogWriters *writers, const LogFile *written, const int64_t counts[WRITER_LIMIT]) {
    WritersVerdict verdict = {.written_by = WRITTEN_BY_JOB};
    bool uncounted = false;
    for (int i = writers->count - 1; i >= 0; i--) {
        LogWriter *writer = &writers->items[i];
        if (writer->kind == WRITER_SUCCESSOR)
            continue;
        bool foreign = writer->kind >= WRITER_BYSTANDER;
        bool left = counts[i] < 0 || (foreign && !can_write(written, writer));
        if (writer->kind == WRITER_BYSTANDER && !left && has_written(written, writer, counts[i]))
            writer->kind = WRITER_STRANGER;
        if (writer->kind == WRITER_STRANGER) {
            verdict.written_by = MAX(verdict.written_by, left ? WRITTEN_BY_VISITOR : WRITTEN_BY_STRANGER);
            verdict.foreign_bytes += counts[i] - writer->written;
            uncounted |= left;
        }
        writer->written = counts[i];
        if (left)
            REMOVE(writers->items, writers->count, i);
    }
    if (uncounted)
        verdict.foreign_bytes = -1;
    return verdict;
}

// The part of the file's growth that the job has to account for.
static off_t growth(const LogWriters *writers, const LogFile *written, bool first) {
    if (written->fd < 0)
        return 0;
    if (first)
        return earlier_file_created_since(written->fd, written->started_ms) ? written->size - HEADING_BYTES : 0;
    return written->size - writers->size;
}

WritersVerdict writers_judge(LogWriters *writers, const LogFile *written, bool urgent) {
    const char *root = written->target->root.text;
    bool first = !writers->begun;
    if (first)
        begin(writers, written);
    add_job(writers, written);
    welcome_latecomers(writers, written);
    if (hear_openings(writers) && !writers->search_wanted)
        search(writers, written, false);
    consider_siblings(writers, written);
    int64_t counts[WRITER_LIMIT] = {0};
    off_t grown = growth(writers, written, first);
    OwnBytes own = tally_own(writers, root, counts);
    writers->search_wanted |= own.complete && grown > own.bytes + own.foreign_bytes + writers->credit;
    if (writers->search_wanted) {
        if (!urgent && clock_steady_ms() < writers->search_ms)
            return (WritersVerdict){.written_by = WRITTEN_BY_UNKNOWN};
        search_all(writers, written);
        own = tally_own(writers, root, counts);
    }
    if (written->life->over)
        mark_successors(writers, written);
    WritersVerdict verdict = settle(writers, written, counts);
    verdict.own_bytes = own.complete ? own.bytes : -1;
    // A job writes to other things too, so counts that differ prove nothing unless someone has come and gone.
    int64_t counted = own.bytes + MAX(verdict.foreign_bytes, 0);
    bool unexplained = grown > counted + writers->credit || (writers->closed && grown != counted);
    if (own.complete && unexplained) {
        verdict.written_by = MAX(verdict.written_by, WRITTEN_BY_VISITOR);
        verdict.foreign_bytes = -1;
    }
    writers->credit = CLAMP(writers->credit + own.bytes - MAX(grown, 0), 0, MIN(own.bytes, PIPE_BYTES));
    writers->size = written->size;
    writers->closed = false;
    return verdict;
}

// The furthest position of a process's descriptors on the file, or -1.
static off_t reach_of(const LogFile *written, int pid) {
    const char *root = written->target->root.text;
    int *fds = NULL, count = 0;
    off_t reach = -1;
    procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; i < count; i++) {
        bool is_readers_own = pid == getpid() && fds[i] > STDERR_FILENO;
        if (is_readers_own || !is_file(written, name_of(root, pid, fds[i]).text))
            continue;
        off_t position = position_of(root, pid, fds[i]);
        reach = MAX(reach, position);
    }
    free(fds);
    return reach;
}

off_t writers_reach(const LogWriters *writers, const LogFile *written) {
    off_t reach = -1;
    for (const LogWriter *writer = writers->items; writer < writers->items + writers->count; writer++) {
        off_t own = writer->kind < WRITER_READER ? reach_of(written, writer->pid) : -1;
        reach = MAX(reach, own);
    }
    return reach < 0 ? written->size : MIN(reach, written->size);
}

void writers_close(LogWriters *writers) {
    if (writers->begun && writers->notify_fd >= 0)
        close(writers->notify_fd);
    free(writers->searched);
}
