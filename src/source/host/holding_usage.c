#include "holding_usage.h"

#include "base/mem.h"

#include <stdlib.h>

void holding_read_process(Holding *holding, const char *root, int64_t now_ms) {
    Process *process = &holding->process;
    ProcessStat stat;
    if (!procfs_stat(root, process->pid, &stat)) {
        process->cpu_pct = (Value){0};
        process->memory_mib = (Value){0};
        return;
    }
    holding->replaced = holding->started_s > 0 && stat.started_s != holding->started_s;
    holding->started_s = stat.started_s;
    holding->stopped = procfs_is_suspended(&stat);
    if (!process->started_wall_s.quality)
        process->started_wall_s = started_on_wall(stat.started_s);
    process->cpu_pct = value_of(percent_of_core(stat.cpu_s - holding->cpu_s, holding->read_ms, now_ms));
    process->memory_mib = value_of(stat.memory_mib);
    process->threads = value_of(stat.threads);
    holding->cpu_s = stat.cpu_s;
    holding->read_ms = now_ms;
}

static CpuUse use_of(int id, const ProcessStat *stat) {
    return (CpuUse){.id = id, .cpu_s = stat->cpu_s, .started_s = stat->started_s};
}

void holding_read_threads(Holding *holding, const char *root, int64_t now_ms) {
    int pid = holding->process.pid;
    int *ids = NULL, count = 0;
    procfs_list(procfs_path(root, "/proc/%d/task", pid).text, &ids, &count);
    const CpuUses before = holding->threads;
    CpuUses now = {.read_ms = now_ms};
    double most_s = NAN;
    // Both lists are in the order of their ids, so one pass matches them.
    int old = 0;
    for (int i = 0; i < count; i++) {
        ProcessStat stat;
        if (!procfs_thread(root, pid, ids[i], &stat))
            continue;
        *APPEND(now.items, now.count) = use_of(ids[i], &stat);
        while (old < before.count && before.items[old].id < ids[i])
            old++;
        if (old < before.count && before.items[old].id == ids[i])
            most_s = fmax(most_s, stat.cpu_s - before.items[old].cpu_s);
    }
    holding->process.busiest_thread_pct = value_of(percent_of_core(most_s, before.read_ms, now_ms));
    holding->threads = now;
    free(before.items);
    free(ids);
}

static bool is_loader(const Holding *holding, int pid) {
    for (int i = 0; i < holding->loaders.count; i++)
        if (holding->loaders.items[i].id == pid)
            return true;
    return false;
}

void holding_consider_loader(Holding *holding, int pid, const ProcessStat *stat) {
    bool descends = stat->parent == holding->process.pid || is_loader(holding, stat->parent);
    if (descends && !is_loader(holding, pid))
        *APPEND(holding->loaders.items, holding->loaders.count) = (CpuUse){.id = pid, .started_s = stat->started_s};
}

// A child's time passes to its parent when it ends, so the total also counts children that were never seen.
void holding_read_loaders(Holding *holding, const char *root, int64_t now_ms) {
    CpuUses *loaders = &holding->loaders;
    ProcessStat stat;
    bool readable = procfs_stat(root, holding->process.pid, &stat);
    double total_s = readable ? stat.ended_children_cpu_s : NAN;
    double used_by_living_s = 0;
    int kept = 0;
    for (int i = 0; i < loaders->count; i++) {
        CpuUse before = loaders->items[i];
        if (!procfs_stat(root, before.id, &stat) || stat.started_s != before.started_s)
            continue;
        total_s += stat.cpu_s + stat.ended_children_cpu_s;
        used_by_living_s += fmax(stat.cpu_s - before.cpu_s, 0);
        loaders->items[kept++] = use_of(before.id, &stat);
    }
    loaders->count = kept;
    // The total falls when a child ends without being waited for. Then only the living ones tell what was used.
    double used_s = readable ? fmax(total_s - holding->loaders_cpu_s, used_by_living_s) : NAN;
    holding->loaders_cpu_s = total_s;
    holding->process.loaders = value_of(kept);
    holding->process.loader_cpu_pct = value_of(percent_of_core(used_s, loaders->read_ms, now_ms));
    loaders->read_ms = now_ms;
}
