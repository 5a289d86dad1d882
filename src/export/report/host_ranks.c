// Ranks the hosts by their least busy core, so that a report with too many to list shows those that matter.
#include "base/mem.h"
#include "build_steps.h"

#include <stdlib.h>

static HostRank rank_of(const RosterHost *member) {
    HostRank rank = {.member = member, .weakest_pct = member->device_count ? INFINITY : 0};
    Mean duty = {0}, mxu = {0};
    for (int d = 0; d < member->device_count; d++) {
        const DeviceTotals *device = &member->devices[d];
        double busy_pct = device->duty.sum / fmax(member->totals.covered_s, 1e-3);
        duty = (Mean){duty.sum + device->duty.sum, duty.seconds + device->duty.seconds};
        mxu = (Mean){mxu.sum + device->mxu.sum, mxu.seconds + device->mxu.seconds};
        rank.weakest = busy_pct < rank.weakest_pct ? d : rank.weakest;
        rank.weakest_pct = fmin(rank.weakest_pct, busy_pct);
    }
    rank.duty_pct = mean_of(duty);
    rank.mxu_pct = mean_of(mxu);
    rank.known_pct = fmin(fmax(100 * duty.seconds / member->device_count / member->totals.covered_s, 0), 100);
    return rank;
}

static int worst_first(const void *left, const void *right) {
    const HostRank *a = left, *b = right;
    return a->weakest_pct != b->weakest_pct ? (a->weakest_pct > b->weakest_pct) - (a->weakest_pct < b->weakest_pct)
                                            : (a->member > b->member) - (a->member < b->member);
}

HostRank *report_rank_hosts(const Report *report) {
    HostRank *ranks = mem_alloc(((size_t)report->roster.count + 1) * sizeof *ranks);
    for (int id = 0; id < report->roster.count; id++)
        ranks[id] = rank_of(&report->roster.members[id]);
    qsort(ranks, (size_t)report->roster.count, sizeof *ranks, worst_first);
    return ranks;
}
