#include "model/distribution.h"

#include "base/mem.h"

#include <math.h>

const Percentile RUNTIME_PERCENTILES[PERCENTILE_COUNT] = {
    {"p50", "p50", 0.5}, {"p90", "p90", 0.9}, {"p95", "p95", 0.95}, {"p999", "p99.9", 0.999}};
const Percentile LOADER_PERCENTILES[PERCENTILE_COUNT] = {
    {"p5", "p5", 0.05}, {"p50", "p50", 0.5}, {"p95", "p95", 0.95}, {"p99", "p99", 0.99}};

// A summary states its quantiles. Each of its buckets has the rank in `count` and the value in `upper`.
static double stated_quantile(const Point *point, double rank) {
    for (int i = 0; i < point->bucket_count; i++)
        if (fabs(point->buckets[i].count - rank) < 1e-9)
            return point->buckets[i].upper;
    return NAN;
}

// The value that lies `count_into` observations into a bucket, if they are spread evenly over it.
static double interpolate(const Point *point, int index, double count_into) {
    Bucket bucket = point->buckets[index];
    if (isinf(bucket.upper))
        return index ? point->buckets[index - 1].upper : NAN;
    double lower = index ? point->buckets[index - 1].upper : fmin(0, bucket.upper);
    return lower + (bucket.upper - lower) * count_into / bucket.count;
}

double distribution_percentile(const Point *point, double rank) {
    if (!(point->count > 0))
        return NAN;
    if (point->kind == POINT_SUMMARY)
        return stated_quantile(point, rank);
    double total = 0;
    for (int i = 0; i < point->bucket_count; i++)
        total += point->buckets[i].count;
    // tpu-info rounds the rank down for libtpu's distributions. Following it gives the same digits.
    bool rounds_down = point->kind == POINT_DISTRIBUTION;
    double target = rounds_down ? floor(total * rank) : total * rank;
    double below = 0;
    for (int i = 0; i < point->bucket_count; i++) {
        double count = point->buckets[i].count;
        bool reaches_target = rounds_down ? below + count > target : below + count >= target;
        if (count > 0 && reaches_target)
            return interpolate(point, i, target - below);
        below += count;
    }
    return NAN;
}

double distribution_mean(const Point *point) {
    return point->count > 0 ? point->value : NAN;
}

// Trailing empty buckets may be left out, so only those that both have must agree.
static bool same_bounds(const Point *a, const Point *b) {
    if (a->kind == POINT_SUMMARY)
        return true;
    for (int i = 0; i < MIN(a->bucket_count, b->bucket_count); i++)
        if (a->buckets[i].upper != b->buckets[i].upper)
            return false;
    return true;
}

// Adds the point to the sum when `sign` is 1, and takes it off when `sign` is -1.
static void combine(Point *sum, const Point *point, double sign) {
    if (!(point->count > 0))
        return;
    double old_total = sum->count > 0 ? sum->value * sum->count : 0;
    double total = old_total + sign * point->value * point->count;
    sum->count += sign * point->count;
    sum->value = sum->count > 0 ? total / sum->count : NAN;
    // Quantiles can be neither added nor subtracted.
    if (point->kind == POINT_SUMMARY)
        return;
    RESIZE(sum->buckets, sum->bucket_count, MAX(sum->bucket_count, point->bucket_count));
    for (int i = 0; i < point->bucket_count; i++) {
        sum->buckets[i].upper = point->buckets[i].upper;
        sum->buckets[i].count += sign * point->buckets[i].count;
    }
}

bool distribution_add(Point *sum, const Point *point) {
    if (!same_bounds(sum, point))
        return false;
    sum->kind = point->kind;
    combine(sum, point, 1);
    return true;
}

// Whether every count is at least what it was. If one is not, the counting has restarted.
static bool counts_only_grew(const Point *earlier, const Point *later) {
    if (!(later->count >= earlier->count))
        return false;
    if (earlier->kind == POINT_SUMMARY)
        return true;
    for (int i = 0; i < earlier->bucket_count; i++) {
        double later_count = i < later->bucket_count ? later->buckets[i].count : 0;
        if (!(later_count >= earlier->buckets[i].count))
            return false;
    }
    return true;
}

bool distribution_subtract(Point *sum, const Point *earlier) {
    if (!same_bounds(sum, earlier) || !counts_only_grew(earlier, sum))
        return false;
    combine(sum, earlier, -1);
    return true;
}
