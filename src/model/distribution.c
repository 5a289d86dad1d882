#include "model/distribution.h"

#include "base/mem.h"

#include <math.h>

const Percentile RUNTIME_PERCENTILES[PERCENTILE_COUNT] = {
    {"p50", "p50", 0.5}, {"p90", "p90", 0.9}, {"p95", "p95", 0.95}, {"p999", "p99.9", 0.999}};
const Percentile LOADER_PERCENTILES[PERCENTILE_COUNT] = {
    {"p5", "p5", 0.05}, {"p50", "p50", 0.5}, {"p95", "p95", 0.95}, {"p99", "p99", 0.99}};

static double stated_quantile(const Point *point, double rank) {
    for (int i = 0; i < point->bucket_count; i++)
        if (fabs(point->buckets[i].count - rank) < 1e-9)
            return point->buckets[i].upper;
    return NAN;
}

double distribution_percentile(const Point *point, double rank) {
    if (!(point->count > 0))
        return NAN;
    if (point->kind == POINT_SUMMARY)
        return stated_quantile(point, rank);
    double total = 0, below = 0;
    for (int i = 0; i < point->bucket_count; i++)
        total += point->buckets[i].count;
    // tpu-info rounds the rank down for libtpu's distributions. Following it gives the same digits.
    bool whole = point->kind == POINT_DISTRIBUTION;
    double target = whole ? floor(total * rank) : total * rank;
    for (int i = 0; i < point->bucket_count; i++) {
        Bucket bucket = point->buckets[i];
        if (bucket.count > 0 && (whole ? below + bucket.count > target : below + bucket.count >= target)) {
            if (isinf(bucket.upper))
                return i ? point->buckets[i - 1].upper : NAN;
            double lower = i ? point->buckets[i - 1].upper : fmin(0, bucket.upper);
            return lower + (bucket.upper - lower) * (target - below) / bucket.count;
        }
        below += bucket.count;
    }
    return NAN;
}

double distribution_mean(const Point *point) {
    return point->count > 0 ? point->value : NAN;
}

// Trailing empty buckets may be left out, so only those that both have must agree.
static bool same_bounds(const Point *a, const Point *b) {
    for (int i = 0; a->kind != POINT_SUMMARY && i < MIN(a->bucket_count, b->bucket_count); i++)
        if (a->buckets[i].upper != b->buckets[i].upper)
            return false;
    return true;
}

static void combine(Point *sum, const Point *point, double sign) {
    if (!(point->count > 0))
        return;
    double total = (sum->count > 0 ? sum->value * sum->count : 0) + sign * point->value * point->count;
    sum->count += sign * point->count;
    sum->value = sum->count > 0 ? total / sum->count : NAN;
    if (point->kind == POINT_SUMMARY) // quantiles can be neither added nor subtracted
        return;
    RESIZE(sum->buckets, sum->bucket_count, MAX(sum->bucket_count, point->bucket_count));
    for (int i = 0; i < point->bucket_count; i++)
        sum->buckets[i] = (Bucket){point->buckets[i].upper, sum->buckets[i].count + sign * point->buckets[i].count};
}

bool distribution_add(Point *sum, const Point *point) {
    if (!same_bounds(sum, point))
        return false;
    sum->kind = point->kind;
    combine(sum, point, 1);
    return true;
}

bool distribution_subtract(Point *sum, const Point *earlier) {
    bool grew = same_bounds(sum, earlier) && sum->count >= earlier->count;
    for (int i = 0; grew && earlier->kind != POINT_SUMMARY && i < earlier->bucket_count; i++)
        grew = earlier->buckets[i].count <= (i < sum->bucket_count ? sum->buckets[i].count : 0);
    if (grew)
        combine(sum, earlier, -1);
    return grew;
}
