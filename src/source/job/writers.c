#include "writers.h"

#include "base/mem.h"
#include "earlier.h"
#include "proc_search.h"

#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define PIPE_BYTES 65536
// A launcher may have a command such as `date` put a line into a new log in the very moment that the job begins.
#define HEADING_BYTES 80

// The listed writers' counts of bytes, taken at one moment.
typedef struct {
    int64_t totals[WRITER_LIMIT]; // for each writer of the list, or -1 if it has gone
    int64_t own;                  // that the job's side has written since the last verdict, to anything
    int64_t foreign;              // the same for the known strangers
    bool own_is_complete;         // no process of the job has gone and taken its count along
} ByteCounts;

static void begin(LogWriters *writers, const LogFile *file) {
    *writers = (LogWriters){.begun = true, .search_wanted = true, .notify_fd = -1};
    writer_list_add_job(&writers->list, file);
    writer_list_add_parent(&writers->list, file);
    if (file->fd < 0 || file->route->kind == ROUTE_OTHER_LOG)
        return;
    writers->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify_add_watch(writers->notify_fd, text_short("/proc/self/fd/%d", file->fd).text, IN_OPEN | IN_CLOSE);
}

static bool has_bystander(const WriterList *list) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].kind == WRITER_BYSTANDER)
            return true;
    return false;
}

typedef struct {
    bool any;
    int still_open;
} FileOpenings;

static void note_file_event(LogWriters *writers, uint32_t mask, FileOpenings *openings) {
    if (mask & (IN_OPEN | IN_Q_OVERFLOW)) {
        openings->any = true;
        openings->still_open++;
    }
    if (mask & IN_CLOSE_WRITE && (openings->any || has_bystander(&writers->list)))
        writers->closed_by_other = true;
    if (mask & IN_CLOSE && openings->still_open > 0)
        openings->still_open--;
}

// Takes in what inotify has reported since the last call.
static FileOpenings read_openings(LogWriters *writers) {
    FileOpenings openings = {0};
    if (writers->notify_fd < 0)
        return openings;
    while (true) {
        // A watch on a file gives events without names, so all have one size.
        struct inotify_event events[64];
        ssize_t got = read(writers->notify_fd, events, sizeof events);
        if (got <= 0)
            return openings;
        for (size_t i = 0; i < (size_t)got / sizeof *events; i++)
            note_file_event(writers, events[i].mask, &openings);
    }
}

// Brings the list up to date in all the ways that cost little.
static void refresh_list(LogWriters *writers, const LogFile *file) {
    writer_list_add_job(&writers->list, file);
    writer_list_recheck_strangers(&writers->list, file);
    FileOpenings openings = read_openings(writers);
    if (openings.still_open > 0)
        writers->search_wanted = true;
    // The kernel merges equal events, so a reader that comes and goes can hide a new writer that stays.
    if (openings.any && !writers->search_wanted)
        writer_list_search_new(&writers->list, file);
    writer_list_add_siblings(&writers->list, file);
}

static void search_host(LogWriters *writers, const LogFile *file) {
    int64_t began_us = clock_thread_cpu_us();
    writer_list_search_all(&writers->list, file);
    writers->search_wanted = false;
    writers->next_search_ms = clock_steady_ms() + proc_search_rest_ms(began_us);
}

static ByteCounts count_bytes(const WriterList *list, const LogFile *file) {
    ByteCounts counts = {0};
    bool any_has_gone = false;
    bool kernel_counts = false; // some kernels keep no such counts
    for (int i = 0; i < list->count; i++) {
        const LogWriter *writer = &list->items[i];
        int64_t total = writer_count_bytes(writer, file);
        int64_t since_verdict = MAX(total - writer->bytes, 0);
        counts.totals[i] = total;
        if (writer->kind == WRITER_STRANGER)
            counts.foreign += since_verdict;
        if (writer->kind == WRITER_OWN || writer->kind == WRITER_LAUNCHER) {
            counts.own += since_verdict;
            any_has_gone |= total < 0;
        }
        if (writer->kind == WRITER_OWN && total > 0)
            kernel_counts = true;
    }
    counts.own_is_complete = kernel_counts && !any_has_gone;
    return counts;
}

// The position of a process's descriptor in its file, or -1.
static off_t descriptor_position(const LogFile *file, int pid, int fd) {
    return proc_read_number(procfs_path(file->target->root.text, "/proc/%d/fdinfo/%d", pid, fd), "pos:");
}

// What it wrote may have gone elsewhere. Only a descriptor on the file itself can show that, by its position.
static bool may_have_written(const LogWriter *writer, const LogFile *file, int64_t total_bytes) {
    if (!total_bytes)
        return false;
    if (!log_file_is_open_at(file, writer->pid, writer->fd))
        return true;
    return descriptor_position(file, writer->pid, writer->fd) != 0;
}

static bool has_left(const LogWriter *writer, const LogFile *file, int64_t total_bytes) {
    if (total_bytes < 0)
        return true;
    return writer_is_stranger(writer->kind) && !writer_can_write(writer, file);
}

// Stores each writer's count, and forgets those that have left. Returns the verdict that the known strangers give.
static WritersVerdict store_counts(WriterList *list, const LogFile *file, const ByteCounts *counts) {
    WritersVerdict verdict = {.written_by = WRITTEN_BY_JOB};
    bool stranger_has_left = false;
    for (int i = list->count - 1; i >= 0; i--) {
        LogWriter *writer = &list->items[i];
        if (writer->kind == WRITER_SUCCESSOR)
            continue;
        int64_t total = counts->totals[i];
        bool left = has_left(writer, file, total);
        if (writer->kind == WRITER_BYSTANDER && !left && may_have_written(writer, file, total))
            writer->kind = WRITER_STRANGER;
        if (writer->kind == WRITER_STRANGER) {
            WrittenBy written_by = left ? WRITTEN_BY_VISITOR : WRITTEN_BY_STRANGER;
            verdict.written_by = MAX(verdict.written_by, written_by);
            verdict.foreign_bytes += total - writer->bytes;
            stranger_has_left |= left;
        }
        writer->bytes = total;
        if (left)
            REMOVE(list->items, list->count, i);
    }
    if (stranger_has_left)
        verdict.foreign_bytes = -1;
    return verdict;
}

// The part of the file's growth that the writers' counts have to explain.
static off_t growth_to_explain(const LogWriters *writers, const LogFile *file, bool is_first_verdict) {
    if (file->fd < 0)
        return 0;
    if (!is_first_verdict)
        return file->size - writers->size;
    return earlier_file_created_since(file->fd, file->started_ms) ? file->size - HEADING_BYTES : 0;
}

// A job writes to other things too, so a count above the growth proves nothing unless someone has come and gone.
static bool is_unexplained(const LogWriters *writers, off_t growth, int64_t counted) {
    if (growth > counted + writers->in_flight)
        return true;
    return writers->closed_by_other && growth != counted;
}

WritersVerdict writers_judge(LogWriters *writers, const LogFile *file, bool urgent) {
    bool is_first_verdict = !writers->begun;
    if (is_first_verdict)
        begin(writers, file);
    refresh_list(writers, file);

    off_t growth = growth_to_explain(writers, file, is_first_verdict);
    ByteCounts counts = count_bytes(&writers->list, file);
    if (counts.own_is_complete && growth > counts.own + counts.foreign + writers->in_flight)
        writers->search_wanted = true;
    if (writers->search_wanted) {
        if (!urgent && clock_steady_ms() < writers->next_search_ms)
            return (WritersVerdict){.written_by = WRITTEN_BY_UNKNOWN};
        search_host(writers, file);
        counts = count_bytes(&writers->list, file);
    }
    if (file->life->over)
        writer_list_mark_successors(&writers->list, file);

    WritersVerdict verdict = store_counts(&writers->list, file, &counts);
    verdict.own_bytes = counts.own_is_complete ? counts.own : -1;
    int64_t counted = counts.own + MAX(verdict.foreign_bytes, 0);
    if (counts.own_is_complete && is_unexplained(writers, growth, counted)) {
        verdict.written_by = MAX(verdict.written_by, WRITTEN_BY_VISITOR);
        verdict.foreign_bytes = -1;
    }

    int64_t not_arrived = writers->in_flight + counts.own - MAX(growth, 0);
    writers->in_flight = CLAMP(not_arrived, 0, MIN(counts.own, PIPE_BYTES));
    writers->size = file->size;
    writers->closed_by_other = false;
    return verdict;
}

int64_t writers_count_successors(LogWriters *writers, const LogFile *file) {
    if (!writers->begun)
        return 0;
    WriterList *list = &writers->list;
    writer_list_search_new(list, file);
    writer_list_mark_successors(list, file);
    int64_t sum = 0;
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].kind != WRITER_SUCCESSOR)
            continue;
        int64_t bytes = writer_count_bytes(&list->items[i], file);
        if (bytes < 0)
            return -1;
        sum += bytes;
    }
    return sum;
}

// The furthest position of a process's descriptors on the file, or -1.
static off_t furthest_position(const LogFile *file, int pid) {
    int *fds = NULL;
    int count = 0;
    procfs_descriptors(file->target->root.text, pid, &fds, &count);
    off_t furthest = -1;
    for (int i = 0; i < count; i++) {
        bool is_tputop_reading = pid == getpid() && fds[i] > STDERR_FILENO;
        if (is_tputop_reading || !log_file_is_open_at(file, pid, fds[i]))
            continue;
        off_t position = descriptor_position(file, pid, fds[i]);
        furthest = MAX(furthest, position);
    }
    free(fds);
    return furthest;
}

off_t writers_own_end(const LogWriters *writers, const LogFile *file) {
    off_t end = -1;
    for (int i = 0; i < writers->list.count; i++) {
        const LogWriter *writer = &writers->list.items[i];
        if (writer->kind == WRITER_READER || writer_is_stranger(writer->kind))
            continue;
        off_t position = furthest_position(file, writer->pid);
        end = MAX(end, position);
    }
    return end < 0 ? file->size : MIN(end, file->size);
}

void writers_close(LogWriters *writers) {
    if (writers->begun && writers->notify_fd >= 0)
        close(writers->notify_fd);
    free(writers->list.searched_pids);
}
