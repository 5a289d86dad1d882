// Which process takes the memory that goes.
#include "resources.h"

#include "base/mem.h"
#include "holdings.h"

#include <stdlib.h>

// Shares of the total. While most is free, nothing can run out soon enough to be asked about.
#define LOSS_SHARE 0.002
#define AMPLE_SHARE 0.8
#define CAME_BACK_SHARE 0.2
// Reading a process takes 15 µs, so a crowded host is read less often.
#define REST_MS_A_PROCESS 200
#define LEAST_REST_MS (10 * SECOND_MS)

typedef struct {
    int pid, parent;
    char name[32];
    double mib;
} MemoryGrowth;

static GrowingProcess find_grower(const MemoryGrowth *growths, int count, double minutes) {
    const MemoryGrowth *most = growths;
    for (int i = 1; i < count; i++)
        most = growths[i].mib > most->mib ? &growths[i] : most;
    GrowingProcess grower = {.pid = most->pid};
    double mib = 0;
    for (int i = 0; i < count; i++)
        if (growths[i].parent == most->parent && text_equal(growths[i].name, most->name) &&
            growths[i].mib >= most->mib / 4) {
            grower.count++;
            mib += growths[i].mib;
        }
    TEXT_SET(grower.name, most->name);
    grower.mib_a_minute = value_of(round(mib / minutes));
    return grower;
}

static GrowingProcess take(MemoryByProcess *by_process, const char *root, const CgroupLimit *within, int64_t now_ms) {
    MemoryByProcess now = {.taken_ms = now_ms};
    MemoryGrowth *growths = NULL;
    int *pids = NULL, pid_count = 0, count = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &pid_count);
    for (int i = 0, old = 0; i < pid_count; i++) {
        ProcessStat stat;
        if (!procfs_stat(root, pids[i], &stat))
            continue;
        *APPEND(now.processes, now.count) = (ProcessMemory){pids[i], stat.started_s, stat.memory_mib};
        while (old < by_process->count && by_process->processes[old].pid < pids[i])
            old++;
        const ProcessMemory *was = old < by_process->count ? &by_process->processes[old] : NULL;
        if (!was || was->pid != pids[i] || was->started_s != stat.started_s || stat.memory_mib <= was->memory_mib ||
            (within && !cgroup_contains(within, root, pids[i])))
            continue;
        MemoryGrowth *growth = APPEND(growths, count);
        *growth = (MemoryGrowth){pids[i], stat.parent, .mib = stat.memory_mib - was->memory_mib};
        TEXT_SET(growth->name, command_safe_name(root, pids[i], stat.name, NULL).text);
    }
    GrowingProcess grower =
        count ? find_grower(growths, count, (double)(now_ms - by_process->taken_ms) / MINUTE_MS) : (GrowingProcess){0};
    free(growths);
    free(pids);
    free(by_process->processes);
    *by_process = now;
    return grower;
}

void memory_by_process_tick(MemoryByProcess *by_process, Capacity *capacity, const char *root,
                            const CgroupLimit *within) {
    double free_mib = value_or_nan(capacity->free_mib), total_mib = value_or_nan(capacity->total_mib);
    int64_t now_ms = clock_steady_ms();
    if (!by_process->free.quality || free_mib > by_process->free.number + CAME_BACK_SHARE * total_mib) {
        by_process->free = capacity->free_mib;
        by_process->count = 0;
        capacity->grower = (GrowingProcess){0};
    }
    if (free_mib < fmin(by_process->free.number - LOSS_SHARE * total_mib, AMPLE_SHARE * total_mib) &&
        now_ms - by_process->taken_ms >= MAX(LEAST_REST_MS, by_process->count * REST_MS_A_PROCESS)) {
        capacity->grower = take(by_process, root, within, now_ms);
        by_process->free = capacity->free_mib;
    }
}
