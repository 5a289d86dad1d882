// What this machine's /sys and /proc show: chips, their owners and the host's load.
// A device node is never opened, as that can lock a job out.
#pragma once

#include "../shared/polling.h"
#include "base/buf.h"

#include <sys/types.h>

#define LOCAL_PATH_SIZE 1024
// Once a window. It is a little less, so that a tick that comes early is not missed.
#define LOCAL_READ_MS (WINDOW_MS - SECOND_MS / 2)
#define NO_UID ((uid_t)-1)

typedef struct {
    char text[LOCAL_PATH_SIZE];
} Path;

// procfs.c

// A path under the sysroot.
PRINTF_LIKE(2) Path procfs_path(const char *root, const char *format, ...);

// How much of a text's start could be the name of a program's file.
size_t procfs_name_length(const char *text);

typedef struct {
    char name[32]; // only its first word, since a process can give itself a title that holds its arguments
    char state;
    int parent, group;
    double cpu_s, ended_children_cpu_s, started_s, threads, memory_mib;
} ProcessStat;

bool procfs_stat(const char *root, int pid, ProcessStat *stat);
bool procfs_thread(const char *root, int pid, int thread, ProcessStat *stat);
// Like procfs_stat, but false also for a process that has ended and has not been waited for.
bool procfs_process(const char *root, int pid, ProcessStat *stat);
// 0 where it cannot be read.
int procfs_parent(const char *root, int pid);
// True of the ancestor itself too.
bool procfs_descends(const char *root, int pid, int ancestor);
// NO_UID where it cannot be read.
uid_t procfs_uid(const char *root, int pid);
// False in a container, and where other users' processes are hidden.
bool procfs_sees_kernel(const char *root);
// Replaces `numbers` with the numeric names in a folder, in rising order. On failure errno says why.
bool procfs_list(const char *path, int **numbers, int *count);
// The same of a process's descriptors.
bool procfs_descriptors(const char *root, int pid, int **fds, int *count);
// The O_ flags of one of them, or -1.
long procfs_open_flags(const char *root, int pid, int fd);
// A process's descriptor. Where its main thread has ended, only another thread shows it.
typedef struct {
    int pid, thread, fd;
} Holder;
// What the descriptor leads to.
bool procfs_link(const char *root, Holder holder, char *out, size_t size);
// These two give words that end in NULs. They read the process's memory, and so can block for good.
bool procfs_command(const char *root, int pid, Buf *words);
// Where a title has blanked the process's own, this is that of its nearest ancestor of the same user that has one.
bool procfs_environment(const char *root, int pid, Buf *environment);
// The value of a variable in an environment, or NULL.
const char *procfs_variable(const Buf *environment, const char *name);

// chips.c

typedef struct {
    const Generation *generation;
    Device *devices; // without figures
    int device_count;
    bool past_limit; // there are more than these
} Chips;

void chips_find(Chips *chips, const char *root);
// Fails where some were left out.
bool chips_check_limit(const Chips *chips, Error *error);

// owners.c

typedef struct {
    const char *root;
    Chips *chips;
    Holder *holders; // a device each; zeroed where sysfs named the owner
    OwnerScan scan;
    int changes, openings;
    bool nodes_watched, in_container;
    int64_t checked_ms; // the last whole search began, on the steady clock
    int64_t verify_ms, search_ms, soonest_ms;
    int notify_fd;
    bool search_wanted, hidden_owner; // the driver says that a device is owned, and not by whom

    // A search that is under way.
    int *pids, pid_count;
    bool searching, denied;
    int64_t began_ms, cost_us;
} Owners;

void owners_init(Owners *owners, const char *root, Chips *chips);
// Checks the known owners, and starts a search when one is due. `urgent` is for when a job may have come or gone.
void owners_tick(Owners *owners, bool urgent);
// Searches for a few milliseconds. Returns whether there is more to do.
bool owners_step(Owners *owners);
bool owners_all_known(const Owners *owners);
// Whether, besides, the kernel tells when one lets go, and has told nothing since the last tick.
bool owners_all_watched(const Owners *owners);
// Whether no search is under way or wanted.
bool owners_settled(const Owners *owners);
void owners_free(Owners *owners);

// load.c

typedef struct {
    Value signals[SIGNAL_COUNT];
    double busy, waiting, total, traffic_bytes[4], oom_kills;
    int64_t cpu_ms, io_ms; // on the steady clock
    int reads;
} LoadReader;

// Traffic is read more often while a hook waits on it.
void load_tick(LoadReader *load, const char *root, unsigned details);

// bustle.c
typedef struct {
    Value cpu_pct; // of one core
    double total_s;
    int64_t read_ms; // on the steady clock
} HostCpu;
// Reads every process, so only while a hook waits on it.
void host_cpu_tick(HostCpu *host_cpu, const char *root, unsigned details);
