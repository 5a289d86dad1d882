// Ranks the hosts by their least busy core, so that a report with too many to list shows those that matter.
#include "base/mem.h"
#include "build_steps.h"

#include <stdlib.h>

static void merge_mean(Mean *total, Mean part) {
    total->sum += part.sum;
    total->seconds += part.seconds;
}

static HostRank rank_of(const RosterHost *member) {
    HostRank rank = {.member = member, .weakest_pct = member->device_count ? INFINITY : 0};
    Mean duty = {0};
    Mean mxu = {0};
    for (int d = 0; d < member->device_count; d++) {
        const DeviceTotals *device = &member->devices[d];
        merge_mean(&duty, device->duty);
        merge_mean(&mxu, device->mxu);
        // Time without a reading counts as idle here, so that a host that stopped answering ranks among the worst.
        double busy_pct = device->duty.sum / fmax(member->totals.covered_s, 1e-3);
        if (busy_pct < rank.weakest_pct) {
            rank.weakest = d;
            rank.weakest_pct = busy_pct;
        }
    }
    rank.duty_pct = mean_of(duty);
    rank.mxu_pct = mean_of(mxu);
    double known_pct = 100 * duty.seconds / member->device_count / member->totals.covered_s;
    rank.known_pct = fmin(fmax(known_pct, 0), 100);
    return rank;
}

// Hosts that did equally well stay in the order of the roster.
static int worst_first(const void *left, const void *right) {
    const HostRank *a = left, *b = right;
    if (a->weakest_pct != b->weakest_pct)
        return a->weakest_pct < b->weakest_pct ? -1 : 1;
    return (int)(a->member - b->member);
}

HostRank *report_rank_hosts(const Report *report) {
    HostRank *ranks = mem_alloc(((size_t)report->roster.count + 1) * sizeof *ranks);
    for (int id = 0; id < report->roster.count; id++)
        ranks[id] = rank_of(&report->roster.members[id]);
    qsort(ranks, (size_t)report->roster.count, sizeof *ranks, worst_first);
    return ranks;
}
