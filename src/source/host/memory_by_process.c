#include "memory_by_process.h"

#include "base/clock.h"
#include "base/mem.h"
#include "command.h"

#include <stdlib.h>

// The next three are shares of the total. So much must be lost before the processes are read again.
#define LOSS_SHARE 0.002
// While so much is free, nothing can run out soon enough to be asked about.
#define AMPLE_SHARE 0.8
// Once so much has come back, the last reading and its grower are forgotten.
#define CAME_BACK_SHARE 0.2
// A sibling counts with the process that grew most if it grew by this share of as much.
#define SIBLING_SHARE 0.25
// Reading a process takes 15 µs, so a crowded host is read less often.
#define REST_MS_A_PROCESS 200
#define LEAST_REST_MS (10 * SECOND_MS)

// How much one process has grown since the last reading.
typedef struct {
    int pid, parent;
    char name[32];
    double mib;
} MemoryGrowth;

static bool grew_alongside(const MemoryGrowth *growth, const MemoryGrowth *most) {
    bool is_sibling = growth->parent == most->parent && text_equal(growth->name, most->name);
    return is_sibling && growth->mib >= SIBLING_SHARE * most->mib;
}

// The process that grew most, counted together with its siblings of the same name.
static GrowingProcess find_grower(const MemoryGrowth *growths, int count, double minutes) {
    if (!count)
        return (GrowingProcess){0};
    const MemoryGrowth *most = &growths[0];
    for (int i = 1; i < count; i++)
        if (growths[i].mib > most->mib)
            most = &growths[i];
    GrowingProcess grower = {.pid = most->pid};
    double mib = 0;
    for (int i = 0; i < count; i++)
        if (grew_alongside(&growths[i], most)) {
            grower.count++;
            mib += growths[i].mib;
        }
    TEXT_SET(grower.name, most->name);
    grower.mib_a_minute = value_of(round(mib / minutes));
    return grower;
}

// It is 0 for a process that the last reading lacks. Pids must be asked for in rising order, with one `cursor` from 0.
static double grown_mib(const MemoryByProcess *last, int *cursor, const ProcessMemory *now) {
    while (*cursor < last->count && last->processes[*cursor].pid < now->pid)
        (*cursor)++;
    if (*cursor == last->count)
        return 0;
    const ProcessMemory *before = &last->processes[*cursor];
    bool is_same = before->pid == now->pid && before->started_s == now->started_s;
    return is_same ? now->memory_mib - before->memory_mib : 0;
}

// Replaces the last reading with a new one, and returns the process that grew most between them.
static GrowingProcess read_again(MemoryByProcess *last, const char *root, const CgroupLimit *within, int64_t now_ms) {
    int *pids = NULL, pid_count = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &pid_count);
    MemoryByProcess now = {.taken_ms = now_ms};
    MemoryGrowth *growths = NULL;
    int growth_count = 0;
    int cursor = 0;
    for (int i = 0; i < pid_count; i++) {
        ProcessStat stat;
        if (!procfs_stat(root, pids[i], &stat))
            continue;
        ProcessMemory *process = APPEND(now.processes, now.count);
        *process = (ProcessMemory){.pid = pids[i], .started_s = stat.started_s, .memory_mib = stat.memory_mib};
        double mib = grown_mib(last, &cursor, process);
        if (mib <= 0 || (within && !cgroup_contains(within, root, pids[i])))
            continue;
        MemoryGrowth *growth = APPEND(growths, growth_count);
        *growth = (MemoryGrowth){.pid = pids[i], .parent = stat.parent, .mib = mib};
        TEXT_SET(growth->name, command_safe_name(root, pids[i], stat.name, NULL).text);
    }
    GrowingProcess grower = find_grower(growths, growth_count, (double)(now_ms - last->taken_ms) / MINUTE_MS);
    free(growths);
    free(pids);
    free(last->processes);
    *last = now;
    return grower;
}

void memory_by_process_tick(MemoryByProcess *last, Capacity *capacity, const char *root, const CgroupLimit *within) {
    double free_mib = value_or_nan(capacity->free_mib);
    double total_mib = value_or_nan(capacity->total_mib);
    if (!last->free_mib.quality || free_mib > last->free_mib.number + CAME_BACK_SHARE * total_mib) {
        last->free_mib = capacity->free_mib;
        last->count = 0;
        capacity->grower = (GrowingProcess){0};
    }
    int64_t now_ms = clock_steady_ms();
    bool is_losing = free_mib < fmin(last->free_mib.number - LOSS_SHARE * total_mib, AMPLE_SHARE * total_mib);
    bool has_rested = now_ms - last->taken_ms >= MAX(LEAST_REST_MS, last->count * REST_MS_A_PROCESS);
    if (is_losing && has_rested) {
        capacity->grower = read_again(last, root, within, now_ms);
        last->free_mib = capacity->free_mib;
    }
}
