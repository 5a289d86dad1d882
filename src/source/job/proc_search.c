#include "proc_search.h"

#include "base/file.h"
#include "base/mem.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// This holds searches to half a percent of a core.
#define REST_MS_PER_CPU_US 0.2

int64_t proc_started_ms(const char *root, int pid) {
    ProcessStat stat;
    if (!procfs_process(root, pid, &stat))
        return 0;
    int64_t booted_ms = clock_wall_ms() - clock_steady_ms();
    return booted_ms + llround(stat.started_s * 1000);
}

bool proc_is_tee(const char *root, int pid) {
    ProcessStat stat;
    return procfs_stat(root, pid, &stat) && text_equal(stat.name, "tee");
}

Path proc_descriptor_path(const char *root, int pid, int fd) {
    return procfs_path(root, "/proc/%d/fd/%d", pid, fd);
}

int64_t proc_read_number(Path path, const char *label) {
    char text[256];
    if (!file_read_short(path.text, text, sizeof text))
        return -1;
    const char *field = strstr(text, label);
    return field ? strtoll(field + strlen(label), NULL, 10) : -1;
}

int64_t proc_bytes_written(const char *root, int pid) {
    return proc_read_number(procfs_path(root, "/proc/%d/io", pid), "wchar:");
}

static void add_children_of(const char *root, int parent, int pids[TARGET_PID_LIMIT], int *count) {
    char text[256];
    file_read_short(procfs_path(root, "/proc/%d/task/%d/children", parent, parent).text, text, sizeof text);
    char *rest = text;
    while (*count < TARGET_PID_LIMIT) {
        long child = strtol(rest, &rest, 10);
        if (child <= 0)
            return;
        pids[(*count)++] = (int)child;
    }
}

void proc_add_children(const char *root, int pids[TARGET_PID_LIMIT], int *count, int from) {
    int parent_count = *count;
    for (int i = from; i < parent_count; i++)
        add_children_of(root, pids[i], pids, count);
}

// Only the link is read, because a stat of what it leads to could wait for any mount on the machine.
static bool descriptor_fits(int folder, const char *name, LinkTest *fits, const void *context, mode_t access) {
    char link[LOCAL_PATH_SIZE];
    ssize_t length = readlinkat(folder, name, link, sizeof link - 1);
    if (length <= 0)
        return false;
    link[length] = '\0';
    if (!fits(context, link))
        return false;
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode & access;
}

int proc_find_descriptor_where(const char *root, int pid, LinkTest *fits, const void *context, mode_t access) {
    DIR *folder = opendir(procfs_path(root, "/proc/%d/fd", pid).text);
    if (!folder)
        return -1;
    int found = -1;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (*entry->d_name != '.' && descriptor_fits(dirfd(folder), entry->d_name, fits, context, access)) {
            found = (int)strtol(entry->d_name, NULL, 10);
            break;
        }
    }
    closedir(folder);
    return found;
}

static bool is_same_link(const void *wanted, const char *link) {
    return text_equal(link, wanted);
}

int proc_find_descriptor(const char *root, int pid, const char *link, mode_t access) {
    return proc_find_descriptor_where(root, pid, is_same_link, link, access);
}

// Passes each other process's descriptor with this link to `take`, until it accepts one. The pids nearest to `near`
// come first, since the processes of one pipeline begin one after another.
static bool search_host(const char *root, int near, const char *link, mode_t access, HolderCallback *take,
                        void *context) {
    int *pids = NULL;
    int count = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &count);
    int above = 0;
    while (above < count && pids[above] < near)
        above++;
    int below = above - 1;
    bool taken = false;
    for (int tried = 0; tried < count && !taken; tried++) {
        bool above_is_nearer = below < 0 || (above < count && pids[above] - near <= near - pids[below]);
        int pid = above_is_nearer ? pids[above++] : pids[below--];
        if (pid == near || pid == getpid())
            continue;
        int fd = proc_find_descriptor(root, pid, link, access);
        taken = fd >= 0 && take(context, (Holder){.pid = pid, .fd = fd});
    }
    free(pids);
    return taken;
}

static bool take_first(void *first, Holder holder) {
    *(Holder *)first = holder;
    return true;
}

Holder proc_find_writer(const char *root, const char *link) {
    Holder writer = {0};
    search_host(root, 0, link, S_IWUSR, take_first, &writer);
    return writer;
}

// Finds the descriptor of each known reader. Returns false if one of them has let go of the pipe.
static bool find_known_readers(const char *root, const char *link, const Pipe *known, int fds[PIPE_READER_LIMIT]) {
    for (int i = 0; i < known->reader_count; i++) {
        fds[i] = proc_find_descriptor(root, known->readers[i], link, S_IRUSR);
        if (fds[i] < 0)
            return false;
    }
    return true;
}

// A pipe gets a new reader only from an old one, which then lets go of it, as a shell does. So there is no new reader
// while all the old ones remain.
bool proc_search_readers(const char *root, int writer_pid, const char *link, const Pipe *known, HolderCallback *take,
                         void *context) {
    int fds[PIPE_READER_LIMIT] = {0};
    if (!known || !find_known_readers(root, link, known, fds))
        return search_host(root, writer_pid, link, S_IRUSR, take, context);
    for (int i = 0; i < known->reader_count; i++)
        if (take(context, (Holder){.pid = known->readers[i], .fd = fds[i]}))
            return true;
    return false;
}

int64_t proc_search_rest_ms(int64_t began_cpu_us) {
    return llround((double)(clock_thread_cpu_us() - began_cpu_us) * REST_MS_PER_CPU_US);
}
