#include "log_state.h"

#include "base/clock.h"
#include "base/mem.h"
#include "joblog/tell.h"

// libtpu keeps its lines back for up to 30 s.
#define BUFFERED_MS MINUTE_MS
#define OLDEST_STAMP_MS (24 * HOUR_MS)
// Time zones differ by multiples of this.
#define ZONE_STEP_MS (30 * MINUTE_MS)
// In a job that is younger than this, every line of the backlog is about as old as the file's last change.
#define YOUNG_MS (10 * SECOND_MS)
#define NO_STREAM (-1)

void timed_events_add(TimedEvents *events, TimedEvent event) {
    if (events->count == TIMED_EVENT_LIMIT)
        REMOVE(events->items, events->count, 0);
    events->items[events->count++] = event;
}

void timed_events_add_all(TimedEvents *events, const TimedEvents *more) {
    for (int i = 0; i < more->count; i++)
        timed_events_add(events, more->items[i]);
}

// Whether a line of the current batch can really have been written at the time of its stamp.
static bool is_plausible(const LogState *state, int64_t stamp_ms) {
    const LogBatch *batch = &state->batch;
    int64_t earliest_ms = batch->written_ms - (batch->is_backlog ? OLDEST_STAMP_MS : BUFFERED_MS);
    earliest_ms = MAX(earliest_ms, state->started_ms - SECOND_MS);
    return stamp_ms >= earliest_ms && stamp_ms <= batch->written_ms;
}

static void on_record(void *context, const LogRecord *record) {
    LogState *state = context;
    state->progressing |= 1U << state->batch.stream;
    state->batch.has_records = true;
    state->batch.stamp_ms = record->wall_ms;
    if (!isnan(record->step))
        state->step = record->step;
}

// An event of a backlog is reported only once, and only if its time is known.
static bool may_report_event(const LogState *state, bool is_dated) {
    if (!state->batch.is_backlog)
        return true;
    if (state->rereading)
        return false;
    bool job_is_young = state->started_ms && state->batch.written_ms - state->started_ms < YOUNG_MS;
    return is_dated || job_is_young;
}

static void on_event(void *context, const LogEvent *event) {
    LogState *state = context;
    LogBatch *batch = &state->batch;
    bool is_dated = is_plausible(state, event->wall_ms);
    int64_t wall_ms = is_dated ? event->wall_ms : batch->written_ms;
    state->last_event_ms[event->kind] = wall_ms;
    if (event->kind == EVENT_COMPILE && event->seconds < LEAST_COMPILATION_S)
        return;
    if (state->event_stream[event->kind] == NO_STREAM)
        state->event_stream[event->kind] = batch->stream;
    if (state->event_stream[event->kind] == batch->stream && may_report_event(state, is_dated))
        timed_events_add(&batch->events, (TimedEvent){.event = joblog_event(event, state->step), .wall_ms = wall_ms});
}

void log_state_reset(LogState *state) {
    if (state->log)
        joblog_free(state->log);
    tail_free(&state->tail);
    *state = (LogState){.log = joblog_new(&(LogListener){.record = on_record, .event = on_event, .context = state}),
                        .started_ms = state->started_ms,
                        .total_steps = state->total_steps,
                        .step = NAN,
                        .changed = true};
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        state->event_stream[kind] = NO_STREAM;
    if (state->total_steps > 0)
        joblog_hint_total_steps(state->log, state->total_steps);
}

void log_state_begin(LogState *state, int stream, int64_t written_ms, bool is_backlog) {
    state->batch = (LogBatch){.stream = stream, .written_ms = written_ms, .is_backlog = is_backlog};
    joblog_hint_time(state->log, written_ms);
}

void log_state_keep_lines(LogState *state) {
    state->batch.feeds_tail = true;
    tail_begin(&state->tail, state->batch.stream);
}

void log_state_skip(LogState *state, int64_t bytes) {
    joblog_skip(state->log, state->batch.stream, bytes);
    if (state->batch.feeds_tail)
        tail_skip(&state->tail, true);
}

void log_state_feed(LogState *state, const char *bytes, size_t length) {
    const LogBatch *batch = &state->batch;
    int64_t arrival_ms = batch->is_backlog ? 0 : batch->written_ms;
    joblog_feed(state->log, batch->stream, bytes, length, arrival_ms);
    if (batch->feeds_tail)
        tail_feed(&state->tail, bytes, length);
}

// Whether the last stamp is behind the file's time by just the difference between two time zones.
static bool seems_of_other_zone(const LogBatch *batch) {
    int64_t behind_ms = batch->written_ms - batch->stamp_ms;
    return behind_ms >= ZONE_STEP_MS && behind_ms % ZONE_STEP_MS < MINUTE_MS;
}

void log_state_finish(LogState *state, bool stream_ended) {
    const LogBatch *batch = &state->batch;
    if (stream_ended)
        joblog_end(state->log, batch->stream);
    else
        joblog_pause(state->log, batch->stream);
    state->changed = true;

    bool is_stamped_backlog = batch->is_backlog && batch->stamp_ms;
    bool is_other_zone = is_stamped_backlog && seems_of_other_zone(batch);
    if (!is_other_zone)
        timed_events_add_all(&state->events, &batch->events);
    if (!batch->has_records)
        return;
    // A job that hangs may go on printing other things, so a stamp dates its progress better than the file's time does.
    bool trusts_stamp = is_stamped_backlog && !is_other_zone && is_plausible(state, batch->stamp_ms);
    int64_t progress_ms = trusts_stamp ? batch->stamp_ms : batch->written_ms;
    state->progress_ms = MAX(state->progress_ms, progress_ms);
}

void log_state_fill_job(const LogState *state, Job *job) {
    LogProgress progress = joblog_progress(state->log, LOG_RECENT);
    progress.last_wall_ms = state->progress_ms;
    LogFacts facts = *joblog_facts(state->log);
    LogEvent ending;
    if (facts.ending) {
        ending = *facts.ending;
        ending.wall_ms = state->last_event_ms[ending.kind];
        bool is_before_job = ending.wall_ms && ending.wall_ms < state->started_ms - SECOND_MS;
        facts.ending = is_before_job ? NULL : &ending;
    }
    joblog_tell(&progress, &facts, job);
}
