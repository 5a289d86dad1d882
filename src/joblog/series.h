// Medians of any number of readings, in fixed memory.
#pragma once

#include "joblog/joblog.h"

#define SERIES_RECENT 32
#define SERIES_SAMPLE 1024
#define SERIES_EARLY 2
// A median of this many outvotes one odd reading.
#define ENOUGH_READINGS 3
#define MANY_STEPS 10

// Zeroed memory is empty.
typedef struct {
    int64_t count;
    bool last_is_mean;
    uint64_t random;
    double recent[SERIES_RECENT];
    double sample[SERIES_SAMPLE]; // the early readings, and a fair sample of the rest
} RecentValues;

typedef struct {
    double value; // or NaN
    int64_t count;
} Median;

void series_empty(RecentValues *series);
// A reading `is_mean` if it covers MANY_STEPS. Returns false for the first few, which are not to be trusted alone.
bool series_add(RecentValues *series, double value, bool is_mean);
// Leaves the first few out. Until there are enough without them, it takes what several agree on, or a mean.
Median series_settled(const RecentValues *series, LogSpan span);
// Whether series_settled has an answer.
bool series_is_settled(const RecentValues *series);
// The median of all.
double series_median(const RecentValues *series);
