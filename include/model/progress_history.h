// A job's logged figures at evenly spread moments of its run, in bounded memory.
#pragma once

#include "model/figure.h"

#include <stdint.h>

#define PROGRESS_POINTS 64

typedef struct {
    int64_t at_ms;
    double step;                         // or NaN
    float figures[TRACKED_FIGURE_COUNT]; // from FIRST_TRACKED_FIGURE; NaN where missing, infinite for a NaN loss
} ProgressPoint;

// Zeroed memory is empty.
typedef struct {
    ProgressPoint points[PROGRESS_POINTS];
    int count;
    int halvings; // only one offer in two to this power is kept
    int64_t offers;
} ProgressHistory;

// Keeps the job's figures if a point is due. When the points run out, every other one is dropped.
void progress_history_offer(ProgressHistory *history, int64_t at_ms, const Value *figures);
// A figure's median over the points, or NaN where none has it.
double progress_history_median(const ProgressHistory *history, JobFigure figure);
// The median of a rate times the step time, such as the tokens of a step, or NaN.
double progress_history_work_a_step(const ProgressHistory *history, JobFigure rate);

static inline double progress_point_figure(const ProgressPoint *point, JobFigure figure) {
    return point->figures[figure - FIRST_TRACKED_FIGURE];
}
