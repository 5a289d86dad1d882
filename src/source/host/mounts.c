#include "mounts.h"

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
    const char *device, *point; // within the table's text
    bool can_fill;              // It is writable, and its size is real.
    bool listed;                // It is among the results already.
} MountRow;

// The contents of /proc/PID/mountinfo.
typedef struct {
    Buf text;
    MountRow *rows;
    int count;
} MountTable;

// The table writes a space, a tab, a line end or a backslash as a backslash and three octal digits.
static void unescape(char *text) {
    enum { DIGITS = 3 };
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= DIGITS) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 1 + DIGITS;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
}

static bool is_read_only(const char *options) {
    return text_equal(options, "ro") || text_starts(options, "ro,");
}

// `description` is "TYPE SOURCE OPTIONS".
static bool file_system_can_fill(const char *description) {
    // A bucket's mount makes its size up.
    if (text_starts(description, "fuse ") || text_starts(description, "fuse."))
        return false;
    const char *last_space = strrchr(description, ' ');
    return !last_space || !is_read_only(last_space + 1);
}

// A line is "ID PARENT DEVICE ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE OPTIONS".
static void add_row(MountTable *table, char *line) {
    enum { DEVICE = 2, POINT = 4, OPTIONS, FIELD_COUNT };
    char *dash = strstr(line, " - ");
    if (!dash)
        return;
    *dash = '\0';
    char *fields[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++) {
        fields[i] = strsep(&line, " ");
        if (!fields[i])
            return;
    }
    unescape(fields[POINT]);
    bool can_fill = !is_read_only(fields[OPTIONS]) && file_system_can_fill(dash + strlen(" - "));
    *APPEND(table->rows, table->count) =
        (MountRow){.device = fields[DEVICE], .point = fields[POINT], .can_fill = can_fill};
}

static MountTable read_table(const char *root, int pid) {
    MountTable table = {0};
    Path path = pid ? procfs_path(root, "/proc/%d/mountinfo", pid) : procfs_path(root, "/proc/self/mountinfo");
    file_read(path.text, TABLE_LIMIT_BYTES, &table.text);
    char *rest = buf_string(&table.text);
    while (rest)
        add_row(&table, strsep(&rest, "\n"));
    return table;
}

static bool is_under(const char *path, const char *folder) {
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

// It is false for sockets, pipes, devices and the kernel's own files.
static bool takes_room(const char *path) {
    if (*path != '/' || text_starts(path, "/memfd:"))
        return false;
    if (is_under(path, "/dev"))
        return is_under(path, "/dev/shm");
    return !is_under(path, "/proc") && !is_under(path, "/sys");
}

// The mount with the longest point that the path is under. Of two at one point, the later covers the earlier.
static MountRow *row_of(const MountTable *table, const char *path) {
    MountRow *best = NULL;
    for (int i = 0; i < table->count; i++) {
        MountRow *row = &table->rows[i];
        if (is_under(path, row->point) && (!best || strlen(row->point) >= strlen(best->point)))
            best = row;
    }
    return best;
}

// The path's mount, if that can fill up and has not been listed yet. Otherwise it returns NULL.
static MountRow *row_to_list(const MountTable *table, const char *path) {
    MountRow *row = takes_room(path) ? row_of(table, path) : NULL;
    if (!row || !row->can_fill || row->listed)
        return NULL;
    return strlen(row->point) < MOUNT_POINT_SIZE ? row : NULL;
}

// `row` may be NULL.
static void list_row(MountRow *row, Mount **mounts, int *count) {
    if (!row)
        return;
    Mount *mount = APPEND(*mounts, *count);
    TEXT_SET(mount->device, row->device);
    // The point is used as a path, so it must not be made printable.
    memcpy(mount->point, row->point, strlen(row->point) + 1);
    row->listed = true;
}

static bool is_open_for_writing(const char *root, int pid, int fd) {
    long flags = procfs_open_flags(root, pid, fd);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

// Returns how many descriptors the process has.
static int list_rows_of_process(const MountTable *table, const char *root, int pid, Mount **mounts, int *count) {
    char path[LOCAL_PATH_SIZE] = "";
    if (readlink(procfs_path(root, "/proc/%d/cwd", pid).text, path, sizeof path - 1) > 0)
        list_row(row_to_list(table, path), mounts, count);
    int *fds = NULL, fd_count = 0;
    procfs_descriptors(root, pid, &fds, &fd_count);
    for (int i = 0; i < MIN(fd_count, DESCRIPTOR_LIMIT); i++) {
        if (!procfs_link(root, (Holder){.pid = pid, .fd = fds[i]}, path, sizeof path))
            continue;
        MountRow *row = row_to_list(table, path);
        if (row && is_open_for_writing(root, pid, fds[i]))
            list_row(row, mounts, count);
    }
    free(fds);
    return fd_count;
}

int mounts_written(const char *root, int pid, Mount **mounts, int *count) {
    MountTable table = read_table(root, pid);
    *count = 0;
    int descriptors = 0;
    if (!pid)
        list_row(row_to_list(&table, "/tmp"), mounts, count);
    else if (table.count)
        descriptors = list_rows_of_process(&table, root, pid, mounts, count);
    buf_free(&table.text);
    free(table.rows);
    return descriptors;
}
