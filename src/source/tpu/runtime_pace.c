// Decides when each of a runtime's metrics is due, and when its last answer is too old.
#include "runtime_metrics.h"

#include "base/mem.h"

// For so many windows the time of the runtime's refresh is trusted, once it has been found.
#define WINDOWS_IN_STEP 12
#define LARGE_POD_SLOWDOWN 5
// A host with many jobs asks each of them this many times less often, except for duty and memory.
#define THRIFTY_SLOWDOWN 6
#define THRIFTY_MEMORY_MS (3 * WINDOW_MS)
#define OPEN_STATUS_MS (2 * SECOND_MS)
#define HLO_PERIOD_MS (30 * SECOND_MS)
// The cores' state is asked for when work has stopped for between these times.
#define SUSPECT_FROM_MS (2 * MINUTE_MS)
#define SUSPECT_UNTIL_MS (5 * MINUTE_MS)

bool runtime_in_background(const Runtime *runtime) {
    return runtime->remote && !runtime->details;
}

// The period of a query that an open view asks for.
static int64_t wanted_period_ms(const Runtime *runtime, int id) {
    bool is_plain_status = id == QUERY_STATUS && !(runtime->details & WANT_HLO_LOCATION);
    return is_plain_status ? OPEN_STATUS_MS : WINDOW_MS;
}

static int64_t background_period_ms(const Runtime *runtime, int id) {
    int64_t usual_ms = RUNTIME_QUERIES[id].remote_s * SECOND_MS;
    return runtime->polling->large_pod && id > QUERY_HBM_USED ? usual_ms * LARGE_POD_SLOWDOWN : usual_ms;
}

static int64_t routine_period_ms(const Runtime *runtime, int id) {
    int64_t usual_ms = RUNTIME_QUERIES[id].local_s * SECOND_MS;
    if (!runtime->one_of_many || id == QUERY_HBM_TOTAL)
        return usual_ms;
    if (id != QUERY_HBM_USED)
        return usual_ms * THRIFTY_SLOWDOWN;
    // While duty reads 0, memory is the sign of work.
    return runtime->any_at_zero ? usual_ms : THRIFTY_MEMORY_MS;
}

// The time between two calls of a query other than duty, or 0 if it is not to be made.
static int64_t period_ms(const Runtime *runtime, int id) {
    const RuntimeQuery *query = &RUNTIME_QUERIES[id];
    if (query->wanted_by & runtime->details)
        return wanted_period_ms(runtime, id);
    if (id == QUERY_STATUS && runtime->pod_has_hung)
        return MINUTE_MS;
    if (runtime_in_background(runtime))
        return background_period_ms(runtime, id);
    // While duty reads 0, the count of programs tells a stuck gauge from a real stop.
    if (query->slot == FIGURE_HLO_COUNT && runtime->any_at_zero)
        return WINDOW_MS;
    // The cores' state tells a hang from a rest.
    int64_t stopped_ms = runtime->polling->tick_ms - runtime->working_ms;
    if (id == QUERY_STATUS && stopped_ms >= SUSPECT_FROM_MS && stopped_ms < SUSPECT_UNTIL_MS)
        return MINUTE_MS;
    return routine_period_ms(runtime, id);
}

uint32_t runtime_due_queries(const Runtime *runtime) {
    int64_t now_ms = runtime->polling->tick_ms;
    uint32_t due = 0;
    for (int id = QUERY_HBM_USED; id < RUNTIME_QUERY_COUNT; id++) {
        int64_t period = period_ms(runtime, id);
        if (period && now_ms >= runtime->barred_until_ms[id] && now_ms - runtime->asked_ms[id] >= period)
            due |= QUERY_BIT(id);
    }
    return due;
}

// A change within a second of a poll that showed none gives the time of the refresh.
static void update_windows_in_step(Runtime *runtime, bool changed) {
    if (!changed)
        runtime->windows_in_step = 0;
    else if (runtime->polling->tick_ms - runtime->unchanged_ms <= SECOND_MS)
        runtime->windows_in_step = WINDOWS_IN_STEP;
    else if (runtime->windows_in_step > 0)
        runtime->windows_in_step--;
}

// The runtime refreshes its figures every 5 s. It is polled each second until a change has shown when, and from then on
// just after each refresh. Now and then a poll goes just before it, to notice if the refresh has come earlier.
static int64_t wait_for_refresh_ms(int windows_in_step) {
    if (windows_in_step == 0)
        return SECOND_MS;
    return windows_in_step == 1 ? WINDOW_MS - SECOND_MS : WINDOW_MS;
}

void runtime_follow_refresh(Runtime *runtime, bool changed) {
    const Polling *polling = runtime->polling;
    int64_t now_ms = polling->tick_ms;
    if (runtime_in_background(runtime)) {
        runtime->poll_ms = now_ms + polling->period_ms - (now_ms + runtime->phase_ms) % polling->period_ms;
    } else if (runtime->one_of_many) {
        // All of a host's runtimes are polled on one tick, so that they share its wake-ups.
        runtime->poll_ms = now_ms + WINDOW_MS - now_ms % WINDOW_MS;
    } else if (polling->options->interval_ms >= WINDOW_MS) {
        runtime->poll_ms = now_ms + WINDOW_MS;
    } else {
        update_windows_in_step(runtime, changed);
        runtime->poll_ms = now_ms + wait_for_refresh_ms(runtime->windows_in_step);
    }
    if (!changed)
        runtime->unchanged_ms = now_ms;
}

// How old a figure's readings get before the next are asked for.
static int64_t figure_period_ms(const Runtime *runtime, Figure figure) {
    int64_t usual_ms = figure >= FIGURE_HLO_QUEUE ? HLO_PERIOD_MS : WINDOW_MS;
    if (!runtime->one_of_many || figure == FIGURE_DUTY)
        return usual_ms;
    return figure == FIGURE_HBM_USED ? THRIFTY_MEMORY_MS : usual_ms * THRIFTY_SLOWDOWN;
}

static void age_figure(Runtime *runtime, Figure figure, int64_t grace_ms) {
    ReadingList *list = &runtime->readings.figures[figure];
    int64_t now_ms = runtime->polling->tick_ms;
    int64_t age_ms = now_ms - list->read_ms;
    list->stale = runtime->source.health != HEALTH_OK;
    // The total of HBM does not change, so it holds for as long as the runtime answers.
    if (figure == FIGURE_HBM_TOTAL)
        age_ms = MIN(age_ms, now_ms - runtime->source.answered_ms);
    else if (age_ms > figure_period_ms(runtime, figure) + grace_ms)
        list->stale = true;
    if (list->stale && age_ms > STALE_KEPT_MS)
        list->count = 0;
}

void runtime_age(Runtime *runtime) {
    // A poll that is under way has its deadline still to come.
    int64_t grace_ms = WINDOW_MS + (runtime->remote ? 2 * runtime->polling->period_ms : 0);
    // tputop itself may have been stopped since the last answer, which must then not pass for a fresh one.
    bool answer_is_old = runtime->polling->tick_ms - runtime->source.answered_ms > WINDOW_MS + grace_ms;
    if (runtime->source.health == HEALTH_OK && answer_is_old && http_busy(runtime->link)) {
        runtime->source.health = HEALTH_TIMEOUT;
        TEXT_SET(runtime->source.error, "no answer yet");
    }
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        age_figure(runtime, figure, grace_ms);
}
