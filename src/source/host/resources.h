// What can end a night's run: the limits of the jobs' cgroups, the host's memory, and room on the disks.
#pragma once

#include "base/background_call.h"
#include "local.h"

#define DISK_LIMIT 16

// The holders of devices, each once.
typedef struct {
    int *pids, count;
} PidList;

// cgroup.c

// The cgroup with the tightest limit on a process. Its folder is empty where there is none.
typedef struct {
    Path folder;
    double amount; // MiB, or CPUs
    bool v1;
} CgroupLimit;

typedef struct {
    CgroupLimit memory, cpu;
    Path kills_file;
} Cgroup;

// Pid 0 is tputop. A limit from `host_mib` or `host_cpus` up is none. False where the process shows no cgroup.
bool cgroup_find(Cgroup *cgroup, const char *root, int pid, double host_mib, double host_cpus);
bool cgroup_contains(const CgroupLimit *memory, const char *root, int pid);
// These give NaN where they cannot be read. Page cache is not use.
double cgroup_used_mib(const CgroupLimit *memory);
double cgroup_cpu_s(const CgroupLimit *cpu);
// Of the processes that were killed for want of memory, in a cgroup's file or in /proc/vmstat.
double cgroup_kills(const char *path);

// census.c

typedef struct {
    int pid;
    double started_s, memory_mib;
} ProcessMemory;

typedef struct {
    ProcessMemory *processes; // by pid
    int count;
    Value free;       // when it was taken, in MiB
    int64_t taken_ms; // on the steady clock
} MemoryByProcess;

// Names a memory reserve's grower. It reads every process, so only when less is free than at the last census.
void memory_by_process_tick(MemoryByProcess *by_process, Capacity *capacity, const char *root,
                            const CgroupLimit *within);

// mounts.c

typedef struct {
    char device[24]; // major:minor
    char point[LOCAL_PATH_SIZE / 2];
} Mount;

// Lists the file systems that a process writes to, or for pid 0 that of /tmp, without touching them.
// Returns how many descriptors that took reading.
int mounts_written(const char *root, int pid, Mount **mounts, int *count);

// disks.c

typedef struct {
    Mount mount;
    Capacity capacity;
    bool holds_tmp;
    BackgroundCall *call;
    int64_t asked_ms, read_ms; // on the steady clock
} Disk;

typedef struct {
    Disk *items;
    int count, turn;
    int64_t search_ms;
} Disks;

void disks_tick(Disks *disks, const char *root, PidList holders, bool holders_changed);
// Whether a first reading was asked for so lately that a first snapshot may as well wait for it.
bool disks_imminent(const Disks *disks);
void disks_fill(Disks *disks, Host *host);
void disks_free(Disks *disks);

// resources.c

// The holders that share a cgroup.
typedef struct {
    Cgroup cgroup;
    int job;      // the id of theirs, or 0 where that is not known or they have several
    double kills; // or NaN
    Capacity capacity;
    MemoryByProcess by_process;
} HolderGroup;

typedef struct {
    PidList holders;
    int *group_of_holder; // one more than its place, or 0
    bool in_container;
    HolderGroup *groups;
    int group_count;
    Event *events;
    int event_count;
    Capacity memory;
    MemoryByProcess by_process;
    Disks disks;
    double host_kills, used_mib, cpu_s;
    Value cpu_pct;
    int64_t find_ms, read_ms, memory_ms, cpu_ms; // on the steady clock
} Resources;

// Cheap until a holder changes or a reading is due.
void resources_tick(Resources *resources, const char *root, const Chips *chips, const LoadReader *load,
                    bool in_container);
// The host's signals and its devices' jobs must be set.
void resources_fill(Resources *resources, Host *host);
void resources_free(Resources *resources);
