#include "stack_looks.h"

#include "base/clock.h"
#include "base/mem.h"
#include "model/wants.h"
#include "source/stacks.h"

#include <stdio.h>

// A stack that stands still shows at once, but a slow one must be watched over several steps.
static const StackPace PACE_IN_HANG = {.seconds = 2, .samples_a_second = 7};
static const StackPace PACE_IN_SLOWDOWN = {.seconds = 20, .samples_a_second = 7};
// The pause after a look doubles from the first of these to the second.
#define FIRST_PAUSE_MS (5 * SECOND_MS)
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)

typedef struct {
    char root[1024];
    JobProcess subject;
    StackPace pace;
    StackPlace place;
} StackLook;

static void look(void *data) {
    StackLook *query = data;
    Stacks stacks;
    Error error;
    if (stacks_sample(&query->subject, query->root, query->pace, -1, &stacks, &error))
        query->place = stacks.place;
    else
        query->place.access = stacks_access_by_error(error.text);
}

static void start_look(StackLooks *looks, const char *root, const Holding *holding) {
    StackLook query = {.subject = {.pid = holding->process.pid, .uid = holding->uid, .started_s = holding->started_s},
                       .pace = looks->want == WANT_HANG_SIGNS ? PACE_IN_HANG : PACE_IN_SLOWDOWN};
    snprintf(query.root, sizeof query.root, "%s", root);
    looks->call = background_call_start(look, &query, sizeof query);
    looks->call_is_stale = false;
}

// Only what two looks in a row have both seen counts.
static StackPlace join_looks(const StackPlace *before, StackPlace latest) {
    if (before->access != STACK_READ || latest.access != STACK_READ)
        return latest;
    latest.looks = before->looks + 1;
    latest.share_pct = latest.digest == before->digest ? MIN(latest.share_pct, before->share_pct) : 0;
    latest.host_pct = MIN(latest.host_pct, before->host_pct);
    return latest;
}

static void take_look(StackLooks *looks, int64_t now_ms) {
    const StackLook *done = looks->call ? background_call_result(looks->call) : NULL;
    if (!done)
        return;
    if (!looks->call_is_stale) {
        looks->place = join_looks(&looks->last, done->place);
        looks->place.in_hang = looks->want == WANT_HANG_SIGNS;
        looks->last = done->place;
        looks->last.looks = looks->place.looks;
        looks->due_ms = now_ms + looks->pause_ms;
        looks->pause_ms = MIN(2 * looks->pause_ms, LONGEST_PAUSE_MS);
    }
    background_call_release(looks->call);
    looks->call = NULL;
}

// A look that is under way is left to end, so that no two ever run at once.
static void start_over(StackLooks *looks, unsigned want, int holder) {
    *looks = (StackLooks){
        .want = want, .holder = holder, .call = looks->call, .call_is_stale = true, .pause_ms = FIRST_PAUSE_MS};
}

// On a pod one job has all of a worker's chips. Where it has several processes, the first stands for them.
void stack_looks_tick(StackLooks *looks, const Holdings *holdings, unsigned details, int64_t now_ms) {
    const Holding *holding = holdings->count ? &holdings->items[0] : NULL;
    unsigned want = details & WANT_HANG_SIGNS ? WANT_HANG_SIGNS : details & WANT_SLOW_SIGNS;
    int holder = holding ? holding->serial : 0;
    if (want != looks->want || holder != looks->holder)
        start_over(looks, want, holder);
    take_look(looks, now_ms);
    if (want && holding && !looks->call && now_ms >= looks->due_ms)
        start_look(looks, holdings->root, holding);
}

void stack_looks_fill(const StackLooks *looks, const Holdings *holdings, Host *host) {
    const Holding *holding = looks->place.access ? holdings_find(holdings, looks->holder) : NULL;
    for (int i = 0; holding && i < host->job_count; i++)
        if (host->jobs[i].id == holding->process.job)
            host->jobs[i].stack = looks->place;
}

void stack_looks_free(StackLooks *looks) {
    background_call_release(looks->call);
}
