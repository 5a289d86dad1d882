// Keeps one clock for a log's records, from their stamps, their arrival or their own step times. By that clock it gives
// the mean time of a step, with all the stops in it.
#pragma once

#include "joblog/joblog.h"
#include "stamps.h"

// The recent mean reaches back over this many marks, which are a minute or more apart.
#define PACE_MARKS 60

// When a line was written.
typedef struct {
    LineStamp stamp;
    int64_t arrival_ms; // 0 for a line of the backlog
} LineTime;

// How far the job had come at one record.
typedef struct {
    double steps, elapsed_s;
} PaceMark;

// A clock's last reading, and the elapsed time that it stood for.
typedef struct {
    bool set;
    double seconds, elapsed_s;
} PaceClock;

// Zeroed memory has no records.
typedef struct {
    double steps;        // how many the records have moved
    PaceMark now;        // the last record whose time is known
    bool timed;          // there has been such a record
    bool follows;        // no output was passed over since that record
    bool is_interrupted; // the log has told of a failure or a restart since then
    int early_moves;     // how many of the run's first moves, which the mean leaves out, have come
    PaceMark start, end; // what the mean of the whole run spans
    PaceMark marks[PACE_MARKS];
    int64_t mark_count;
    PaceClock by_stamp, by_arrival;
    int64_t first_arrival_ms; // or 0
    double tick_s;            // the resolution of the last record's clock
    double longest_gap_s;
    double last_move; // the steps that the last record added
} Pace;

// Gives a line's wall time by its stamp, or by its arrival if the stamp is of another time zone. It is 0 if neither
// tells.
int64_t line_time_wall_ms(const LineTime *time);

// Takes a record that is `moved` steps past the last. `step_s` is what its own figures say that each took, or NaN.
void pace_record(Pace *pace, const LineTime *time, double moved, double step_s);
// Starts the mean again from the next record.
void pace_start_mean(Pace *pace);
// Forgets the gaps between records too. The elapsed time runs on.
void pace_new_run(Pace *pace);
// Gives the elapsed time of a line, or of the last record if `time` is NULL. It is NaN while no record had a time.
double pace_elapsed_s(const Pace *pace, const LineTime *time);
// Gives the mean time of a step, or NaN while there is too little to tell.
double pace_step_s(const Pace *pace, LogSpan span);
