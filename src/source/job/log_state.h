// Holds what a job's log has said so far, and works out when its lines were really written. A line's own stamp cannot
// simply be believed, as it may be of any time zone or year. All times here are on the wall clock.
#pragma once

#include "joblog/joblog.h"
#include "model/sample.h"
#include "tail.h"

#define TIMED_EVENT_LIMIT 24

typedef struct {
    Event event;
    int64_t wall_ms;
} TimedEvent;

// The latest events, with the oldest first.
typedef struct {
    TimedEvent items[TIMED_EVENT_LIMIT];
    int count;
} TimedEvents;

// The bytes of one stream that are fed between log_state_begin and log_state_finish.
typedef struct {
    int stream;
    int64_t written_ms;
    bool is_backlog;    // the lines were there already when the stream was opened
    bool feeds_tail;    // its lines are kept for the screen
    bool has_records;   // some line has reported progress
    int64_t stamp_ms;   // of the last such line, or 0
    TimedEvents events; // held back until the stamps are known to be of this time zone
    bool has_line_numbers;
} LogBatch;

typedef struct {
    JobLog *log;
    int64_t started_ms; // the job's start, or 0
    double total_steps; // from the job's arguments, or NaN
    double step;
    int64_t progress_ms;                     // when progress was last logged
    int64_t last_event_ms[EVENT_KIND_COUNT]; // when each kind of event was last logged
    unsigned progressing;                    // a bit for each stream that has reported progress
    // Two streams may report the same events, so each kind is taken only from the first stream that had one.
    int event_stream[EVENT_KIND_COUNT];
    TimedEvents events; // not yet handed to the collector
    bool changed;       // since it was last handed to the collector
    bool rereading;     // the events of a backlog have been reported before
    LogBatch batch;
    Tail tail;
} LogState;

// Forgets all that was read, but keeps `started_ms` and `total_steps`. The state must not move in memory afterwards.
void log_state_reset(LogState *state);
// Begins a batch of bytes from one stream. They were written at `written_ms`, or for a backlog at any time up to then.
void log_state_begin(LogState *state, int stream, int64_t written_ms, bool is_backlog);
// Has the lines of the batch that was just begun kept in the tail too.
void log_state_keep_lines(LogState *state);
// Says that so many bytes of the batch are not read, and that the next may be the rest of a line.
void log_state_skip(LogState *state, int64_t bytes);
void log_state_feed(LogState *state, const char *bytes, size_t length);
// Ends the batch. With `stream_ended`, an unfinished last line is read too.
void log_state_finish(LogState *state, bool stream_ended);
// Sets the job's figures and facts from what the log has said.
void log_state_fill_job(const LogState *state, Job *job);
// Drops the oldest event if the list is full.
void timed_events_add(TimedEvents *events, TimedEvent event);
void timed_events_add_all(TimedEvents *events, const TimedEvents *more);
