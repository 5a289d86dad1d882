// The processes around a job.
#include "route.h"

#include "base/file.h"
#include "base/mem.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int64_t proc_started_ms(const char *root, int pid) {
    ProcessStat stat;
    if (!procfs_process(root, pid, &stat))
        return 0;
    return clock_wall_ms() - clock_steady_ms() + llround(stat.started_s * 1000);
}

void proc_add_children(const char *root, int pids[TARGET_PID_LIMIT], int *count, int from) {
    for (int i = from, end = *count; i < end; i++) {
        char text[256], *at = text;
        file_read_short(procfs_path(root, "/proc/%d/task/%d/children", pids[i], pids[i]).text, text, sizeof text);
        for (long child; *count < TARGET_PID_LIMIT && (child = strtol(at, &at, 10)) > 0;)
            pids[(*count)++] = (int)child;
    }
}

// Only links are read: to stat what they lead to could wait for any mount on the machine.
int proc_find_descriptor_where(const char *root, int pid, bool (*fits)(const void *context, const char *link),
                               const void *context, mode_t access) {
    DIR *folder = opendir(procfs_path(root, "/proc/%d/fd", pid).text);
    int found = -1;
    for (const struct dirent *entry; folder && found < 0 && (entry = readdir(folder));) {
        char link[LOCAL_PATH_SIZE];
        struct stat status;
        ssize_t length = *entry->d_name == '.' ? 0 : readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1);
        link[MAX(length, 0)] = '\0';
        if (length > 0 && fits(context, link) &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode & access)
            found = (int)strtol(entry->d_name, NULL, 10);
    }
    if (folder)
        closedir(folder);
    return found;
}

static bool is_target(const void *target, const char *link) {
    return text_equal(link, target);
}

int proc_find_descriptor(const char *root, int pid, const char *target, mode_t access) {
    return proc_find_descriptor_where(root, pid, is_target, target, access);
}

bool proc_search_all(const char *root, int near, const char *target, mode_t access,
                     bool (*take)(void *context, Holder holder), void *context) {
    int *pids = NULL, count = 0, above = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &count);
    while (above < count && pids[above] < near)
        above++;
    bool taken = false;
    for (int below = above - 1; !taken && (below >= 0 || above < count);) {
        bool up = below < 0 || (above < count && pids[above] - near <= near - pids[below]);
        int pid = pids[up ? above++ : below--];
        int fd = pid == near || pid == getpid() ? -1 : proc_find_descriptor(root, pid, target, access);
        taken = fd >= 0 && take(context, (Holder){pid, 0, fd});
    }
    free(pids);
    return taken;
}

static bool take_first(void *first, Holder holder) {
    *(Holder *)first = holder;
    return true;
}

Holder proc_find_writer(const char *root, const char *target) {
    Holder writer = {0};
    proc_search_all(root, 0, target, S_IWUSR, take_first, &writer);
    return writer;
}

// A pipe gets a new reader only from an old one, which then lets go, as a shell does.
bool proc_search_readers(const char *root, int writer, const char *target, const Pipe *known,
                         bool (*take)(void *context, Holder holder), void *context) {
    int fds[PIPE_READER_LIMIT] = {0};
    for (int i = 0; known && i < known->reader_count; i++)
        if ((fds[i] = proc_find_descriptor(root, known->readers[i], target, S_IRUSR)) < 0)
            known = NULL;
    if (!known)
        return proc_search_all(root, writer, target, S_IRUSR, take, context);
    for (int i = 0; i < known->reader_count; i++)
        if (take(context, (Holder){known->readers[i], 0, fds[i]}))
            return true;
    return false;
}
