// Watches what can run out and end a night's run: the host's memory, the limits of the jobs' cgroups, and room on the
// disks.
#pragma once

#include "chips.h"
#include "disks.h"
#include "load.h"
#include "memory_by_process.h"

// The holders of devices that share their cgroups' limits.
typedef struct {
    Cgroup cgroup;
    int job;           // the id of their job, or 0 where that is not known or they have several
    double kills;      // for want of memory, at the last reading, or NaN
    Capacity capacity; // of the limit on memory, if there is one
    MemoryByProcess by_process;
} HolderGroup;

// Zeroed memory is one that has read nothing. Its times are on the steady clock.
typedef struct {
    PidList holders;
    bool in_container;
    HolderGroup *groups;
    int group_count;
    int *group_of_holder;   // for each holder, the place of its group, or -1
    int64_t next_find_ms;   // when the groups and their limits are found again
    int64_t next_groups_ms; // when their memory is read again
    double used_mib;        // under the limit that all the groups share, if they do

    Event *events; // the kills that no sample has had yet
    int event_count;
    double host_kills;

    Capacity memory; // the host's
    MemoryByProcess by_process;
    int64_t memory_ms; // the time of the load reading that it comes from

    Value cpu_pct; // of the limit that all the groups share, if they do
    double cpu_s;
    int64_t cpu_ms;

    Disks disks;
} Resources;

// It is cheap until a holder changes or a reading is due.
void resources_tick(Resources *resources, const char *root, const Chips *chips, const LoadReader *load,
                    bool in_container);
// Adds the capacities and the kills to a host whose signals and processes are set. A limit that all jobs share replaces
// the host's own figures.
void resources_fill(Resources *resources, Host *host);
void resources_free(Resources *resources);
