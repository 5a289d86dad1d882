// A job's log and the times at which its lines were really written. A line's own stamp may be of any zone or year.
#pragma once

#include "joblog/joblog.h"
#include "model/sample.h"

#define TIMED_EVENT_LIMIT 24

typedef struct {
    Event event;
    int64_t wall_ms;
} TimedEvent;

// The latest ones.
typedef struct {
    TimedEvent items[TIMED_EVENT_LIMIT];
    int count;
} TimedEvents;

typedef struct {
    JobLog *log;
    int64_t started_ms; // the job's start, or 0. All times here are the wall's
    double total_steps, step;
    int64_t logged_ms, trouble_ms[EVENT_KIND_COUNT];
    unsigned progressing;          // a bit for each stream that has told of progress
    int tellers[EVENT_KIND_COUNT]; // one more than the stream that tells of the kind, as two may
    TimedEvents events;
    bool changed, repeating; // `repeating`: this backlog's events have been told before

    // Of what is being fed.
    int stream;
    int64_t written_ms, stamp_ms;
    bool backlog, has_records;
    TimedEvents pending;
} LogState;

// Forgets all that was heard. The hearing must not move afterwards.
void log_state_reset(LogState *state);
// What is fed between these two calls was written up to `written_ms`: for a backlog at any time before, else just then.
void log_state_begin(LogState *state, int stream, int64_t written_ms, bool backlog);
void log_state_feed(LogState *state, const char *bytes, size_t length);
void log_state_finish(LogState *state, bool ended);
void log_state_fill_job(const LogState *state, Job *job);
void timed_events_add(TimedEvents *events, TimedEvent event);
