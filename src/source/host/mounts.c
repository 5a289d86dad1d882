// Which file systems a process writes to. Links and tables under /proc tell that, and none of them waits on a mount.
#include "resources.h"

#include "base/file.h"
#include "base/mem.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TABLE_LIMIT_BYTES (4 << 20)
#define DESCRIPTOR_LIMIT 4096

typedef struct {
    const char *device, *point;
    bool passed_over; // it cannot fill up, or it has been listed
} MountRow;

typedef struct {
    Buf text;
    MountRow *rows;
    int count;
} MountTable;

// A space, a tab, a line end or a backslash stands as three octal digits.
static void unescape(char *text) {
    char *to = text;
    for (const char *at = text; *at; to++) {
        bool escaped = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        *to = (char)(escaped ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
        at += escaped ? 4 : 1;
    }
    *to = '\0';
}

static bool is_read_only(const char *options) {
    return text_equal(options, "ro") || text_starts(options, "ro,");
}

// ID PARENT DEVICE ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE OPTIONS
static void add_row(MountTable *table, char *line) {
    enum { DEVICE = 2, POINT = 4, OPTIONS, FIELD_COUNT };
    char *fields[FIELD_COUNT], *tail = strstr(line, " - ");
    if (!tail)
        return;
    *tail = '\0';
    tail += strlen(" - ");
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return;
    unescape(fields[POINT]);
    // A bucket's mount makes its size up.
    bool bucket = text_starts(tail, "fuse ") || text_starts(tail, "fuse.");
    const char *last = strrchr(tail, ' ');
    *APPEND(table->rows, table->count) = (MountRow){
        fields[DEVICE], fields[POINT], bucket || is_read_only(fields[OPTIONS]) || (last && is_read_only(last + 1))};
}

static bool is_under(const char *path, const char *folder) {
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

// The mount of a path, unless that is passed over. Of two at one point, the later covers the earlier.
static MountRow *row_of(const MountTable *table, const char *path) {
    if (*path != '/' || text_starts(path, "/memfd:") || is_under(path, "/proc") || is_under(path, "/sys") ||
        (is_under(path, "/dev") && !is_under(path, "/dev/shm")))
        return NULL;
    MountRow *best = NULL;
    for (int i = 0; i < table->count; i++)
        if (is_under(path, table->rows[i].point) && (!best || strlen(table->rows[i].point) >= strlen(best->point)))
            best = &table->rows[i];
    return best && !best->passed_over && strlen(best->point) < sizeof((Mount *)0)->point ? best : NULL;
}

static void list(MountRow *row, Mount **mounts, int *count) {
    if (!row)
        return;
    Mount *mount = APPEND(*mounts, *count);
    TEXT_SET(mount->device, row->device);
    memcpy(mount->point, row->point, strlen(row->point) + 1);
    row->passed_over = true;
}

static bool is_written(const char *root, int pid, int fd) {
    long flags = procfs_open_flags(root, pid, fd);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

static int list_of_process(const MountTable *table, const char *root, int pid, Mount **mounts, int *count) {
    char path[LOCAL_PATH_SIZE] = "";
    if (readlink(procfs_path(root, "/proc/%d/cwd", pid).text, path, sizeof path - 1) > 0)
        list(row_of(table, path), mounts, count);
    int *fds = NULL, fd_count = 0;
    procfs_descriptors(root, pid, &fds, &fd_count);
    for (int i = 0; i < MIN(fd_count, DESCRIPTOR_LIMIT); i++) {
        MountRow *row = procfs_link(root, (Holder){pid, 0, fds[i]}, path, sizeof path) ? row_of(table, path) : NULL;
        if (row && is_written(root, pid, fds[i]))
            list(row, mounts, count);
    }
    free(fds);
    return fd_count;
}

int mounts_written(const char *root, int pid, Mount **mounts, int *count) {
    MountTable table = {0};
    Path path = pid ? procfs_path(root, "/proc/%d/mountinfo", pid) : procfs_path(root, "/proc/self/mountinfo");
    *count = 0;
    file_read(path.text, TABLE_LIMIT_BYTES, &table.text);
    for (char *rest = table.text.length ? table.text.data : NULL; rest;)
        add_row(&table, strsep(&rest, "\n"));
    int descriptors = pid && table.count ? list_of_process(&table, root, pid, mounts, count) : 0;
    if (!pid)
        list(row_of(&table, "/tmp"), mounts, count);
    buf_free(&table.text);
    free(table.rows);
    return descriptors;
}
