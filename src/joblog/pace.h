// The records' clock, and the mean time of a step with all the stops in it.
#pragma once

#include "joblog/joblog.h"
#include "stamps.h"

#define PACE_MARKS 60 // a minute or more apart

// When a line was written.
typedef struct {
    LineStamp stamp;
    int64_t arrival_ms;
} LineTime;

typedef struct {
    double steps, elapsed_s;
} Mark;

// A clock's last reading, and the elapsed time that it stood for.
typedef struct {
    bool set;
    double seconds, elapsed_s;
} Bearing;

// Zeroed memory has no records.
typedef struct {
    double steps; // that this run has moved
    Mark now;     // the last record whose time is known
    bool timed;   // there has been one
    bool follows; // nothing was passed over since
    int moves;    // of this run, up to the few that are left out
    Mark start;   // after those
    Mark end;     // where the mean ends
    Mark marks[PACE_MARKS];
    int64_t mark_count;
    Bearing by_stamp, by_arrival;
    double tick_s; // of the last record's clock
    double longest_gap_s;
    double last_move; // the steps that the last record added
} Pace;

// By its stamp, unless that is in another time zone than its arrival. 0 if neither tells.
int64_t moment_wall_ms(const LineTime *moment);

// A record came `moved` steps on. `step_s` is what its own figures say that each took, or NaN.
void pace_record(Pace *pace, const LineTime *moment, double moved, double step_s);
void pace_new_run(Pace *pace);
// Of the last record, or of a moment near it. NaN while no record had a time.
double pace_elapsed_s(const Pace *pace, const LineTime *moment);
double pace_step_s(const Pace *pace, LogSpan span);
