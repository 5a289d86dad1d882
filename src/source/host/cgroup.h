// Reads the limits of a process's cgroups and what is used of them, for v1 and v2 at their usual place in
// /sys/fs/cgroup.
#pragma once

#include "procfs.h"

// The tightest limit of one kind on a process.
typedef struct {
    Path folder;   // of the cgroup that sets it, or empty where there is no limit
    double amount; // in MiB, or in CPUs
    bool v1;
} CgroupLimit;

typedef struct {
    CgroupLimit memory, cpu;
    Path kills_file; // for cgroup_kills, or empty
} Cgroup;

static inline bool cgroup_limit_is_set(const CgroupLimit *limit) {
    return *limit->folder.text != '\0';
}

// Pid 0 stands for tputop. A limit of `host_mib` or `host_cpus` or more counts as none.
// Returns false if the process shows no cgroup.
bool cgroup_find(Cgroup *cgroup, const char *root, int pid, double host_mib, double host_cpus);
// Whether the process is in the cgroup that sets this limit, or in one below it.
bool cgroup_contains(const CgroupLimit *memory, const char *root, int pid);

// The next three give NaN where they cannot be read.

// The memory in use under the limit. The page cache does not count, as the kernel gives it up.
double cgroup_used_mib(const CgroupLimit *memory);
// The CPU time that has been used under the limit so far.
double cgroup_cpu_s(const CgroupLimit *cpu);
// How many processes have been killed for want of memory, by a cgroup's `kills_file` or by /proc/vmstat.
double cgroup_kills(const char *path);
