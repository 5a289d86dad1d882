// The time of a step, from the best of the ways that a log tells it.
#pragma once

#include "pace.h"
#include "series.h"

// A stated step time that is this many times off what the clocks show measures something else, such as a dispatch.
#define CONTRADICTION 4

// The best first.
typedef enum {
    TIMER_STATED,
    TIMER_STAMPS,
    TIMER_STOPWATCH, // a bare time that keeps rising
    TIMER_LAPS,      // a bare time that does not
    TIMER_BAR,
    TIMER_ARRIVAL,
    TIMER_COUNT
} StepTimer;

// Where the next timing by a clock starts.
typedef struct {
    bool set;
    double steps, seconds;
    double last_steps, last_seconds; // at the last line since then
} TimerAnchor;

// Zeroed memory has no timings.
typedef struct {
    RecentValues series[TIMER_COUNT];
    TimerAnchor anchors[TIMER_COUNT];
    double fresh[TIMER_COUNT]; // what each has added since timing_take, or 0
    double steps;              // that the lines have moved
    double stamp_s, between_s; // the last line's stamp, and the time since the one before if that is sure, or NaN
    int64_t arrival_ms;        // of the lines that are being read
    int arrived_lines;         // since the anchor of that timer
    bool has_time, time_fell;  // these are of the bare time
    int time_rises;
    double first_time_s, last_time_s;
} StepTimers;

void timing_clear(StepTimers *timing);
void timing_add(StepTimers *timing, StepTimer timer, double step_s, bool is_mean);
// A line is `moved` steps past the last, or NaN. Returns the seconds between them by its bare time, or NaN.
double timing_line(StepTimers *timing, const LineEvent *event, double moved, bool new_epoch, const LineTime *time);
// All the lines that arrived together have been read.
void timing_end_batch(StepTimers *timing);
// What the last line gave as a step's time, unless its stamp shows that to be the time of all `moved` steps.
double timing_one_step(const StepTimers *timing, double stated_s, double moved);
// The next line does not follow the last.
void timing_break(StepTimers *timing);
// The best timer's new timing, once, or NaN.
double timing_take(StepTimers *timing);
// `overruled` tells that the clocks show the stated time to be wrong many times over, so that theirs is given.
double timing_median(const StepTimers *timing, LogSpan span, bool *overruled);
