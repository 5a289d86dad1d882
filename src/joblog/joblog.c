// Leads each line through the formats or the fallback, and each of its events to the part that keeps track of that.
#include "joblog/joblog.h"

#include "base/mem.h"
#include "events.h"
#include "failures.h"
#include "guess.h"
#include "matcher.h"
#include "rejoin.h"
#include "serving.h"
#include "tracker.h"

#include <stdlib.h>

struct JobLog {
    LogListener listener;
    Lines streams[JOBLOG_STREAMS];
    Rejoiner rejoiner;
    Matcher matcher;
    Guesser guesser;
    Calendar calendar;
    Tracker tracker;
    Serving serving;
    Pace serving_pace;
    Events events;
    FailureReader failures;
    const char *server; // the format of its lines
    double hinted_total;
    int devices;
    const Generation *generation;
    int64_t records, first_wall_ms, last_wall_ms;
    bool steps_begun;
    bool line_has_progress; // the one that is being read
    unsigned streams_with_records;
    int stream; // the one that is being read
    int64_t arrivals_ms[JOBLOG_STREAMS];
};

static bool is_serving(const JobLog *log) {
    return log->server && !log->tracker.trains;
}

static const Pace *pace_of(const JobLog *log) {
    return is_serving(log) ? &log->serving_pace : &log->tracker.pace;
}

static LineTime time_of(JobLog *log, const LineEvent *event, const Line *line) {
    LineTime time = {.stamp.seconds = NAN, .arrival_ms = log->arrivals_ms[log->stream]};
    double unix_s = event->values[SAID_UNIX_S];
    // A time after a bar's frame is that of another line, which was glued on.
    bool has_own_clock =
        event->kind == SAYS_BAR && (line_event_has(event, SAID_ELAPSED_S) || event->flags & LINE_EPOCH_MEANS);
    if (!isnan(unix_s))
        time.stamp = stamp_of_unix_time(unix_s);
    if (isnan(time.stamp.seconds) && !has_own_clock)
        time.stamp = stamp_find(&log->calendar, line->text);
    if (line->stamp && !time.stamp.wall_ms)
        time.stamp = stamp_find(&log->calendar, line->stamp);
    if (isnan(time.stamp.seconds) && !has_own_clock)
        time.stamp = stamp_find(&log->calendar, log->rejoiner.lead_in);
    log->events.facts.day_first = log->calendar.day_first;
    return time;
}

static LogEvent event_at(const JobLog *log, const LineTime *time) {
    LogEvent event = {.wall_ms = line_time_wall_ms(time), .elapsed_s = pace_elapsed_s(pace_of(log), time)};
    event.step = NAN;
    event.seconds = NAN;
    event.asked_bytes = NAN;
    event.available_bytes = NAN;
    // Another stream's backlog may be read after steps that came later.
    event.after_steps = log->steps_begun && (!event.wall_ms || event.wall_ms >= log->first_wall_ms);
    return event;
}

static void tell_event(const JobLog *log, const LogEvent *event) {
    if (log->listener.event)
        log->listener.event(log->listener.context, event);
}

static void add_event(JobLog *log, EventKind kind, const LineTime *time) {
    LogEvent event = event_at(log, time);
    if (events_add(&log->events, kind, &event))
        tell_event(log, &event);
}

static void tell_record(JobLog *log, const LogRecord *record) {
    log->records++;
    log->streams_with_records |= 1U << log->stream;
    log->last_wall_ms = record->wall_ms;
    if (!log->steps_begun && record->kind) {
        log->steps_begun = true;
        log->first_wall_ms = record->wall_ms;
    }
    if (log->listener.record)
        log->listener.record(log->listener.context, record);
}

static void note_progress(JobLog *log) {
    events_progress(&log->events);
    failures_progress(&log->failures, pace_elapsed_s(pace_of(log), NULL));
}

static void take_serving(JobLog *log, const LineEvent *event, const LineTime *time) {
    log->server = event->format;
    if (!serving_take(&log->serving, event))
        return;
    pace_record(&log->serving_pace, time, 0, NAN);
    note_progress(log);
    LogRecord record = EMPTY_RECORD;
    record.kind = LOG_SERVING;
    record.wall_ms = line_time_wall_ms(time);
    record.elapsed_s = pace_elapsed_s(&log->serving_pace, NULL);
    record.serving = serving_figures(&log->serving, LOG_RECENT);
    if (is_serving(log))
        tell_record(log, &record);
}

static void take_training(JobLog *log, const LineEvent *event, const LineTime *time) {
    LineResult result = {0};
    double step_before = log->tracker.step;
    tracker_take(&log->tracker, event, time, &result);
    if (log->tracker.step < step_before)
        events_restart(&log->events, log->tracker.step);
    if (result.advanced)
        note_progress(log);
    if (result.advanced || result.record.has_loss)
        guess_note_training(&log->guesser);
    if (result.recorded)
        tell_record(log, &result.record);
    if (result.loss_broke)
        add_event(log, EVENT_NAN_LOSS, time);
    if (result.evaluated)
        add_event(log, EVENT_EVAL, time);
}

static void take_timed(void *context, const LineEvent *event, const LineTime *time) {
    JobLog *log = context;
    if (log->listener.line)
        log->listener.line(log->listener.context, event);
    log->line_has_progress |= event->kind == SAYS_STEP || event->kind == SAYS_BAR || event->kind == SAYS_SERVING;
    if (event->kind == SAYS_SERVING)
        take_serving(log, event, time);
    else
        take_training(log, event, time);
    if (event->kind == SAYS_STEP || event->kind == SAYS_BAR)
        return;
    if (event->values[SAID_DEVICES] >= 1 && event->values[SAID_DEVICES] < INT32_MAX)
        log->devices = (int)event->values[SAID_DEVICES];
    if (!log->generation)
        log->generation = event->generation;
    LogEvent happened = event_at(log, time);
    bool is_start = event->kind == SAYS_RESTORE || event->kind == SAYS_START;
    if (is_start && log->listener.start) {
        happened.step = event->values[SAID_STEP];
        log->listener.start(log->listener.context, &happened);
    }
    bool is_harmless =
        event->signature.shows == SHOWS_TRACEBACK && log->events.facts.lines < log->events.harmless_until;
    if (!is_harmless)
        failures_take(&log->failures, event);
    if (events_take(&log->events, event, log->stream, tracker_present_step(&log->tracker), &happened))
        tell_event(log, &happened);
}

static void take_known(void *context, const LineEvent *event, const Line *line) {
    JobLog *log = context;
    if (event->kind == SAYS_STEP)
        guess_yield_to(&log->guesser, event);
    if (event->kind == SAYS_START)
        guess_release(&log->guesser);
    log->guesser.has_failed |= event->kind == SAYS_FAILURE;
    LineTime time = {.stamp.seconds = NAN};
    if (event->kind > SAYS_NOTHING && event->kind != SAYS_SETTING)
        time = time_of(log, event, line);
    take_timed(log, event, &time);
}

// A loop that logs only its evaluations counts the training's steps all the same, as in "step 250 val_loss 4.1". Beside
// anything else that shows training, that count could be of the evaluation's batches.
static void guess_from_evaluation(JobLog *log, const LineShape *shape, const TimedLine *timed) {
    const Tracker *tracker = &log->tracker;
    bool is_alone = !tracker->has_loss && !tracker->bars.leader && isnan(tracker->epochs.last);
    if (is_alone && line_event_has(&timed->event, SAID_STEP) && !line_event_has(&timed->event, SAID_EPOCH))
        guess_line(&log->guesser, shape, *timed, take_timed, log);
    else
        guess_note_evaluation(&log->guesser, shape, &timed->event);
}

// An evaluation's loss and an epoch's heading come seldom, and cannot be mistaken for the step, so they count at once.
static void read_unknown(JobLog *log, const Line *line) {
    TimedLine timed;
    LineEvent *event = &timed.event;
    rejoin_note_header(&log->rejoiner, line);
    rule_begin_event(&(LineRule){.kind = SAYS_EPOCH}, event);
    const LineShape *shape = pairs_read(&log->matcher.pairs, line->text, line->length, line->cut, event);
    if (!event->has)
        return;
    timed.time = time_of(log, event, line);
    bool is_evaluation = shape->evaluates && !line_event_has(event, SAID_LOSS);
    double eval_loss = event->values[SAID_EVAL_LOSS];
    // Before the first step, a whole number is a setting or a placeholder.
    bool is_result = log->steps_begun || fabs(eval_loss - round(eval_loss)) > 0;
    bool has_eval_loss = line_event_has(event, SAID_EVAL_LOSS) && is_result;
    line_event_drop(event, SAID_EVAL_LOSS);
    if (line_event_has(event, SAID_EPOCH) && !is_evaluation)
        take_timed(log, event, &timed.time);
    event->kind = SAYS_STEP;
    if (!is_evaluation && guess_is_worthwhile(event, !isnan(log->tracker.epochs.last)))
        guess_line(&log->guesser, shape, timed, take_timed, log);
    else if (is_evaluation && has_eval_loss && !shape->counts_evaluation)
        guess_from_evaluation(log, shape, &timed);
    if (!has_eval_loss)
        return;
    rule_begin_event(&(LineRule){.kind = SAYS_EVALUATION}, event);
    line_event_set(event, SAID_EVAL_LOSS, eval_loss);
    take_timed(log, event, &timed.time);
}

static void read_line(void *context, Line *line) {
    JobLog *log = context;
    if (!line->unfinished) {
        events_line(&log->events, log->stream);
        rejoin_line(&log->rejoiner, line);
    }
    log->line_has_progress = false;
    if (matcher_read(&log->matcher, line))
        read_unknown(log, line);
    if (!line->unfinished) {
        log->events.facts.progress_lines += log->line_has_progress;
        failures_end_line(&log->failures, line, log->events.facts.ending, &log->events.facts.failure);
    }
    if (log->matcher.given_up)
        log->events.facts.given_up_format = log->matcher.given_up->format->name;
}

JobLog *joblog_new(const LogListener *listener) {
    JobLog *log = mem_alloc(sizeof *log);
    if (listener)
        log->listener = *listener;
    log->hinted_total = NAN;
    matcher_init(&log->matcher, take_known, log);
    tracker_init(&log->tracker);
    events_init(&log->events);
    return log;
}

void joblog_free(JobLog *log) {
    if (log)
        matcher_free(&log->matcher);
    free(log);
}

void joblog_hint_time(JobLog *log, int64_t wall_ms) {
    calendar_set_now(&log->calendar, wall_ms);
}

void joblog_hint_day_first(JobLog *log) {
    log->calendar.day_first = true;
}

void joblog_hint_total_steps(JobLog *log, double steps) {
    log->hinted_total = steps > 0 ? steps : NAN;
}

static Lines *select_stream(JobLog *log, int stream) {
    log->stream = CLAMP(stream, 0, JOBLOG_STREAMS - 1);
    return &log->streams[log->stream];
}

void joblog_feed(JobLog *log, int stream, const void *bytes, size_t length, int64_t arrival_ms) {
    Lines *lines = select_stream(log, stream);
    if (!length)
        return;
    log->arrivals_ms[log->stream] = arrival_ms;
    if (arrival_ms)
        joblog_hint_time(log, arrival_ms);
    lines_feed(lines, bytes, length, read_line, log);
}

void joblog_locate(JobLog *log, int stream, int64_t offset) {
    Lines *lines = select_stream(log, stream);
    lines->uncounted = offset != 0 && (lines->uncounted || offset != lines->fed);
    if (offset != 0)
        return;
    lines->fed = 0;
    lines->newlines = 0;
}

void joblog_pause(JobLog *log, int stream) {
    lines_peek(select_stream(log, stream), read_line, log);
    timing_end_batch(&log->tracker.timing);
}

void joblog_skip(JobLog *log, int stream, int64_t bytes) {
    lines_drop(select_stream(log, stream), true);
    log->streams[log->stream].uncounted = true;
    log->events.facts.skipped += bytes;
    if (log->stream == log->events.ending_stream)
        log->events.facts.ending = NULL;
    log->serving_pace.follows = false;
    if (!log->streams_with_records || (log->streams_with_records & 1U << log->stream))
        tracker_skip(&log->tracker);
}

void joblog_restart(JobLog *log, int stream) {
    lines_drop(select_stream(log, stream), false);
}

void joblog_end(JobLog *log, int stream) {
    lines_flush(select_stream(log, stream), read_line, log);
    timing_end_batch(&log->tracker.timing);
}

static void withhold_training(LogProgress *progress) {
    progress->step = NAN;
    progress->first_step = NAN;
    progress->total_steps = NAN;
    progress->wall_step_s = NAN;
    progress->step_s = NAN;
    progress->has_loss = false;
    progress->loss = NAN;
    progress->best_loss = NAN;
    progress->tokens = EMPTY_RECORD.tokens;
    progress->examples = EMPTY_RECORD.examples;
    progress->tflops = EMPTY_RECORD.tflops;
}

LogProgress joblog_progress(const JobLog *log, LogSpan span) {
    const Pace *pace = pace_of(log);
    LogProgress progress = {.kind = log->tracker.trains ? LOG_TRAINING : LOG_KIND_UNKNOWN,
                            .checkpoint_step = log->events.checkpoint_step,
                            .restored_step = log->events.restored_step,
                            .save_s = log->events.save_s,
                            .serving = serving_figures(&log->serving, span),
                            .records = log->records,
                            .last_wall_ms = log->last_wall_ms,
                            .steps_a_record = pace->last_move > 0 ? pace->last_move : NAN,
                            .longest_gap_s = pace->longest_gap_s > 0 ? pace->longest_gap_s : NAN,
                            .elapsed_s = pace_elapsed_s(pace, NULL),
                            .devices = log->devices,
                            .generation = log->generation};
    tracker_progress(&log->tracker, span, &progress);
    // A checkpoint far ahead of the run is an earlier run's, or the model that this one started from.
    if (progress.checkpoint_step > progress.step + fmax(progress.steps_a_record, 1))
        progress.checkpoint_step = NAN;
    if (isnan(progress.total_steps) && !(progress.step > log->hinted_total))
        progress.total_steps = log->hinted_total;
    // A server's bars are of its start-up.
    if (is_serving(log)) {
        progress.kind = LOG_SERVING;
        progress.format = log->server;
        progress.guessed = false;
    }
    if (is_serving(log) || log->guesser.is_outlived)
        withhold_training(&progress);
    return progress;
}

const LogFacts *joblog_facts(const JobLog *log) {
    return &log->events.facts;
}
