#include "history_join.h"

#include "base/mem.h"
#include "model/renumber.h"

#include <stdlib.h>

// The count of changes is taken modulo this, so that it cannot overflow as it goes on.
#define CHANGE_COUNT_LIMIT (INT32_MAX / 2)

static int renumber(const void *context, int live_id) {
    const HistoryJoin *join = context;
    for (int i = 0; i < join->renumbering_count; i++)
        if (join->renumberings[i].live_id == live_id)
            return join->renumberings[i].history_id;
    return live_id;
}

// The two ids change places, so that a later live job cannot come to share an id with this one.
static void swap_ids(HistoryJoin *join, int a, int b) {
    bool either_is_swapped = renumber(join, a) != a || renumber(join, b) != b;
    if (a == b || either_is_swapped)
        return;
    *APPEND(join->renumberings, join->renumbering_count) = (JobRenumbering){.live_id = a, .history_id = b};
    *APPEND(join->renumberings, join->renumbering_count) = (JobRenumbering){.live_id = b, .history_id = a};
}

void history_join_init(HistoryJoin *join, const Sample *history_last, const Sample *live_first) {
    if (history_last->host_count != 1 || live_first->host_count != 1)
        return;
    const Host *old_host = &history_last->hosts[0];
    const Host *new_host = &live_first->hosts[0];
    int matches = 0;
    for (int i = 0; i < new_host->job_count; i++) {
        for (int k = 0; k < old_host->job_count; k++) {
            if (hosts_list_same_job(old_host, &old_host->jobs[k], new_host, &new_host->jobs[i])) {
                matches++;
                swap_ids(join, new_host->jobs[i].id, old_host->jobs[k].id);
            }
        }
    }
    int changes = old_host->job % CHANGE_COUNT_LIMIT;
    bool jobs_have_changed = matches != new_host->job_count || matches != old_host->job_count;
    if (jobs_have_changed)
        changes++;
    join->change_shift = changes - new_host->job;
    join->history_end_ms = history_last->at_ms;
}

// An event whose age is unknown is kept.
static void drop_events_older_than(Host *host, int64_t age_ms) {
    for (int i = host->event_count - 1; i >= 0; i--)
        if (value_or_nan(host->events[i].age_s) * 1000 >= (double)age_ms)
            REMOVE(host->events, host->event_count, i);
}

void history_join_apply(const HistoryJoin *join, Sample *sample) {
    if (!join->history_end_ms)
        return;
    Host *host = &sample->hosts[0];
    host->job += join->change_shift;
    host_renumber_jobs(host, renumber, join);
    drop_events_older_than(host, sample->at_ms - join->history_end_ms);
}

// Ids only ever change places, so renumbering one again undoes it.
int history_join_live_id(const HistoryJoin *join, int id) {
    return renumber(join, id);
}

void history_join_free(HistoryJoin *join) {
    free(join->renumberings);
}
