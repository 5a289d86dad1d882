// A live run's own clock, on which its samples are stamped. It never jumps, and in a demo it may go faster or slower
// than real time.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t origin_ms;      // what it read at the start
    int64_t started_ms;     // when that was, on the steady clock
    double speed;           // 1 except in a demo
    int64_t wall_offset_ms; // what to add to one of its times to get the wall clock's
} RunClock;

RunClock run_clock_start(int64_t origin_ms, double speed);
int64_t run_clock_now(const RunClock *clock);
// When the run's clock will read `at_ms`, on the steady clock.
int64_t run_clock_to_steady(const RunClock *clock, int64_t at_ms);
// Follows a jump of the wall clock. Small drift is left alone, so that the times of samples stay evenly spaced.
void run_clock_follow_wall(RunClock *clock);
