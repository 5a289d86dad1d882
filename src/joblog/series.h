// Gives the median of any number of readings, of the recent ones or of all, in fixed memory.
#pragma once

#include "joblog/joblog.h"

#define SERIES_RECENT 32
#define SERIES_SAMPLE 1024
// The first readings may hold a compilation, and are left out once there are enough others.
#define SERIES_EARLY 2
// A median of this many outvotes one odd reading.
#define ENOUGH_READINGS 3
// A reading that is the mean of this many steps can stand alone.
#define MANY_STEPS 10

// Zeroed memory is empty.
typedef struct {
    int64_t count;
    bool last_is_mean;
    uint64_t random; // the state of the generator that picks the sample
    double recent[SERIES_RECENT];
    double sample[SERIES_SAMPLE]; // the early readings, and a fair sample of the rest
} RecentValues;

void series_empty(RecentValues *series);
// A reading `is_mean` if it covers MANY_STEPS. Returns false for the first few, which are not to be trusted alone.
bool series_add(RecentValues *series, double value, bool is_mean);
// Gives the median without the first few. Until there are enough for a median, it gives the last reading if that is a
// mean or agrees with the one before, and otherwise NaN.
double series_settled(const RecentValues *series, LogSpan span);
// Whether series_settled has an answer.
bool series_is_settled(const RecentValues *series);
// Gives the median of all the readings, with the first few.
double series_median(const RecentValues *series);
