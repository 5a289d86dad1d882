#include "writer_list.h"

#include "base/mem.h"
#include "hang_guard.h"
#include "proc_search.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Loaders by the hundred may share a job's output, so this many places are kept for strangers.
#define STRANGER_ROOM 8
#define PIPE_LINK_PREFIX "pipe:["

int64_t writer_count_bytes(const LogWriter *writer, const LogFile *file) {
    const char *root = file->target->root.text;
    if (writer->kind != WRITER_LAUNCHER)
        return proc_bytes_written(root, writer->pid);
    // A process's count takes in the children that it has waited for, and a launcher's children may be strangers. The
    // count of its main thread leaves them out.
    return proc_read_number(procfs_path(root, "/proc/%d/task/%d/io", writer->pid, writer->pid), "wchar:");
}

static Path link_of(const LogFile *file, int pid, int fd) {
    return guard_name(proc_descriptor_path(file->target->root.text, pid, fd).text);
}

bool log_file_is_open_at(const LogFile *file, int pid, int fd) {
    return file->fd >= 0 && text_equal(link_of(file, pid, fd).text, file->name);
}

static bool pipe_leads_to_file(const LogFile *file, ino_t inode) {
    bool may_be_piped = file->route->kind == ROUTE_TEE || file->fd < 0;
    if (!may_be_piped)
        return false;
    FileId id = file->route->id;
    for (int i = 0; i < file->pipes->count; i++) {
        const Pipe *pipe = &file->pipes->items[i];
        bool ends_there = file_id_same(pipe->end, id) || file_id_same(pipe->tee_copy, id);
        if (pipe->id.inode == inode && pipe->reaches_route && ends_there)
            return true;
    }
    return false;
}

// A LinkTest, whose context is the LogFile.
static bool link_leads_to_file(const void *context, const char *link) {
    const LogFile *file = context;
    if (text_starts(link, PIPE_LINK_PREFIX))
        return pipe_leads_to_file(file, strtoull(link + strlen(PIPE_LINK_PREFIX), NULL, 10));
    return text_equal(link, file->name);
}

bool writer_can_write(const LogWriter *writer, const LogFile *file) {
    return link_leads_to_file(file, link_of(file, writer->pid, writer->fd).text);
}

static bool descends_from_job(const LogTarget *target, int pid) {
    for (int i = 0; i < target->pid_count; i++)
        if (procfs_descends(target->root.text, pid, target->pids[i]))
            return true;
    return false;
}

static bool is_ancestor_of_job(const LogTarget *target, int pid) {
    for (int i = 0; i < target->pid_count; i++)
        if (procfs_descends(target->root.text, target->pids[i], pid))
            return true;
    return false;
}

static bool passes_output_on(const LogFile *file, int pid) {
    for (int i = 0; i < file->pipes->count; i++) {
        const Pipe *pipe = &file->pipes->items[i];
        for (int reader = 0; reader < pipe->reader_count; reader++)
            if (pid == pipe->readers[reader])
                return true;
    }
    return pid == file->route->writer.pid;
}

static bool has_file_open_read_only(const LogFile *file, int pid) {
    if (file->fd < 0)
        return false;
    const char *root = file->target->root.text;
    int fd = proc_find_descriptor(root, pid, file->name, S_IRUSR);
    return fd >= 0 && (procfs_open_flags(root, pid, fd) & O_ACCMODE) == O_RDONLY;
}

static LogWriterKind classify(const LogFile *file, int pid) {
    const LogTarget *target = file->target;
    bool is_of_job = descends_from_job(target, pid);
    if (!is_of_job && is_ancestor_of_job(target, pid))
        return WRITER_LAUNCHER;
    if (is_of_job || passes_output_on(file, pid))
        return proc_is_tee(target->root.text, pid) ? WRITER_TEE : WRITER_OWN;
    return has_file_open_read_only(file, pid) ? WRITER_READER : WRITER_BYSTANDER;
}

static LogWriter *find_writer(WriterList *list, int pid) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return &list->items[i];
    return NULL;
}

// Adds the process unless it is listed already, there is no room, or its bytes cannot be counted.
static void add_writer(WriterList *list, const LogFile *file, int pid, int fd) {
    if (find_writer(list, pid))
        return;
    LogWriter writer = {.kind = classify(file, pid), .pid = pid, .fd = fd};
    int room = writer.kind == WRITER_BYSTANDER ? WRITER_LIMIT : WRITER_LIMIT - STRANGER_ROOM;
    if (list->count < room && writer_count_bytes(&writer, file) >= 0)
        list->items[list->count++] = writer;
}

// Looks among a process's descriptors for one that leads to the file, and lists the process if there is one.
static void examine_process(WriterList *list, const LogFile *file, int pid) {
    LogWriter *listed = find_writer(list, pid);
    bool descriptor_is_known = listed && listed->fd >= 0;
    if (descriptor_is_known || pid == getpid())
        return;
    int fd = proc_find_descriptor_where(file->target->root.text, pid, link_leads_to_file, file, S_IWUSR);
    if (listed)
        listed->fd = fd;
    else if (fd >= 0)
        add_writer(list, file, pid, fd);
}

void writer_list_add_job(WriterList *list, const LogFile *file) {
    add_writer(list, file, file->route->writer.pid, file->route->writer.fd);
    for (int i = 0; i < file->target->pid_count; i++)
        add_writer(list, file, file->target->pids[i], -1);
}

void writer_list_add_parent(WriterList *list, const LogFile *file) {
    int parent = procfs_parent(file->target->root.text, file->target->pids[0]);
    if (parent > 1)
        add_writer(list, file, parent, -1);
}

void writer_list_add_siblings(WriterList *list, const LogFile *file) {
    for (int i = 0; i < list->count; i++) {
        const LogWriter *writer = &list->items[i];
        if (writer->kind != WRITER_LAUNCHER || writer->fd < 0)
            continue;
        int family[TARGET_PID_LIMIT] = {writer->pid};
        int family_size = 1;
        proc_add_children(file->target->root.text, family, &family_size, 0);
        for (int child = 1; child < family_size; child++)
            if (!find_writer(list, family[child]))
                examine_process(list, file, family[child]);
    }
}

void writer_list_search_new(WriterList *list, const LogFile *file) {
    int *pids = NULL;
    int count = 0;
    procfs_list(procfs_path(file->target->root.text, "/proc").text, &pids, &count);
    // Both lists are in rising order, so they are walked side by side.
    int old = 0;
    for (int i = 0; i < count; i++) {
        while (old < list->searched_count && list->searched_pids[old] < pids[i])
            old++;
        bool was_searched = old < list->searched_count && list->searched_pids[old] == pids[i];
        if (!was_searched)
            examine_process(list, file, pids[i]);
    }
    free(list->searched_pids);
    list->searched_pids = pids;
    list->searched_count = count;
}

void writer_list_search_all(WriterList *list, const LogFile *file) {
    list->searched_count = 0;
    writer_list_search_new(list, file);
}

void writer_list_recheck_strangers(WriterList *list, const LogFile *file) {
    for (int i = 0; i < list->count; i++) {
        LogWriter *writer = &list->items[i];
        if (!writer_is_stranger(writer->kind))
            continue;
        LogWriterKind kind = classify(file, writer->pid);
        if (!writer_is_stranger(kind))
            writer->kind = kind;
    }
}

static bool is_successor(WriterList *list, const LogFile *file, int pid) {
    const char *root = file->target->root.text;
    int parent_pid = procfs_parent(root, pid);
    // A monitor starts commands all the time, and those are not the next job.
    const LogWriter *parent = find_writer(list, parent_pid);
    if (parent && parent->kind == WRITER_STRANGER)
        return false;
    // An orphan may be a worker that the job started in its last seconds, so it must have begun after the job's end.
    bool is_orphan = parent_pid == 1;
    int64_t since_ms = is_orphan ? file->life->over_ms : file->life->alive_ms;
    return proc_started_ms(root, pid) >= since_ms - CLOCK_SLACK_MS;
}

void writer_list_mark_successors(WriterList *list, const LogFile *file) {
    for (int i = 0; i < list->count; i++) {
        LogWriter *writer = &list->items[i];
        if (writer->kind == WRITER_BYSTANDER && is_successor(list, file, writer->pid))
            writer->kind = WRITER_SUCCESSOR;
    }
}
