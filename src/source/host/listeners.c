#include "listeners.h"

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

// Splits a line at its spaces, in place. Returns whether it had so many fields.
static bool split_fields(char *line, char **fields, int count) {
    char *rest = NULL;
    fields[0] = strtok_r(line, " ", &rest);
    for (int i = 1; i < count; i++)
        fields[i] = strtok_r(NULL, " ", &rest);
    return fields[count - 1] != NULL;
}

static void insert_by_port(Listeners *listeners, Listener listener) {
    int place = listeners->count;
    RESIZE(listeners->items, listeners->count, place + 1);
    for (; place > 0 && listeners->items[place - 1].port > listener.port; place--)
        listeners->items[place] = listeners->items[place - 1];
    listeners->items[place] = listener;
}

static bool is_among(long port, const int *ports, int count) {
    for (int i = 0; i < count; i++)
        if (ports[i] == port)
            return true;
    return false;
}

// Adds the listeners on these ports from /proc/net/tcp or tcp6.
static void read_table(Listeners *listeners, const char *path, bool listeners_first, const int *ports, int port_count) {
    enum { LOCAL_ADDRESS = 1, STATE = 3, UID = 7, INODE = 9 };
    FILE *table = fopen(path, "re");
    if (!table)
        return;
    char line[512];
    while (fgets(line, sizeof line, table)) {
        char *fields[INODE + 1];
        const char *colon = split_fields(line, fields, COUNT_OF(fields)) ? strchr(fields[LOCAL_ADDRESS], ':') : NULL;
        if (!colon)
            continue;
        bool listens = strtol(fields[STATE], NULL, 16) == TCP_LISTEN;
        if (!listens && listeners_first)
            break;
        long port = strtol(colon + 1, NULL, 16);
        if (listens && port && is_among(port, ports, port_count))
            insert_by_port(listeners, (Listener){.port = (int)port,
                                                 .uid = (uid_t)strtoul(fields[UID], NULL, 10),
                                                 .inode = strtoull(fields[INODE], NULL, 10)});
    }
    fclose(table);
}

void listeners_read(Listeners *listeners, const char *root, const int *ports, int port_count) {
    listeners->count = 0;
    // Linux lists the listeners first, which spares reading a busy host's thousands of connections. gVisor mixes the
    // two, and has no sockstat.
    bool is_linux = access(procfs_path(root, "/proc/net/sockstat").text, F_OK) == 0;
    read_table(listeners, procfs_path(root, "/proc/net/tcp6").text, is_linux, ports, port_count);
    read_table(listeners, procfs_path(root, "/proc/net/tcp").text, is_linux, ports, port_count);
}

const Listener *listeners_find(const Listeners *listeners, int port) {
    for (int i = 0; i < listeners->count; i++)
        if (listeners->items[i].port == port)
            return &listeners->items[i];
    return NULL;
}

static int count_in_view(const Listeners *listeners) {
    int count = 0;
    for (int i = 0; i < listeners->count; i++)
        if (listeners->items[i].in_view)
            count++;
    return count;
}

// `link` is what one of the holder's descriptors leads to, such as "socket:[4711]".
static void claim_socket(Listeners *listeners, const char *link, int holder) {
    uint64_t inode = text_starts(link, SOCKET_LINK) ? strtoull(link + strlen(SOCKET_LINK), NULL, 10) : 0;
    if (!inode)
        return;
    for (int i = 0; i < listeners->count; i++) {
        Listener *listener = &listeners->items[i];
        if (listener->inode == inode && !listener->holder) {
            listener->holder = holder;
            listener->in_view = true;
        }
    }
}

bool listeners_claim(Listeners *listeners, const char *root, int pid, int holder) {
    if (count_in_view(listeners) == listeners->count)
        return true;
    int *fds = NULL, count = 0;
    bool readable = procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; readable && i < count; i++) {
        char link[64];
        if (procfs_link(root, (Holder){.pid = pid, .fd = fds[i]}, link, sizeof link))
            claim_socket(listeners, link, holder);
        else if (errno == EACCES)
            readable = false;
    }
    free(fds);
    return readable;
}

bool listeners_all_among(const char *root, const int *pids, int count, int port, bool *hidden) {
    Listeners listeners = {0};
    listeners_read(&listeners, root, &port, 1);
    for (int i = 0; i < count; i++)
        if (!listeners_claim(&listeners, root, pids[i], 0))
            *hidden = true;
    bool all_theirs = listeners.count > 0 && count_in_view(&listeners) == listeners.count;
    free(listeners.items);
    return all_theirs;
}

bool listeners_shared_by(const char *root, int pid, int port) {
    Listeners listeners = {0};
    listeners_read(&listeners, root, &port, 1);
    listeners_claim(&listeners, root, pid, 0);
    int own = count_in_view(&listeners);
    free(listeners.items);
    return own > 0 && own < listeners.count;
}

// The file is only looked at: opening it, or taking its lock, could lock a job out.
int libtpu_lock_pid(const char *root) {
    enum { PID = 4, FILE_ID };
    struct stat status;
    if (stat(procfs_path(root, "/tmp/libtpu_lockfile").text, &status) != 0)
        return 0;
    FILE *locks = fopen(procfs_path(root, "/proc/locks").text, "re");
    if (!locks)
        return 0;
    ShortText id = text_short("%02x:%02x:%ju", major(status.st_dev), minor(status.st_dev), (uintmax_t)status.st_ino);
    char line[256];
    long pid = 0;
    while (pid <= 0 && fgets(line, sizeof line, locks)) {
        // The line of a process that only waits for the lock has one field more, and so never matches.
        char *fields[FILE_ID + 1];
        if (split_fields(line, fields, COUNT_OF(fields)) && text_equal(fields[FILE_ID], id.text))
            pid = strtol(fields[PID], NULL, 10);
    }
    fclose(locks);
    return (int)CLAMP(pid, 0, INT32_MAX);
}
