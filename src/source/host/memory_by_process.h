// Finds which process takes the memory that a host or a cgroup is losing, by comparing two readings of every process.
#pragma once

#include "cgroup.h"
#include "model/capacity.h"

typedef struct {
    int pid;
    double started_s, memory_mib;
} ProcessMemory;

// The last reading. Zeroed memory stands for none.
typedef struct {
    ProcessMemory *processes; // by pid. The caller frees them
    int count;
    Value free_mib;   // what was free at the time
    int64_t taken_ms; // on the steady clock
} MemoryByProcess;

// Keeps `capacity->grower` up to date. It reads every process, so it does that only when less is free than at the last
// reading. Only processes `within` that limit count, unless it is NULL.
void memory_by_process_tick(MemoryByProcess *last, Capacity *capacity, const char *root, const CgroupLimit *within);
