#include "series.h"

#include "base/mem.h"

#include <math.h>
#include <stdlib.h>

// Two readings that differ by no more than this can stand in for a median.
#define AGREEMENT 0.05
// With fewer readings than this, the middle two must be within this factor, or their mean is like none of them.
#define FEW_READINGS 8
#define SPLIT_FACTOR 2

void series_empty(RecentValues *series) {
    series->count = 0;
    series->random = 0;
}

// Returns a number from 0 up to 1, by Knuth's linear congruential generator.
static double next_random(RecentValues *series) {
    series->random = series->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(int64_t)(series->random >> 11) * 0x1p-53;
}

bool series_add(RecentValues *series, double value, bool is_mean) {
    int64_t slot = series->count;
    series->count++;
    series->recent[slot % SERIES_RECENT] = value;
    series->last_is_mean = is_mean;
    // A full sample is renewed at random, since a fixed stride could fall in step with the evaluations.
    if (slot >= SERIES_SAMPLE)
        slot = SERIES_EARLY + (int64_t)(next_random(series) * (double)(series->count - SERIES_EARLY));
    if (slot < SERIES_SAMPLE)
        series->sample[slot] = value;
    return series->count > SERIES_EARLY;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double median_from(const RecentValues *series, int64_t first, LogSpan span, double split_factor) {
    double values[SERIES_SAMPLE];
    int count = 0;
    if (span == LOG_RECENT) {
        first = MAX(first, series->count - SERIES_RECENT);
        for (int64_t i = first; i < series->count; i++)
            values[count++] = series->recent[i % SERIES_RECENT];
    } else {
        for (int64_t i = first; i < MIN(series->count, SERIES_SAMPLE); i++)
            values[count++] = series->sample[i];
    }
    if (!count)
        return NAN;
    qsort(values, (size_t)count, sizeof *values, ascending);
    double lower = values[(count - 1) / 2], upper = values[count / 2];
    bool is_split = count < FEW_READINGS && upper > split_factor * lower;
    return is_split ? NAN : (lower + upper) / 2;
}

bool series_is_settled(const RecentValues *series) {
    if (series->count >= ENOUGH_READINGS || (series->count && series->last_is_mean))
        return true;
    const double *values = series->sample;
    return series->count == 2 && fabs(values[0] - values[1]) <= AGREEMENT * values[1];
}

double series_settled(const RecentValues *series, LogSpan span) {
    if (series->count >= SERIES_EARLY + ENOUGH_READINGS)
        return median_from(series, SERIES_EARLY, span, SPLIT_FACTOR);
    if (series->count >= ENOUGH_READINGS)
        return median_from(series, 0, span, SPLIT_FACTOR);
    if (series_is_settled(series))
        return median_from(series, series->count - 1, span, SPLIT_FACTOR);
    return NAN;
}

double series_median(const RecentValues *series) {
    return median_from(series, 0, LOG_WHOLE, INFINITY);
}
