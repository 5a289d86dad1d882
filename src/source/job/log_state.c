#include "log_state.h"

#include "base/clock.h"
#include "base/mem.h"
#include "joblog/tell.h"

#include <string.h>

// libtpu keeps its lines back for up to 30 s.
#define BUFFERED_MS MINUTE_MS
#define OLDEST_STAMP_MS (24 * HOUR_MS)
#define ZONE_STEP_MS (30 * MINUTE_MS)
// All of so young a job's backlog is about as old as its file.
#define YOUNG_MS (10 * SECOND_MS)

void timed_events_add(TimedEvents *events, TimedEvent event) {
    if (events->count == TIMED_EVENT_LIMIT)
        memmove(events->items, events->items + 1, (size_t)--events->count * sizeof event);
    events->items[events->count++] = event;
}

static bool is_plausible(const LogState *state, int64_t stamp_ms) {
    int64_t earliest_ms = state->written_ms - (state->backlog ? OLDEST_STAMP_MS : BUFFERED_MS);
    return stamp_ms >= MAX(earliest_ms, state->started_ms - SECOND_MS) && stamp_ms <= state->written_ms;
}

static void on_record(void *context, const LogRecord *record) {
    LogState *state = context;
    state->progressing |= 1U << state->stream;
    state->has_records = true;
    state->stamp_ms = record->wall_ms;
    state->step = isnan(record->step) ? state->step : record->step;
}

static void on_event(void *context, const LogEvent *event) {
    LogState *state = context;
    bool dated = is_plausible(state, event->wall_ms);
    int64_t wall_ms = dated ? event->wall_ms : state->written_ms;
    state->trouble_ms[event->kind] = wall_ms;
    if (event->kind == EVENT_COMPILE && event->seconds < LEAST_COMPILATION_S)
        return;
    int *teller = &state->tellers[event->kind];
    *teller = *teller ? *teller : state->stream + 1;
    bool young = state->started_ms && state->written_ms - state->started_ms < YOUNG_MS;
    if (*teller == state->stream + 1 && (!state->backlog || (!state->repeating && (dated || young))))
        timed_events_add(&state->pending, (TimedEvent){joblog_event(event, state->step), wall_ms});
}

void log_state_reset(LogState *state) {
    if (state->log)
        joblog_free(state->log);
    *state = (LogState){.log = joblog_new(&(LogListener){on_record, on_event, state}),
                        .started_ms = state->started_ms,
                        .total_steps = state->total_steps,
                        .step = NAN,
                        .changed = true};
    if (state->total_steps > 0)
        joblog_hint_total_steps(state->log, state->total_steps);
}

void log_state_begin(LogState *state, int stream, int64_t written_ms, bool backlog) {
    state->stream = stream;
    state->written_ms = written_ms;
    state->backlog = backlog;
    state->has_records = false;
    state->pending.count = 0;
    joblog_hint_time(state->log, written_ms);
}

void log_state_feed(LogState *state, const char *bytes, size_t length) {
    joblog_feed(state->log, state->stream, bytes, length, state->backlog ? 0 : state->written_ms);
}

void log_state_finish(LogState *state, bool ended) {
    (ended ? joblog_end : joblog_pause)(state->log, state->stream);
    int64_t behind_ms = state->written_ms - state->stamp_ms;
    bool stamped = state->backlog && state->has_records && state->stamp_ms;
    bool other_zone = stamped && behind_ms >= ZONE_STEP_MS && behind_ms % ZONE_STEP_MS < MINUTE_MS;
    // A job that hangs may go on printing other things, so the file's time is only the latest that it can be.
    bool dated = stamped && !other_zone && is_plausible(state, state->stamp_ms);
    if (state->has_records)
        state->logged_ms = MAX(state->logged_ms, dated ? state->stamp_ms : state->written_ms);
    for (int i = 0; !other_zone && i < state->pending.count; i++)
        timed_events_add(&state->events, state->pending.items[i]);
    state->changed = true;
}

void log_state_fill_job(const LogState *state, Job *job) {
    LogProgress progress = joblog_progress(state->log, LOG_RECENT);
    LogFacts facts = *joblog_facts(state->log);
    LogEvent ending;
    progress.last_wall_ms = state->logged_ms;
    if (facts.ending) {
        ending = *facts.ending;
        ending.wall_ms = state->trouble_ms[ending.kind];
        facts.ending = ending.wall_ms && ending.wall_ms < state->started_ms - SECOND_MS ? NULL : &ending;
    }
    joblog_tell(&progress, &facts, job);
}
