// The owners' use of CPU and memory: their own, their busiest thread's and their loaders'.
#include "holdings.h"

#include "base/file.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define LOADERS_MS (15 * SECOND_MS)
// While every core works nothing rests on a new child, and listing /proc is a tenth of all that tputop costs.
#define WORKING_LIST_MS MINUTE_MS
// Reading 600 threads takes 9 ms.
#define THREADS_MS MINUTE_MS
#define WATCHED_THREADS_MS (2 * WINDOW_MS)

static void free_holding(Holding *holding) {
    for (HoldingFact fact = 0; fact < FACT_COUNT; fact++)
        background_call_release(holding->calls[fact]);
    free(holding->threads.items);
    free(holding->loaders.items);
}

static bool owns_any(const Chips *chips, int pid) {
    for (int i = 0; i < chips->device_count; i++)
        if (chips->devices[i].pid == pid)
            return true;
    return false;
}

static bool is_holder(const Holdings *holdings, int pid) {
    for (int i = 0; i < holdings->count; i++)
        if (holdings->items[i].process.pid == pid)
            return true;
    return false;
}

Holding *holdings_find(const Holdings *holdings, int serial) {
    for (int i = 0; i < holdings->count; i++)
        if (holdings->items[i].serial == serial)
            return &holdings->items[i];
    return NULL;
}

static void follow_owners(Holdings *holdings, const Chips *chips) {
    int kept = 0;
    for (int i = 0; i < holdings->count; i++) {
        if (!holdings->items[i].replaced && owns_any(chips, holdings->items[i].process.pid))
            holdings->items[kept++] = holdings->items[i];
        else
            free_holding(&holdings->items[i]);
    }
    holdings->changes += holdings->count - kept;
    holdings->count = kept;
    for (int i = 0; i < chips->device_count && holdings->count < HOLDING_LIMIT; i++) {
        if (!chips->devices[i].pid || is_holder(holdings, chips->devices[i].pid))
            continue;
        Holding *holding = APPEND(holdings->items, holdings->count);
        holding->process.pid = chips->devices[i].pid;
        holding->serial = ++holdings->changes;
        holding_identify(holding, holdings->root);
        holdings->seen_count = 0;
        holdings->read_ms = 0;
        // Not at once, so that the first figures do not wait for it.
        holdings->family_ms = clock_steady_ms() + SECOND_MS / 2;
    }
}

Value started_on_wall(double started_s) {
    return value_of(round((double)(clock_wall_ms() - clock_steady_ms()) / 1000 + started_s));
}

double percent_of_core(double cpu_s, int64_t from_ms, int64_t to_ms) {
    return from_ms && to_ms > from_ms && cpu_s >= 0 ? round(1e5 * cpu_s / (double)(to_ms - from_ms)) : NAN;
}

static void read_holding(const Holdings *holdings, Holding *holding, int64_t now_ms) {
    Process *process = &holding->process;
    ProcessStat stat;
    if (!procfs_stat(holdings->root, process->pid, &stat)) {
        process->cpu_pct = process->memory_mib = (Value){0};
        return;
    }
    holding->replaced = holding->started_s > 0 && stat.started_s != holding->started_s;
    holding->started_s = stat.started_s;
    holding->stopped = stat.state == 'T';
    if (!process->started_wall_s.quality)
        process->started_wall_s = started_on_wall(stat.started_s);
    process->cpu_pct = value_of(percent_of_core(stat.cpu_s - holding->cpu_s, holding->read_ms, now_ms));
    process->memory_mib = value_of(stat.memory_mib);
    process->threads = value_of(stat.threads);
    holding->cpu_s = stat.cpu_s;
    holding->read_ms = now_ms;
}

static CpuUse *find_use(const CpuUses *uses, int id) {
    for (int i = 0; i < uses->count; i++)
        if (uses->items[i].id == id)
            return &uses->items[i];
    return NULL;
}

// Looks at the parent of each process only once, so a crowded host costs little more than a listing.
static void find_loaders(Holdings *holdings) {
    int *pids = NULL, count = 0;
    procfs_list(procfs_path(holdings->root, "/proc").text, &pids, &count);
    for (int i = 0, seen = 0; i < count; i++) {
        while (seen < holdings->seen_count && holdings->seen_pids[seen] < pids[i])
            seen++;
        ProcessStat stat;
        if ((seen < holdings->seen_count && holdings->seen_pids[seen] == pids[i]) || is_holder(holdings, pids[i]) ||
            !procfs_stat(holdings->root, pids[i], &stat))
            continue;
        for (int j = 0; j < holdings->count; j++) {
            CpuUses *loaders = &holdings->items[j].loaders;
            if ((stat.parent == holdings->items[j].process.pid || find_use(loaders, stat.parent)) &&
                !find_use(loaders, pids[i]))
                *APPEND(loaders->items, loaders->count) = (CpuUse){pids[i], 0, stat.started_s};
        }
    }
    free(holdings->seen_pids);
    holdings->seen_pids = pids;
    holdings->seen_count = count;
}

// A child's time passes to its parent when it ends, so the family's sum also counts children that were never seen.
static void read_loaders(const Holdings *holdings, Holding *holding, int64_t now_ms) {
    CpuUses *loaders = &holding->loaders;
    ProcessStat stat;
    bool readable = procfs_stat(holdings->root, holding->process.pid, &stat);
    double family_s = readable ? stat.ended_children_cpu_s : NAN, living_used_s = 0;
    int kept = 0;
    for (int i = 0; i < loaders->count; i++) {
        if (!procfs_stat(holdings->root, loaders->items[i].id, &stat) || stat.started_s != loaders->items[i].started_s)
            continue;
        family_s += stat.cpu_s + stat.ended_children_cpu_s;
        living_used_s += fmax(stat.cpu_s - loaders->items[i].cpu_s, 0);
        loaders->items[kept++] = (CpuUse){loaders->items[i].id, stat.cpu_s, stat.started_s};
    }
    // The sum falls when a child ends without being waited for.
    double used_s = readable ? fmax(family_s - holding->family_cpu_s, living_used_s) : NAN;
    loaders->count = kept;
    holding->family_cpu_s = family_s;
    holding->process.loaders = value_of(kept);
    holding->process.loader_cpu_pct = value_of(percent_of_core(used_s, loaders->steady_ms, now_ms));
    loaders->steady_ms = now_ms;
}

static void read_threads(const Holdings *holdings, Holding *holding, int64_t now_ms) {
    CpuUses now = {.steady_ms = now_ms}, *before = &holding->threads;
    int *ids = NULL, count = 0;
    double most_s = NAN;
    procfs_list(procfs_path(holdings->root, "/proc/%d/task", holding->process.pid).text, &ids, &count);
    for (int i = 0, old = 0; i < count; i++) {
        ProcessStat stat;
        if (!procfs_thread(holdings->root, holding->process.pid, ids[i], &stat))
            continue;
        *APPEND(now.items, now.count) = (CpuUse){ids[i], stat.cpu_s, stat.started_s};
        while (old < before->count && before->items[old].id < ids[i])
            old++;
        if (old < before->count && before->items[old].id == ids[i])
            most_s = fmax(most_s, stat.cpu_s - before->items[old].cpu_s);
    }
    holding->process.busiest_thread_pct = value_of(percent_of_core(most_s, before->steady_ms, now_ms));
    free(ids);
    free(before->items);
    *before = now;
}

// A pid that has passed to another process between two looks is a new holder.
static void notice_reuse(Holdings *holdings) {
    for (Holding *holding = holdings->items; holding && holding < holdings->items + holdings->count; holding++) {
        ProcessStat stat;
        holding->replaced |= holding->started_s > 0 && procfs_process(holdings->root, holding->process.pid, &stat) &&
                             stat.started_s != holding->started_s;
    }
}

void holdings_tick(Holdings *holdings, const Chips *chips, unsigned details, bool nodes_opened) {
    if (nodes_opened)
        notice_reuse(holdings);
    follow_owners(holdings, chips);
    int64_t now_ms = clock_steady_ms();
    bool watched = details & WANT_PROCESSES, threads_wanted = details & (WANT_PROCESSES | WANT_THREADS);
    bool read_due = now_ms >= holdings->read_ms, family_due = holdings->count && now_ms >= holdings->family_ms;
    bool threads_due = threads_wanted && now_ms - holdings->threads_ms >= (watched ? WATCHED_THREADS_MS : THREADS_MS);
    if (family_due &&
        (details || !holdings->all_work || !holdings->seen_count || now_ms - holdings->listed_ms >= WORKING_LIST_MS)) {
        find_loaders(holdings);
        holdings->listed_ms = now_ms;
    }
    if (read_due)
        holdings->read_ms = now_ms + LOCAL_READ_MS;
    if (threads_due)
        holdings->threads_ms = now_ms;
    // A share needs two readings, so the second follows the first soon.
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        if (read_due && !holding->read_ms)
            holdings->read_ms = now_ms + SECOND_MS / 2;
        if (read_due)
            read_holding(holdings, holding, now_ms);
        if (family_due) {
            // The listing grows with the host's processes, so its pace falls with them.
            int64_t rest_ms =
                holding->loaders.steady_ms && !watched ? MAX(LOADERS_MS, holdings->seen_count * 20) : LOCAL_READ_MS;
            holdings->family_ms = now_ms + rest_ms;
            read_loaders(holdings, holding, now_ms);
        }
        if (threads_due || (threads_wanted && !holding->process.busiest_thread_pct.quality && holding->threads.count &&
                            now_ms - holding->threads.steady_ms >= WINDOW_MS / 2))
            read_threads(holdings, holding, now_ms);
        if (!threads_wanted) {
            holding->process.busiest_thread_pct = (Value){0};
            holding->threads.count = 0;
            holdings->threads_ms = 0;
        }
        if (watched && !*holding->process.libtpu && (!holding->libtpu_ms || now_ms - holding->libtpu_ms >= MINUTE_MS)) {
            holding->libtpu_ms = now_ms;
            holding_ask_libtpu(holding, holdings->root);
        }
    }
    if (read_due)
        follow_owners(holdings, chips);
}

bool holdings_facts_imminent(const Holdings *holdings) {
    for (int i = 0; i < holdings->count; i++)
        if (holding_facts_imminent(&holdings->items[i]))
            return true;
    return false;
}

void holdings_free(Holdings *holdings) {
    for (int i = 0; i < holdings->count; i++)
        free_holding(&holdings->items[i]);
    free(holdings->items);
    free(holdings->seen_pids);
}
