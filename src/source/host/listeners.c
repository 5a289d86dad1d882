// What any user can learn of other users' jobs: who listens on a port, and who has libtpu's lock.
#include "holdings.h"

#include "base/mem.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TCP_LISTEN 0x0a
#define SOCKET_LINK "socket:["

// Returns whether the line had so many.
static bool split(char *line, char **fields, int count) {
    char *rest = NULL;
    for (int i = 0; i < count; i++)
        fields[i] = strtok_r(i ? NULL : line, " ", &rest);
    return fields[count - 1] != NULL;
}

static void insert(Listeners *listeners, Listener listener) {
    Listener *slot = APPEND(listeners->items, listeners->count);
    for (; slot > listeners->items && slot[-1].port > listener.port; slot--)
        *slot = slot[-1];
    *slot = listener;
}

static void read_table(Listeners *listeners, const char *path, bool listeners_first, const int *ports, int port_count) {
    enum { LOCAL_ADDRESS = 1, STATE = 3, UID = 7, INODE = 9 };
    FILE *table = fopen(path, "re");
    char line[512], *fields[INODE + 1];
    while (table && fgets(line, sizeof line, table)) {
        const char *colon = split(line, fields, COUNT_OF(fields)) ? strchr(fields[LOCAL_ADDRESS], ':') : NULL;
        if (!colon)
            continue;
        bool listens = strtol(fields[STATE], NULL, 16) == TCP_LISTEN;
        if (!listens && listeners_first)
            break;
        if (!listens)
            continue;
        long port = strtol(colon + 1, NULL, 16);
        int wanted = 0;
        while (wanted < port_count && ports[wanted] != port)
            wanted++;
        if (wanted < port_count && port)
            insert(listeners, (Listener){.port = (int)port,
                                         .uid = (uid_t)strtoul(fields[UID], NULL, 10),
                                         .inode = strtoull(fields[INODE], NULL, 10)});
    }
    if (table)
        fclose(table);
}

static void read_tables(Listeners *listeners, const char *root, const int *ports, int port_count) {
    listeners->count = 0;
    // Linux lists the listeners first, which spares reading a busy host's thousands of connections. gVisor mixes the
    // two, and has no sockstat.
    bool is_linux = access(procfs_path(root, "/proc/net/sockstat").text, F_OK) == 0;
    read_table(listeners, procfs_path(root, "/proc/net/tcp6").text, is_linux, ports, port_count);
    read_table(listeners, procfs_path(root, "/proc/net/tcp").text, is_linux, ports, port_count);
}

static bool all_found(const Listeners *listeners) {
    for (int i = 0; i < listeners->count; i++)
        if (!listeners->items[i].holder && !listeners->items[i].in_view)
            return false;
    return true;
}

// Marks the listeners among a process's descriptors. Returns false if those cannot be read.
static bool claim(Listeners *listeners, const char *root, int pid, int holder) {
    int *fds = NULL, count = 0;
    bool readable = all_found(listeners) || procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; readable && i < count; i++) {
        char target[64];
        readable = procfs_link(root, (Holder){pid, 0, fds[i]}, target, sizeof target) || errno != EACCES;
        uint64_t inode = text_starts(target, SOCKET_LINK) ? strtoull(target + strlen(SOCKET_LINK), NULL, 10) : 0;
        for (Listener *listener = listeners->items; inode && listener < listeners->items + listeners->count; listener++)
            if (listener->inode == inode && !listener->holder) {
                listener->holder = holder;
                listener->in_view = true;
            }
    }
    free(fds);
    return readable;
}

void listeners_read(Listeners *listeners, Holdings *holdings, const int *ports, int port_count) {
    const char *root = holdings->root;
    read_tables(listeners, root, ports, port_count);
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        holding->sockets_hidden = !claim(listeners, root, holding->process.pid, holding->serial);
    }
    for (int i = 0; i < holdings->count; i++) {
        const Holding *holding = &holdings->items[i];
        const Lineage *lineage = &holding->lineage, *before = i ? &holding[-1].lineage : &(Lineage){0};
        if (lineage->root.pid != holding->process.pid && lineage->root.pid != before->root.pid)
            claim(listeners, root, lineage->root.pid, holding->serial);
        if (lineage->parent != before->parent)
            claim(listeners, root, lineage->parent, 0);
    }
}

bool listeners_all_among(const char *root, const int *pids, int count, int port, bool *hidden) {
    Listeners listeners = {0};
    read_tables(&listeners, root, &port, 1);
    for (int i = 0; i < count; i++)
        *hidden |= !claim(&listeners, root, pids[i], 1);
    bool theirs = listeners.count > 0 && all_found(&listeners);
    free(listeners.items);
    return theirs;
}

bool listeners_shared_by(const char *root, int pid, int port) {
    Listeners listeners = {0};
    read_tables(&listeners, root, &port, 1);
    claim(&listeners, root, pid, 1);
    int own = 0;
    for (int i = 0; i < listeners.count; i++)
        own += listeners.items[i].holder != 0;
    bool shared = own && own < listeners.count;
    free(listeners.items);
    return shared;
}

// The file is only looked at: opening it, or taking its lock, could lock a job out.
int libtpu_lock_pid(const char *root) {
    enum { PID = 4, FILE_ID };
    struct stat status;
    if (stat(procfs_path(root, "/tmp/libtpu_lockfile").text, &status) != 0)
        return 0;
    ShortText id = text_short("%02x:%02x:%ju", major(status.st_dev), minor(status.st_dev), (uintmax_t)status.st_ino);
    FILE *locks = fopen(procfs_path(root, "/proc/locks").text, "re");
    char line[256], *fields[FILE_ID + 1];
    long pid = 0;
    // One that only waits for the lock has a field more, and so never matches.
    while (locks && pid <= 0 && fgets(line, sizeof line, locks))
        if (split(line, fields, COUNT_OF(fields)) && text_equal(fields[FILE_ID], id.text))
            pid = strtol(fields[PID], NULL, 10);
    if (locks)
        fclose(locks);
    return (int)CLAMP(pid, 0, INT32_MAX);
}
