// When each of a runtime's metrics is due, and when its last answer is too old.
#include "runtime_metrics.h"

#include "base/mem.h"

#define WINDOWS_IN_STEP 12
#define LARGE_POD_SLOWDOWN 5
// A host with many jobs asks each for all but duty so much more seldom.
#define THRIFTY_SLOWDOWN 6
#define THRIFTY_MEMORY_MS (3 * WINDOW_MS)

bool runtime_in_background(const Runtime *runtime) {
    return runtime->remote && !runtime->details;
}

// Of the queries that no open view asks for.
static int64_t routine_period_ms(const Runtime *runtime, int id) {
    int64_t period = RUNTIME_QUERIES[id].local_s * SECOND_MS;
    if (!runtime->thrifty || id == QUERY_HBM_TOTAL)
        return period;
    // While duty reads 0, memory is the sign of work.
    return id > QUERY_HBM_USED ? period * THRIFTY_SLOWDOWN : runtime->any_at_zero ? period : THRIFTY_MEMORY_MS;
}

// The time between two calls of a query, or 0 when it is not to be made.
static int64_t period_ms(const Runtime *runtime, int id) {
    const RuntimeQuery *query = &RUNTIME_QUERIES[id];
    int64_t stopped_ms = runtime->polling->tick_ms - runtime->working_ms;
    if (query->wanted_by & runtime->details)
        return id == QUERY_STATUS && !(runtime->details & WANT_HLO_LOCATION) ? 2 * SECOND_MS : WINDOW_MS;
    if (runtime_in_background(runtime))
        return query->remote_s * SECOND_MS *
               (runtime->polling->large_pod && id > QUERY_HBM_USED ? LARGE_POD_SLOWDOWN : 1);
    // While duty reads 0, the HLO count tells a stuck gauge from a stop, and the cores' state a hang from a rest.
    if (query->slot == FIGURE_HLO_COUNT && runtime->any_at_zero)
        return WINDOW_MS;
    if (id == QUERY_STATUS && stopped_ms >= 2 * MINUTE_MS && stopped_ms < 5 * MINUTE_MS)
        return MINUTE_MS;
    return routine_period_ms(runtime, id);
}

uint32_t runtime_due_queries(const Runtime *runtime) {
    int64_t now_ms = runtime->polling->tick_ms;
    uint32_t due = 0;
    for (int id = QUERY_HBM_USED; id < RUNTIME_QUERY_COUNT; id++) {
        int64_t period = period_ms(runtime, id);
        if (period && now_ms >= runtime->barred_until_ms[id] && now_ms - runtime->asked_ms[id] >= period)
            due |= BIT(id);
    }
    return due;
}

// The runtime refreshes every 5 s. Once a change has shown when, a poll just after that is enough. Now and then one
// goes just before it too, to notice if the refresh has come earlier.
void runtime_follow_refresh(Runtime *runtime, bool changed) {
    const Polling *polling = runtime->polling;
    int64_t now_ms = polling->tick_ms;
    if (runtime_in_background(runtime)) {
        runtime->poll_ms = now_ms + polling->period_ms - (now_ms + runtime->phase_ms) % polling->period_ms;
    } else if (runtime->thrifty) {
        // All on one tick, so that they share its wake-ups.
        runtime->poll_ms = now_ms + WINDOW_MS - now_ms % WINDOW_MS;
    } else if (polling->options->interval_ms >= WINDOW_MS) {
        runtime->poll_ms = now_ms + WINDOW_MS;
    } else {
        bool timed = changed && now_ms - runtime->unchanged_ms <= SECOND_MS;
        runtime->windows_in_step = timed ? WINDOWS_IN_STEP : changed ? MAX(runtime->windows_in_step - 1, 0) : 0;
        runtime->poll_ms = now_ms + (runtime->windows_in_step > 1 ? WINDOW_MS
                                     : runtime->windows_in_step   ? WINDOW_MS - SECOND_MS
                                                                  : SECOND_MS);
    }
    if (!changed)
        runtime->unchanged_ms = now_ms;
}

void runtime_age(Runtime *runtime) {
    int64_t now_ms = runtime->polling->tick_ms;
    // A poll that is under way has its deadline still to come.
    int64_t grace_ms = WINDOW_MS + (runtime->remote ? 2 * runtime->polling->period_ms : 0);
    // This process may have been stopped since the last answer.
    if (runtime->source.health == HEALTH_OK && http_busy(runtime->link) &&
        now_ms - runtime->source.answered_ms > WINDOW_MS + grace_ms) {
        runtime->source.health = HEALTH_TIMEOUT;
        TEXT_SET(runtime->source.error, "no answer yet");
    }
    bool failing = runtime->source.health != HEALTH_OK;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        ReadingList *list = &runtime->readings.figures[figure];
        int64_t age_ms = now_ms - list->read_ms, period = figure >= FIGURE_HLO_QUEUE ? 30 * SECOND_MS : WINDOW_MS;
        if (runtime->thrifty && figure != FIGURE_DUTY)
            period = figure == FIGURE_HBM_USED ? THRIFTY_MEMORY_MS : period * THRIFTY_SLOWDOWN;
        list->stale = failing || (figure != FIGURE_HBM_TOTAL && age_ms > period + grace_ms);
        if (list->stale && age_ms > STALE_KEPT_MS &&
            (figure != FIGURE_HBM_TOTAL || now_ms - runtime->source.answered_ms > STALE_KEPT_MS))
            list->count = 0;
    }
}
