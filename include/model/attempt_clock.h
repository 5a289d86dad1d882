// Times an attempt's steps from its job's figures, and tells its start-up and its pauses from its work.
#pragma once

#include "model/sample.h"

#define CLOCKED_PACES 8

// Zeroed memory has seen no step.
typedef struct {
    int64_t first_ms, warm_ms, last_ms; // when it logged its first step, its first with a step time, and its last
    double first_step, warm_step, last_step;
    double checkpoint_step;               // as of `last_ms`, or 0
    double warm_step_s;                   // its step time at `warm_ms`
    double worked_s, paused_s, unknown_s; // from `warm_ms` to `last_ms`
    double saving_s;                      // for which it says that its saves blocked it
    double latest_save_s;                 // joins that sum with the next step, which shows that it lay between two
    double line_gap_s;                    // between its last two lines, without any pause
    float paces_s[CLOCKED_PACES];         // a ring of the latest times a step
    int64_t pace_count;
    bool crossed_hole; // since `last_ms`
} AttemptClock;

// Takes the job's figures as of a sample.
void attempt_clock_observe(AttemptClock *clock, const Value *figures, const Sample *now);
