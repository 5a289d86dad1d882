// Arithmetic on points that have buckets.
#pragma once

#include "model/family.h"

typedef struct {
    const char *key, *title;
    double rank;
} Percentile;

// Those that tpu-info prints: of libtpu's distributions, and of Grain's and Orbax's histograms.
#define PERCENTILE_COUNT 4
extern const Percentile RUNTIME_PERCENTILES[PERCENTILE_COUNT];
extern const Percentile LOADER_PERCENTILES[PERCENTILE_COUNT];

// Interpolated inside its bucket. NaN when there is no data.
double distribution_percentile(const Point *point, double rank);
// NaN when there is no data.
double distribution_mean(const Point *point);
// Adds `point`'s counts to `sum`, which starts zeroed. False, changing nothing, if their buckets differ.
bool distribution_add(Point *sum, const Point *point);
// Takes an earlier reading's counts off `sum`. False, changing nothing, if they restarted in between.
bool distribution_subtract(Point *sum, const Point *earlier);
