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
} Growth;

static GrowingProcess find_grower(const Growth *growths, int count, double minutes) {
    const Growth *most = growths;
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

static GrowingProcess take(Census *census, const char *root, const Limit *within, int64_t now_ms) {
    Census now = {.taken_ms = now_ms};
    Growth *growths = NULL;
    int *pids = NULL, pid_count = 0, count = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &pid_count);
    for (int i = 0, old = 0; i < pid_count; i++) {
        ProcessStat stat;
        if (!procfs_stat(root, pids[i], &stat))
            continue;
        *APPEND(now.residents, now.count) = (Resident){pids[i], stat.started_s, stat.memory_mib};
        while (old < census->count && census->residents[old].pid < pids[i])
            old++;
        const Resident *was = old < census->count ? &census->residents[old] : NULL;
        if (!was || was->pid != pids[i] || was->started_s != stat.started_s || stat.memory_mib <= was->memory_mib ||
            (within && !cgroup_contains(within, root, pids[i])))
            continue;
        Growth *growth = APPEND(growths, count);
        *growth = (Growth){pids[i], stat.parent, .mib = stat.memory_mib - was->memory_mib};
        TEXT_SET(growth->name, command_safe_name(root, pids[i], stat.name, NULL).text);
    }
    GrowingProcess grower =
        count ? find_grower(growths, count, (double)(now_ms - census->taken_ms) / MINUTE_MS) : (GrowingProcess){0};
    free(growths);
    free(pids);
    free(census->residents);
    *census = now;
    return grower;
}

void census_tick(Census *census, Capacity *capacity, const char *root, const Limit *within) {
    double free_mib = value_or_nan(capacity->free_mib), total_mib = value_or_nan(capacity->total_mib);
    int64_t now_ms = clock_steady_ms();
    if (!census->free.quality || free_mib > census->free.number + CAME_BACK_SHARE * total_mib) {
        census->free = capacity->free_mib;
        census->count = 0;
        capacity->grower = (GrowingProcess){0};
    }
    if (free_mib < fmin(census->free.number - LOSS_SHARE * total_mib, AMPLE_SHARE * total_mib) &&
        now_ms - census->taken_ms >= MAX(LEAST_REST_MS, census->count * REST_MS_A_PROCESS)) {
        capacity->grower = take(census, root, within, now_ms);
        census->free = capacity->free_mib;
    }
}
