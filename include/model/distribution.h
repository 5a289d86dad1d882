// Percentiles, means, sums and differences of the points that have buckets: distributions, histograms and summaries.
#pragma once

#include "model/family.h"

typedef struct {
    const char *key, *title;
    double rank; // from 0 to 1
} Percentile;

// These are the percentiles that tpu-info prints, for libtpu's distributions and for Grain's and Orbax's histograms.
#define PERCENTILE_COUNT 4
extern const Percentile RUNTIME_PERCENTILES[PERCENTILE_COUNT];
extern const Percentile LOADER_PERCENTILES[PERCENTILE_COUNT];

// The value at a rank from 0 to 1, interpolated inside its bucket. It is NaN when there is no data.
double distribution_percentile(const Point *point, double rank);
// The mean of the observations, or NaN when there are none.
double distribution_mean(const Point *point);
// Adds `point`'s counts to `sum`, which starts zeroed. If their buckets differ, it changes nothing and returns false.
bool distribution_add(Point *sum, const Point *point);
// Takes an earlier reading's counts off `sum`. If the counting restarted in between, it changes nothing and returns
// false.
bool distribution_subtract(Point *sum, const Point *earlier);
