// What a log says has happened: its saves, evaluations and compilations, and whether it ends in a failure.
#pragma once

#include "joblog/joblog.h"

typedef struct {
    LogFacts facts;
    const char *compiler; // the format that reports compilations. Each reports them all, so one is enough
    bool compiler_is_timed;
    bool repeats[EVENT_KIND_COUNT]; // there has been one since the last progress
    int ending_stream;
    int64_t since_ending;              // lines of that stream
    int64_t failed_at, harmless_until; // numbers of lines
    bool last_error_was_harmless;      // and no progress has followed it
    bool saving, saving_blocks;
    double saving_step, checkpoint_step;
    double restored_step, save_s;
    bool has_just_started; // it has said so, and no progress has followed
} Events;

void events_init(Events *events);
// Takes a line that is no progress. `event` has its time, and `step` is the job's present one. Returns true if that
// makes an event which has not been told before, and then fills in the rest of it.
bool events_take(Events *events, const LineEvent *line, int stream, double step, LogEvent *event);
// The same for an event of this kind that the figures show, and that does not end the job.
bool events_add(Events *events, EventKind kind, LogEvent *event);
void events_line(Events *events, int stream);
// The steps have fallen back to `step`. Call this before events_progress.
void events_restart(Events *events, double step);
void events_progress(Events *events);
