#include "holdings.h"

#include "base/mem.h"
#include "holding_usage.h"

#include <stdlib.h>

// The usual time between two readings of the loaders. Listing /proc costs more on a crowded host, so there it is
// longer.
#define LOADERS_MS (15 * SECOND_MS)
#define LOADERS_MS_A_PROCESS 20
// A new holder's loaders are not read at once, so that the first figures do not wait for them.
#define FIRST_LOADERS_MS (SECOND_MS / 2)
// While every core works nothing rests on a new child, and listing /proc is a tenth of all that tputop costs.
#define WORKING_LIST_MS MINUTE_MS
// Reading 600 threads takes 9 ms.
#define THREADS_MS MINUTE_MS
#define WATCHED_THREADS_MS (2 * WINDOW_MS)
#define LIBTPU_RETRY_MS MINUTE_MS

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

bool holdings_have_pid(const Holdings *holdings, int pid) {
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

static void add_holding(Holdings *holdings, int pid) {
    holdings->changes++;
    Holding *holding = APPEND(holdings->items, holdings->count);
    holding->process.pid = pid;
    holding->serial = holdings->changes;
    holding_identify(holding, holdings->root);
    // Any process that has been seen may be a child of this one.
    holdings->seen_count = 0;
    holdings->next_read_ms = 0;
    holdings->next_loaders_ms = clock_steady_ms() + FIRST_LOADERS_MS;
}

// Drops the holders that own no device any more, and adds the owners that are new.
static void follow_owners(Holdings *holdings, const Chips *chips) {
    for (int i = holdings->count - 1; i >= 0; i--) {
        Holding *holding = &holdings->items[i];
        if (!holding->replaced && owns_any(chips, holding->process.pid))
            continue;
        free_holding(holding);
        REMOVE(holdings->items, holdings->count, i);
        holdings->changes++;
    }
    for (int i = 0; i < chips->device_count && holdings->count < HOLDING_LIMIT; i++) {
        int pid = chips->devices[i].pid;
        if (pid && !holdings_have_pid(holdings, pid))
            add_holding(holdings, pid);
    }
}

// A pid that has passed to another process between two looks is a new holder.
static void notice_reused_pids(Holdings *holdings) {
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        ProcessStat stat;
        bool comparable = holding->started_s > 0 && procfs_process(holdings->root, holding->process.pid, &stat);
        if (comparable && stat.started_s != holding->started_s)
            holding->replaced = true;
    }
}

static void read_processes(Holdings *holdings, int64_t now_ms) {
    holdings->next_read_ms = now_ms + LOCAL_READ_MS;
    for (int i = 0; i < holdings->count; i++) {
        if (!holdings->items[i].read_ms)
            holdings->next_read_ms = now_ms + LOCAL_REREAD_MS;
        holding_read_process(&holdings->items[i], holdings->root, now_ms);
    }
}

// It reads only the processes that the last listing lacked, so a crowded host costs little more than a listing.
static void find_loaders(Holdings *holdings) {
    int *pids = NULL, count = 0;
    procfs_list(procfs_path(holdings->root, "/proc").text, &pids, &count);
    int old = 0;
    for (int i = 0; i < count; i++) {
        while (old < holdings->seen_count && holdings->seen_pids[old] < pids[i])
            old++;
        bool was_seen = old < holdings->seen_count && holdings->seen_pids[old] == pids[i];
        ProcessStat stat;
        if (was_seen || holdings_have_pid(holdings, pids[i]) || !procfs_stat(holdings->root, pids[i], &stat))
            continue;
        for (int k = 0; k < holdings->count; k++)
            holding_consider_loader(&holdings->items[k], pids[i], &stat);
    }
    free(holdings->seen_pids);
    holdings->seen_pids = pids;
    holdings->seen_count = count;
}

static void read_loaders(Holdings *holdings, unsigned details, int64_t now_ms) {
    bool listing_can_wait = !details && holdings->all_work && holdings->seen_count > 0;
    if (!listing_can_wait || now_ms - holdings->listed_ms >= WORKING_LIST_MS) {
        find_loaders(holdings);
        holdings->listed_ms = now_ms;
    }
    int64_t usual_ms = MAX(LOADERS_MS, holdings->seen_count * LOADERS_MS_A_PROCESS);
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        bool hurried = !holding->loaders.read_ms || details & WANT_PROCESSES;
        holdings->next_loaders_ms = now_ms + (hurried ? LOCAL_READ_MS : usual_ms);
        holding_read_loaders(holding, holdings->root, now_ms);
    }
}

// A share takes two readings, so the second follows the first soon.
static bool is_second_thread_reading_due(const Holding *holding, int64_t now_ms) {
    bool has_only_one = holding->threads.count > 0 && !holding->process.busiest_thread_pct.quality;
    return has_only_one && now_ms - holding->threads.read_ms >= WINDOW_MS / 2;
}

static void read_threads(Holdings *holdings, unsigned details, int64_t now_ms) {
    bool all_due = now_ms - holdings->threads_ms >= (details & WANT_PROCESSES ? WATCHED_THREADS_MS : THREADS_MS);
    if (all_due)
        holdings->threads_ms = now_ms;
    for (int i = 0; i < holdings->count; i++)
        if (all_due || is_second_thread_reading_due(&holdings->items[i], now_ms))
            holding_read_threads(&holdings->items[i], holdings->root, now_ms);
}

static void forget_threads(Holdings *holdings) {
    for (int i = 0; i < holdings->count; i++) {
        holdings->items[i].process.busiest_thread_pct = (Value){0};
        holdings->items[i].threads.count = 0;
        holdings->threads_ms = 0;
    }
}

static void ask_libtpu_versions(Holdings *holdings, int64_t now_ms) {
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        bool asked_lately = holding->libtpu_asked_ms && now_ms - holding->libtpu_asked_ms < LIBTPU_RETRY_MS;
        if (*holding->process.libtpu || asked_lately)
            continue;
        holding->libtpu_asked_ms = now_ms;
        holding_ask_libtpu(holding, holdings->root);
    }
}

void holdings_tick(Holdings *holdings, const Chips *chips, unsigned details, bool nodes_opened) {
    if (nodes_opened)
        notice_reused_pids(holdings);
    follow_owners(holdings, chips);
    int64_t now_ms = clock_steady_ms();
    bool read_due = now_ms >= holdings->next_read_ms;
    if (read_due)
        read_processes(holdings, now_ms);
    if (holdings->count && now_ms >= holdings->next_loaders_ms)
        read_loaders(holdings, details, now_ms);
    if (details & (WANT_PROCESSES | WANT_THREADS))
        read_threads(holdings, details, now_ms);
    else
        forget_threads(holdings);
    if (details & WANT_PROCESSES)
        ask_libtpu_versions(holdings, now_ms);
    // A reading may have shown that a pid has passed to another process.
    if (read_due)
        follow_owners(holdings, chips);
}

void holdings_claim_listeners(Holdings *holdings, Listeners *listeners) {
    const char *root = holdings->root;
    for (int i = 0; i < holdings->count; i++) {
        Holding *holding = &holdings->items[i];
        holding->sockets_hidden = !listeners_claim(listeners, root, holding->process.pid, holding->serial);
    }
    // Holders that follow each other often share their ancestors, which are then read only once.
    int last_root = 0, last_parent = 0;
    for (int i = 0; i < holdings->count; i++) {
        const Holding *holding = &holdings->items[i];
        const Lineage *lineage = &holding->lineage;
        if (lineage->root.pid != holding->process.pid && lineage->root.pid != last_root)
            listeners_claim(listeners, root, lineage->root.pid, holding->serial);
        if (lineage->parent != last_parent)
            listeners_claim(listeners, root, lineage->parent, 0);
        last_root = lineage->root.pid;
        last_parent = lineage->parent;
    }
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
