// Reads what /proc says of processes. In every function `root` is the sysroot, or "" for the real /proc.
#pragma once

#include "base/buf.h"
#include "model/figure.h"

#include <sys/types.h>

#define LOCAL_PATH_SIZE 1024
#define NO_UID ((uid_t)-1)

// A path that is returned by value, so that it can stand in an argument list.
typedef struct {
    char text[LOCAL_PATH_SIZE];
} Path;

// What /proc/PID/stat says of a process or a thread.
typedef struct {
    char name[32]; // only its first word, since a process can give itself a title that holds its arguments
    char state;
    int parent, group;
    double cpu_s, ended_children_cpu_s;
    double started_s; // since the host started. With the pid, it tells the process from any later one
    double threads, memory_mib;
} ProcessStat;

// One descriptor of a process.
typedef struct {
    int pid;
    int thread; // usually 0. Once the main thread has ended, only another thread shows the descriptors
    int fd;
} Holder;

// Whether a signal has stopped it, as Ctrl-Z does. A debugger's stop does not count: a tracer makes one at every system
// call, and SIGCONT does not end it.
static inline bool procfs_is_suspended(const ProcessStat *stat) {
    return stat->state == 'T';
}

// Whether a signal or a debugger has stopped it.
static inline bool procfs_is_stopped(const ProcessStat *stat) {
    return procfs_is_suspended(stat) || stat->state == 't';
}

// Formats a path under the sysroot.
PRINTF_LIKE(2) Path procfs_path(const char *root, const char *format, ...);
// Replaces `numbers` with the numeric names in a folder, in rising order. On failure errno says why.
bool procfs_list(const char *path, int **numbers, int *count);
// Whether the kernel's own threads are listed. They are not in a container, nor where other users' processes are
// hidden.
bool procfs_sees_kernel(const char *root);

bool procfs_stat(const char *root, int pid, ProcessStat *stat);
bool procfs_thread(const char *root, int pid, int thread, ProcessStat *stat);
// Like procfs_stat, but also false for a process that has ended and has not been waited for.
bool procfs_process(const char *root, int pid, ProcessStat *stat);
// The parent's pid, or 0 if it cannot be read.
int procfs_parent(const char *root, int pid);
// Whether the process is `ancestor` or descends from it.
bool procfs_descends(const char *root, int pid, int ancestor);
// The process's real user, or NO_UID if that cannot be read.
uid_t procfs_uid(const char *root, int pid);
// The name of the file that the process runs, without its folder, or "" if that cannot be read.
ShortText procfs_executable(const char *root, int pid);
// The length of the start of a text that could be the name of a program's file.
size_t procfs_name_length(const char *text);

// Replaces `fds` with a process's descriptors, in rising order. On failure errno says why.
bool procfs_descriptors(const char *root, int pid, int **fds, int *count);
// The O_ flags of a descriptor, or -1.
long procfs_open_flags(const char *root, int pid, int fd);
// Reads what a descriptor leads to, without opening it. On failure `out` is empty.
bool procfs_link(const char *root, Holder holder, char *out, size_t size);

// These two give words that each end in a NUL. They read the process's memory, and so can block for good.
bool procfs_command(const char *root, int pid, Buf *words);
// If a title has overwritten the process's environment, it gives that of the nearest ancestor of the same user.
bool procfs_environment(const char *root, int pid, Buf *environment);
// The value of a variable in such an environment, or NULL.
const char *procfs_variable(const Buf *environment, const char *name);

// The wall time, in seconds, of a ProcessStat's `started_s`.
Value started_on_wall(double started_s);
// The share of one core that so much CPU time is between two readings. It is NaN if `from_ms` is 0.
double percent_of_core(double cpu_s, int64_t from_ms, int64_t to_ms);
