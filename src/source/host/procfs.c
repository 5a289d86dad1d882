#include "procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEPTH_LIMIT 64
#define COMMAND_LIMIT_BYTES (64 << 10)
#define ENVIRONMENT_LIMIT_BYTES (1 << 20)

// These are the fields of a stat file, as proc(5) numbers them.
enum {
    STAT_STATE = 3,
    STAT_PARENT,
    STAT_GROUP,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24
};

Path procfs_path(const char *root, const char *format, ...) {
    Path path;
    size_t used = MIN(strlen(root), sizeof path.text / 2);
    memcpy(path.text, root, used);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + used, sizeof path.text - used, format, arguments);
    va_end(arguments);
    return path;
}

static bool is_name_character(unsigned char c) {
    bool is_beyond_ascii = c >= 0x80;
    return isalnum(c) || is_beyond_ascii || (c && strchr("._+-", c));
}

size_t procfs_name_length(const char *text) {
    size_t length = 0;
    while (is_name_character((unsigned char)text[length]))
        length++;
    return length;
}

// A process can give itself a title such as "train --token X" or "ray::Task", of which only the first word is its name.
static void cut_title(char *name) {
    size_t length = procfs_name_length(name);
    if (length && name[length] && strchr(" :=", name[length]))
        name[length] = '\0';
}

// The file is "PID (NAME) STATE NUMBER NUMBER ...", in which the name may hold brackets and spaces of its own.
static bool read_stat(const char *path, ProcessStat *stat) {
    char text[1024];
    if (!file_read_short(path, text, sizeof text))
        return false;
    char *name = strchr(text, '(');
    char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") S "))
        return false;
    *name_end = '\0';
    char *state = name_end + strlen(") ");
    char *at = state + 1;
    double fields[STAT_RESIDENT + 1] = {0};
    for (int i = STAT_PARENT; i <= STAT_RESIDENT; i++)
        fields[i] = (double)strtoll(at, &at, 10);

    double ticks_a_second = (double)sysconf(_SC_CLK_TCK);
    stat->state = *state;
    TEXT_SET(stat->name, name + 1);
    cut_title(stat->name);
    stat->parent = (int)CLAMP(fields[STAT_PARENT], 0, INT32_MAX);
    stat->group = (int)CLAMP(fields[STAT_GROUP], 0, INT32_MAX);
    stat->cpu_s = (fields[STAT_USER] + fields[STAT_SYSTEM]) / ticks_a_second;
    stat->ended_children_cpu_s = (fields[STAT_CHILDREN_USER] + fields[STAT_CHILDREN_SYSTEM]) / ticks_a_second;
    stat->started_s = fields[STAT_STARTED] / ticks_a_second;
    stat->threads = fields[STAT_THREADS];
    stat->memory_mib = round(fields[STAT_RESIDENT] * (double)sysconf(_SC_PAGESIZE) / MIB);
    return true;
}

bool procfs_stat(const char *root, int pid, ProcessStat *stat) {
    return read_stat(procfs_path(root, "/proc/%d/stat", pid).text, stat);
}

bool procfs_thread(const char *root, int pid, int thread, ProcessStat *stat) {
    return read_stat(procfs_path(root, "/proc/%d/task/%d/stat", pid, thread).text, stat);
}

bool procfs_process(const char *root, int pid, ProcessStat *stat) {
    // A process whose main thread alone has ended looks like a zombie too, but has other threads.
    return procfs_stat(root, pid, stat) && (stat->state != 'Z' || stat->threads > 1);
}

int procfs_parent(const char *root, int pid) {
    ProcessStat stat;
    return procfs_stat(root, pid, &stat) ? stat.parent : 0;
}

bool procfs_descends(const char *root, int pid, int ancestor) {
    for (int depth = 0; pid > 1 && pid != ancestor && depth < DEPTH_LIMIT; depth++)
        pid = procfs_parent(root, pid);
    return pid && pid == ancestor;
}

uid_t procfs_uid(const char *root, int pid) {
    static const char label[] = "\nUid:";
    char status[1024];
    if (!file_read_short(procfs_path(root, "/proc/%d/status", pid).text, status, sizeof status))
        return NO_UID;
    const char *line = strstr(status, label);
    return line ? (uid_t)strtoul(line + strlen(label), NULL, 10) : NO_UID;
}

ShortText procfs_executable(const char *root, int pid) {
    static const char deleted[] = " (deleted)";
    char path[LOCAL_PATH_SIZE] = "";
    if (readlink(procfs_path(root, "/proc/%d/exe", pid).text, path, sizeof path - 1) <= 0)
        return (ShortText){""};
    // The kernel marks a file that has gone, as it has once the program's package is upgraded.
    if (text_ends(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    return text_short("%s", basename(path));
}

bool procfs_sees_kernel(const char *root) {
    char name[32];
    return file_read_short(procfs_path(root, "/proc/2/comm").text, name, sizeof name) &&
           text_equal(text_trim(name), "kthreadd");
}

static int by_number(const void *left, const void *right) {
    int a = *(const int *)left, b = *(const int *)right;
    if (a == b)
        return 0;
    return a < b ? -1 : 1;
}

bool procfs_list(const char *path, int **numbers, int *count) {
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool sorted = true;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        int64_t number;
        if (!text_to_integer(entry->d_name, &number) || number < 0 || number > INT32_MAX)
            continue;
        if (*count > 0 && (*numbers)[*count - 1] >= number)
            sorted = false;
        *APPEND(*numbers, *count) = (int)number;
    }
    closedir(folder);
    if (!sorted)
        qsort(*numbers, (size_t)*count, sizeof **numbers, by_number);
    return true;
}

bool procfs_descriptors(const char *root, int pid, int **fds, int *count) {
    return procfs_list(procfs_path(root, "/proc/%d/fd", pid).text, fds, count);
}

long procfs_open_flags(const char *root, int pid, int fd) {
    char text[256];
    file_read_short(procfs_path(root, "/proc/%d/fdinfo/%d", pid, fd).text, text, sizeof text);
    const char *flags = strstr(text, "flags:");
    return flags ? strtol(flags + strlen("flags:"), NULL, 8) : -1;
}

bool procfs_link(const char *root, Holder holder, char *out, size_t size) {
    Path path = holder.thread ? procfs_path(root, "/proc/%d/task/%d/fd/%d", holder.pid, holder.thread, holder.fd)
                              : procfs_path(root, "/proc/%d/fd/%d", holder.pid, holder.fd);
    ssize_t length = readlink(path.text, out, size - 1);
    out[MAX(length, 0)] = '\0';
    return length >= 0;
}

bool procfs_command(const char *root, int pid, Buf *words) {
    return file_read(procfs_path(root, "/proc/%d/cmdline", pid).text, COMMAND_LIMIT_BYTES, words);
}

// setproctitle writes its title over the arguments and the environment, and fills what is left with NULs.
static bool is_blanked(const Buf *environment) {
    return environment->length < 2 || environment->data[environment->length - 2] == '\0';
}

bool procfs_environment(const char *root, int pid, Buf *environment) {
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        buf_truncate(environment, 0);
        if (!file_read(procfs_path(root, "/proc/%d/environ", pid).text, ENVIRONMENT_LIMIT_BYTES, environment))
            return false;
        if (!is_blanked(environment))
            break;
        int parent = procfs_parent(root, pid);
        if (!parent || procfs_uid(root, parent) != procfs_uid(root, pid))
            break;
        pid = parent;
    }
    return true;
}

const char *procfs_variable(const Buf *environment, const char *name) {
    size_t length = strlen(name);
    for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1) {
        const char *entry = environment->data + at;
        if (text_starts(entry, name) && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

Value started_on_wall(double started_s) {
    double host_started_wall_s = (double)(clock_wall_ms() - clock_steady_ms()) / SECOND_MS;
    return value_of(round(host_started_wall_s + started_s));
}

double percent_of_core(double cpu_s, int64_t from_ms, int64_t to_ms) {
    bool is_measured = from_ms && to_ms > from_ms && cpu_s >= 0;
    return is_measured ? round(100 * SECOND_MS * cpu_s / (double)(to_ms - from_ms)) : NAN;
}
