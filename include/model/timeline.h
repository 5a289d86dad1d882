// Keeps the means and the findings of the whole run, in a fixed number of slots that widen as it grows.
#pragma once

#include <math.h>
#include <stdint.h>

#define TIMELINE_SLOTS 384

// A mean weighted by time.
typedef struct {
    double sum, seconds;
} Mean;

static inline void mean_add(Mean *mean, double value, double seconds) {
    mean->sum += value * seconds;
    mean->seconds += seconds;
}

// Counts the value once, unless it is NaN.
static inline void mean_add_known(Mean *mean, double value) {
    if (!isnan(value))
        mean_add(mean, value, 1);
}

// The mean, which is never negative, or NaN when nothing was measured.
double mean_of(Mean mean);

typedef enum { CURVE_DUTY, CURVE_MXU, CURVE_HBM, CURVE_HLO, CURVE_COUNT } Curve;

typedef struct {
    Mean means[CURVE_COUNT];
    int64_t mark_ms; // when its first finding was raised, or 0
} TimelineSlot;

typedef struct {
    int64_t start_ms, slot_ms;
    TimelineSlot slots[TIMELINE_SLOTS];
} Timeline;

// Adds sums and weights that held for each second of a span. Negative ones take it back.
void timeline_add(Timeline *timeline, int64_t from_ms, int64_t to_ms, const Mean per_second[CURVE_COUNT]);
// Notes that a finding was raised at this moment.
void timeline_mark(Timeline *timeline, int64_t at_ms);
// Joins the slots that a span touches into one.
TimelineSlot timeline_span(const Timeline *timeline, int64_t from_ms, int64_t to_ms);
