#include "joblog/joblog.h"

#include "base/mem.h"
#include "events.h"
#include "phrases.h"
#include "serving.h"
#include "tracker.h"

#include <math.h>
#include <stdlib.h>

#define FRAMES_A_LINE 64

enum { TABLE_GATES, TABLE_PRODUCERS, TABLE_STATEMENTS, TABLE_PATTERNS };

// A line with none of these, and no producer's mark, has no progress in it.
static const char *const GATES[] = {"loss", "step", "epoch", "iter", "batch", "/sec", "ok/s", "ns/s"};

struct JobLog {
    LogListener listener;
    Phrases phrases;
    Lines streams[JOBLOG_STREAMS];
    Calendar calendar;
    Tracker tracker;
    Serving serving;
    Pace serving_pace;
    Events events;
    const char *trainer, *server;
    double hinted_total;
    int devices;
    const Generation *generation;
    int64_t records, first_wall_ms, last_wall_ms;
    bool steps_begun;
    unsigned streams_with_records;
    // Of the bytes being read.
    int stream;
    int64_t arrivals_ms[JOBLOG_STREAMS];
};

static bool is_serving(const JobLog *log) {
    return log->server && !log->tracker.trains;
}

static const Pace *pace_of(const JobLog *log) {
    return is_serving(log) ? &log->serving_pace : &log->tracker.pace;
}

// `text` is NULL where a time in it would not be the line's.
static LineTime moment_of(JobLog *log, const Line *line, const char *text) {
    LineTime moment = {{.seconds = NAN}, log->arrivals_ms[log->stream]};
    if (text)
        moment.stamp = stamp_find(&log->calendar, text);
    if (line->stamp && !moment.stamp.wall_ms)
        moment.stamp = stamp_find(&log->calendar, line->stamp);
    return moment;
}

static void tell_event(JobLog *log, LogEvent event, const Pattern *pattern, const LineTime *moment) {
    event.wall_ms = moment_wall_ms(moment);
    event.elapsed_s = pace_elapsed_s(pace_of(log), moment);
    // Another stream's backlog may be read after steps that came later.
    event.after_steps = log->steps_begun && (!event.wall_ms || event.wall_ms >= log->first_wall_ms);
    if (events_add(&log->events, &event, pattern, log->stream) && log->listener.event)
        log->listener.event(log->listener.context, &event);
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

static void tell_outcome(JobLog *log, const LineResult *result, const LineTime *moment) {
    if (result->advanced)
        events_progress(&log->events);
    if (result->recorded)
        tell_record(log, &result->record);
    if (result->loss_broke)
        tell_event(log, event_of(EVENT_NAN_LOSS), NULL, moment);
    if (result->evaluated)
        tell_event(log, event_of(EVENT_EVAL), NULL, moment);
}

static void read_server(JobLog *log, const Producer *producer, const Line *line) {
    if (!serving_read(&log->serving, producer->server, line->text))
        return;
    LineTime moment = moment_of(log, line, line->text);
    LogRate none = {NAN, COVERS_UNKNOWN};
    log->server = producer->name;
    pace_record(&log->serving_pace, &moment, 0, NAN);
    events_progress(&log->events);
    if (is_serving(log))
        tell_record(log,
                    &(LogRecord){LOG_SERVING, moment_wall_ms(&moment), pace_elapsed_s(&log->serving_pace, NULL), NAN,
                                 NAN, false, NAN, none, none, none, serving_figures(&log->serving, LOG_RECENT)});
}

static void read_statement(JobLog *log, SettingKind fact, const char *text, const Hit *hit) {
    const char *at = hit->end + strspn(hit->end, " :='\"");
    Number number;
    if (hit->start > text && (is_letter(hit->start[-1]) || hit->start[-1] == '_'))
        return;
    if (fact == STATED_GENERATION && !log->generation)
        log->generation = generation_by_name(at);
    if (!scan_number(at, &number) || !number.whole || number.value < 1 || number.value > INT32_MAX)
        return;
    double *places[STATED_COUNT] = {&log->tracker.stated_total, &log->tracker.likely_total, &log->tracker.epochs.total,
                                    &log->tracker.epochs.steps_each};
    if (places[fact])
        *places[fact] = number.value;
    if (fact == STATED_DEVICES)
        log->devices = (int)number.value;
}

static void read_fields(JobLog *log, const Producer *producer, const Line *line) {
    Fields fields;
    LineResult result;
    result.recorded = result.advanced = result.loss_broke = false;
    fields_clear(&fields);
    fields_read(&fields, line->text, line->cut);
    producer_apply(producer, &fields);
    bool timed = fields.evaluated || tracker_wants(&fields, producer->traits);
    LineTime moment = moment_of(log, line, timed ? line->text : NULL);
    tracker_line(&log->tracker, &fields, producer->traits, &moment, &result);
    if (result.recorded && producer->name && (!log->trainer || producer->covers))
        log->trainer = producer->name;
    tell_outcome(log, &result, &moment);
}

static void read_text(JobLog *log, const Line *line) {
    Hit hits[HIT_LIMIT];
    Producer producer = {0};
    bool gated = false;
    int count = phrases_find(&log->phrases, line->text, line->length, hits);
    for (const Hit *hit = hits; hit < hits + count; hit++) {
        LogEvent event;
        gated |= hit->table <= TABLE_PRODUCERS;
        if (hit->table == TABLE_PRODUCERS) {
            const Producer *row = &PRODUCERS[hit->row];
            if (row->traits & TRAIT_QUOTES)
                return;
            unsigned traits = producer.traits | row->traits;
            if (!producer.mark || row->covers > producer.covers)
                producer = *row;
            producer.traits = traits;
        } else if (hit->table == TABLE_STATEMENTS) {
            read_statement(log, STATEMENTS[hit->row].fact, line->text, hit);
        } else if (hit->table == TABLE_PATTERNS &&
                   pattern_read(&PATTERNS[hit->row], line->text, hit->start, hit->end, &event)) {
            LineTime moment = moment_of(log, line, line->text);
            if (event.kind == EVENT_NAN_LOSS)
                tracker_diverge(&log->tracker, strstr(PATTERNS[hit->row].mark, "nan") ? NAN : INFINITY);
            tell_event(log, event, &PATTERNS[hit->row], &moment);
        }
    }
    if (producer.server)
        read_server(log, &producer, line);
    else if (gated && !(producer.traits & TRAIT_SETTINGS))
        read_fields(log, &producer, line);
}

static void read_frame(JobLog *log, const Frame *frame, const Line *line) {
    LineResult result;
    result.recorded = result.advanced = result.loss_broke = false;
    // Only a logger's prefix is left of the text.
    LineTime moment = moment_of(log, line, isnan(frame->elapsed_s) && frame->style == BAR_TQDM ? line->text : NULL);
    tracker_frame(&log->tracker, frame, &moment, &result);
    if (result.recorded && frame->style == BAR_KERAS)
        log->trainer = "Keras";
    tell_outcome(log, &result, &moment);
}

static void read_line(void *context, Line *line) {
    JobLog *log = context;
    Frame frame;
    if (!line->unfinished)
        events_line(&log->events, log->stream);
    for (int i = 0; i < FRAMES_A_LINE && frame_read(line->text, line->unfinished || line->cut, &frame); i++) {
        if (line->unfinished && !frame.closed)
            return;
        read_frame(log, &frame, line);
        if (!frame.rest || !*skip_spaces(frame.rest))
            return;
        line->length -= (size_t)(frame.rest - line->text);
        line->text = frame.rest;
    }
    if (!line->unfinished)
        read_text(log, line);
}

JobLog *joblog_new(const LogListener *listener) {
    JobLog *log = mem_alloc(sizeof *log);
    if (listener)
        log->listener = *listener;
    log->hinted_total = NAN;
    words_prepare();
    tracker_init(&log->tracker);
    for (int i = 0; i < COUNT_OF(GATES); i++)
        phrases_add(&log->phrases, GATES[i], TABLE_GATES, 0);
    for (int i = 0; i < PRODUCER_COUNT; i++)
        phrases_add(&log->phrases, PRODUCERS[i].mark, TABLE_PRODUCERS, i);
    for (int i = 0; i < STATEMENT_COUNT; i++)
        phrases_add(&log->phrases, STATEMENTS[i].mark, TABLE_STATEMENTS, i);
    for (int i = 0; i < PATTERN_COUNT; i++)
        phrases_add(&log->phrases, PATTERNS[i].mark, TABLE_PATTERNS, i);
    return log;
}

void joblog_free(JobLog *log) {
    free(log);
}

void joblog_hint_time(JobLog *log, int64_t wall_ms) {
    calendar_set_now(&log->calendar, wall_ms);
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

void joblog_pause(JobLog *log, int stream) {
    lines_peek(select_stream(log, stream), read_line, log);
}

void joblog_skip(JobLog *log, int stream, int64_t bytes) {
    lines_drop(select_stream(log, stream), true);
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
}

LogProgress joblog_progress(const JobLog *log, LogSpan span) {
    const Pace *pace = pace_of(log);
    LogProgress progress = {.kind = log->tracker.trains ? LOG_TRAINING : LOG_KIND_UNKNOWN,
                            .producer = log->trainer,
                            .serving = serving_figures(&log->serving, span),
                            .records = log->records,
                            .last_wall_ms = log->last_wall_ms,
                            .steps_a_record = pace->last_move > 0 ? pace->last_move : NAN,
                            .longest_gap_s = pace->longest_gap_s > 0 ? pace->longest_gap_s : NAN,
                            .elapsed_s = pace_elapsed_s(pace, NULL),
                            .devices = log->devices,
                            .generation = log->generation};
    tracker_progress(&log->tracker, span, &progress);
    if (isnan(progress.total_steps) && !(progress.step > log->hinted_total))
        progress.total_steps = log->hinted_total;
    if (is_serving(log)) { // its bars are of its start-up
        progress.kind = LOG_SERVING;
        progress.producer = log->server;
        progress.step = progress.total_steps = progress.wall_step_s = NAN;
        progress.step_s = NAN;
        progress.timings = 0;
    }
    return progress;
}

const LogFacts *joblog_facts(const JobLog *log) {
    return &log->events.facts;
}
