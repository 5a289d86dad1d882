// Neighbouring readings are alike, and a short run cannot show for how long. So no one correlation time is chosen:
// a t-test is made under each of many, and their answers are weighed by how well each explains the readings.
#include "noise.h"

#include "base/median.h"
#include "base/mem.h"

#define MOST_BATCHES 64
#define TIME_COUNT 10
#define NEGLIGIBLE_WEIGHT 1e-4
// Keeps the likelihood of readings that never vary finite.
#define LEAST_VARIANCE 1e-6
// A run needs this many batches to show its usual range, and this long for the range to be taken as it is.
#define LEAST_RANGE_BATCHES 8
#define SETTLED_RANGE_S 600.0
// A run whose usual range is wider than this is not steady.
#define STEADY_POINTS 10
// A run has changed for good when it spends this share of its time outside the other's usual range.
#define LASTING_SHARE 0.2

// What noise is taken to be like, where the readings leave that open.
typedef struct {
    double sigma;           // in points
    double slowest_drift_s; // allowed for in any run, however short; past half of it, slower is less likely
} UsualNoise;

static const UsualNoise GAUGE_NOISE = {.sigma = 15, .slowest_drift_s = 600};
// A point of a job's speed is one percent.
static const UsualNoise SPEED_NOISE = {.sigma = 10, .slowest_drift_s = 60};

// The share of the variance that is drift. The rest is new in each batch.
static const double DRIFT_SHARES[] = {0.2, 0.6, 0.9, 1};
#define SHAPE_COUNT (TIME_COUNT * COUNT_OF(DRIFT_SHARES))

typedef struct {
    double gap_s; // since the batch before
    double points, weight;
} NoiseBatch;

typedef struct {
    NoiseBatch items[MOST_BATCHES];
    int count, changes; // from one batch to the next
    double batch_s, mean, variance;
    UsualNoise usual;
} NoiseBatches;

// What one shape of noise makes of a run.
typedef struct {
    double log_weight, mean_variance;
} NoiseFit;

// Makes the weights add up to 1, and fills in what follows from the batches.
static void sum_up(NoiseBatches *batches) {
    NoiseBatch *end = batches->items + batches->count;
    double weights = 0;
    for (const NoiseBatch *batch = batches->items; batch < end; batch++)
        weights += batch->weight;
    for (NoiseBatch *batch = batches->items; batch < end; batch++) {
        batch->weight /= weights;
        batches->mean += batch->weight * batch->points;
    }
    for (const NoiseBatch *batch = batches->items; batch < end; batch++) {
        batches->variance += batch->weight * pow(batch->points - batches->mean, 2);
        if (batch > batches->items && fabs(batch->points - batch[-1].points) > 1e-6)
            batches->changes++;
    }
}

// The points that this share of the batches lies below.
static double quantile(const NoiseBatches *batches, double share) {
    float points[MOST_BATCHES];
    for (int i = 0; i < batches->count; i++)
        points[i] = (float)batches->items[i].points;
    return quantile_of(points, batches->count, share);
}

// A batch is whole slots of the timeline.
static NoiseBatches in_batches(const Model *model, Curve curve, int64_t from_ms, int64_t least_ms, double point) {
    int64_t slot_ms = model->timeline.slot_ms, end_ms = model->now.at_ms, last_ms = from_ms;
    least_ms = MAX(least_ms, (end_ms - from_ms) / MOST_BATCHES + 1);
    int64_t batch_ms = (least_ms + slot_ms - 1) / slot_ms * slot_ms;
    NoiseBatches batches = {.batch_s = (double)batch_ms / 1000, .usual = GAUGE_NOISE};
    for (int64_t at_ms = from_ms; at_ms + batch_ms / 2 < end_ms; at_ms += batch_ms) {
        Mean mean = timeline_span(&model->timeline, at_ms, at_ms + batch_ms).means[curve];
        if (isnan(mean_of(mean)))
            continue;
        batches.items[batches.count++] =
            (NoiseBatch){(double)(at_ms - last_ms) / 1000, mean_of(mean) / point, mean.seconds};
        last_ms = at_ms;
    }
    sum_up(&batches);
    return batches;
}

// A source repeats a reading until it has a new one, for up to a minute. Repeats must not count as evidence.
static NoiseBatches gather(const Model *model, Curve curve, int64_t from_ms, double point) {
    if (model->now.at_ms - from_ms < WINDOW_MS * 3 / 2)
        return (NoiseBatches){0};
    for (int64_t least_ms = MAX(model->now.interval_ms, SECOND_MS);; least_ms = MIN(2 * least_ms, MINUTE_MS)) {
        NoiseBatches batches = in_batches(model, curve, from_ms, least_ms, point);
        if (!batches.changes || batches.changes >= 0.7 * (batches.count - 1) || least_ms >= MINUTE_MS)
            return batches;
    }
}

// How likely a shape is before the readings have spoken, as a logarithm. The false alarms in the tests set the factors.
static double log_prior(const NoiseBatches *batches, double time_s, double share, double variance) {
    double size = variance / fmax(pow(batches->usual.sigma, 2), batches->variance);
    double by_size = 8 * (log(size) - size + 1);
    double by_time = -2 * fmax(log(time_s / fmax(batches->usual.slowest_drift_s / 2, batches->batch_s)), 0);
    double by_kind = 0;
    if (share < 1) // a mixture of drift and white noise
        by_kind = -2.5;
    else if (time_s < batches->batch_s / 3) // white noise alone
        by_kind = 2;
    // Far less noise than usual is common; far more than the run itself shows is not.
    return (size < 1 ? fmax(by_size, -2) : by_size) + by_time + by_kind;
}

// The restricted likelihood of white noise plus a drift that fades in `time_s`. A Kalman filter turns the readings,
// and a constant beside them, into independent surprises.
static NoiseFit fit(const NoiseBatches *batches, double time_s, double share) {
    // One reading shows nothing of its noise.
    if (batches->count == 1)
        return (NoiseFit){0, pow(batches->usual.sigma, 2)};
    double drift = 0, constant_drift = 0, doubt = share, log_determinant = 0;
    double squares = 0, products = 0, constant_squares = 0, earlier_weight = 0, mean_share = 0;
    for (const NoiseBatch *batch = batches->items; batch < batches->items + batches->count; batch++) {
        double kept = exp(-batch->gap_s / time_s);
        doubt = share + kept * kept * (doubt - share);
        double variance = doubt + 1 - share, gain = doubt / variance;
        double surprise = batch->points - batches->mean - kept * drift, constant = 1 - kept * constant_drift;
        squares += surprise * surprise / variance;
        products += surprise * constant / variance;
        constant_squares += constant * constant / variance;
        log_determinant += log(variance);
        drift = kept * drift + gain * surprise;
        constant_drift = kept * constant_drift + gain * constant;
        doubt *= 1 - gain;

        mean_share += batch->weight * (batch->weight + 2 * share * kept * earlier_weight);
        earlier_weight = kept * earlier_weight + batch->weight;
    }
    double freedom = batches->count - 1;
    double variance = fmax((squares - products * products / constant_squares) / freedom, LEAST_VARIANCE);
    double likelihood = -(freedom * log(variance) + log_determinant + log(constant_squares)) / 2;
    return (NoiseFit){likelihood + log_prior(batches, time_s, share, variance), variance * mean_share};
}

// The best fit gets a log weight of 0.
static void fit_all(const NoiseBatches *batches, NoiseFit fits[SHAPE_COUNT]) {
    double shortest_s = batches->batch_s / 4,
           longest_s = fmax(batches->usual.slowest_drift_s, batches->batch_s * batches->count);
    double best = -INFINITY;
    for (int i = 0; i < SHAPE_COUNT; i++) {
        double time_s = shortest_s * pow(longest_s / shortest_s, i % TIME_COUNT / (TIME_COUNT - 1.0));
        fits[i] = fit(batches, time_s, DRIFT_SHARES[i / TIME_COUNT]);
        best = fmax(best, fits[i].log_weight);
    }
    for (int i = 0; i < SHAPE_COUNT; i++)
        fits[i].log_weight -= best;
}

// Both tails of Student's t, by Wallace's approximation.
static double t_chance(double t_squared, double freedom) {
    return erfc((8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t_squared / freedom) / 2));
}

// How unsure a mean is.
typedef struct {
    double variance, freedom;
} MeanError;

static double welch_chance(double change, MeanError a, MeanError b) {
    double sum = a.variance + b.variance;
    return t_chance(change * change / sum,
                    sum * sum / (a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom));
}

static MeanError mean_error_of(const NoiseBatches *batches, NoiseFit fitted) {
    // The variance of a single reading is given and not estimated, so it needs no wide tails.
    return (MeanError){fitted.mean_variance, batches->count == 1 ? MOST_BATCHES : batches->count - 1};
}

static double chance_under_all_shapes(const NoiseBatches *before, const NoiseBatches *after, double change) {
    NoiseFit was[SHAPE_COUNT], is[SHAPE_COUNT];
    fit_all(before, was);
    fit_all(after, is);
    double chances = 0, weights = 0;
    for (int i = 0; i < SHAPE_COUNT; i++)
        for (int j = 0; j < SHAPE_COUNT; j++) {
            double weight = exp(was[i].log_weight + is[j].log_weight);
            if (weight < NEGLIGIBLE_WEIGHT)
                continue;
            chances += weight * welch_chance(change, mean_error_of(before, was[i]), mean_error_of(after, is[j]));
            weights += weight;
        }
    return chances / weights;
}

// Whether `other` spends a good part of its time far outside the usual range of `steady`, on the side that the sign of
// `side` gives, and hardly any on the other side.
static bool leaves_range(const NoiseBatches *steady, const NoiseBatches *other, double side) {
    if (steady->count < LEAST_RANGE_BATCHES)
        return false;
    double low = quantile(steady, 0.1), high = quantile(steady, 0.9);
    if (high - low > STEADY_POINTS)
        return false;
    // A short run has shown only a part of its range.
    double shortness = fmax(SETTLED_RANGE_S / (steady->batch_s * steady->count), 1);
    double margin = fmax(2.5 * (high - low) * shortness, 1);
    double below = 0, above = 0;
    for (const NoiseBatch *batch = other->items; batch < other->items + other->count; batch++) {
        if (batch->points < low - margin)
            below += batch->weight;
        if (batch->points > high + margin)
            above += batch->weight;
    }
    double along = side > 0 ? above : below, against = side > 0 ? below : above;
    return along >= LASTING_SHARE && against <= along / 4;
}

static double chance_of(const NoiseBatches *before, const NoiseBatches *after, double change) {
    // A run that moves from one level to another fits a vast drift, under which any change would pass for noise.
    if (leaves_range(before, after, change) || leaves_range(after, before, -change))
        return 0;
    return chance_under_all_shapes(before, after, change);
}

static double chance_of_means(const NoiseBatches *before, const NoiseBatches *after) {
    if (MIN(before->count, after->count) < 2)
        return NAN;
    return chance_of(before, after, after->mean - before->mean);
}

// The start, or after an idle start the first slot that holds nothing but work.
static int64_t work_began_ms(const Timeline *timeline) {
    int first = 0;
    while (first < TIMELINE_SLOTS && !(mean_of(timeline->slots[first].means[CURVE_DUTY]) >= WORK_PCT))
        first++;
    if (!first || first == TIMELINE_SLOTS)
        return timeline->start_ms;
    return timeline->start_ms + (first + 1 + WINDOW_MS / timeline->slot_ms) * timeline->slot_ms;
}

double noise_chance(const Model *before, const Model *after, Curve curve, double change, double point) {
    NoiseBatches was = gather(before, curve, before->start_ms, point),
                 is = gather(after, curve, after->start_ms, point);
    double chance = chance_of_means(&was, &is);
    // The step from compiling to working would pass for a vast drift, and hide any change in the work.
    int64_t was_ms = work_began_ms(&before->timeline), is_ms = work_began_ms(&after->timeline);
    if (was_ms == before->start_ms && is_ms == after->start_ms)
        return chance;
    was = gather(before, curve, was_ms, point);
    is = gather(after, curve, is_ms, point);
    return (is.mean - was.mean) * change > 0 ? fmin(chance, chance_of_means(&was, &is)) : chance;
}

// Each of a course's points is a batch, in hundredths of the figure's logarithm, which are about percent.
static NoiseBatches progress_in_batches(const ProgressHistory *progress_history, JobFigure figure) {
    _Static_assert(PROGRESS_POINTS <= MOST_BATCHES, "every point of a course must fit");
    NoiseBatches batches = {.batch_s = WINDOW_MS / 1000.0, .usual = SPEED_NOISE};
    if (progress_history->count > 1) {
        double span_s =
            (double)(progress_history->points[progress_history->count - 1].at_ms - progress_history->points[0].at_ms) /
            1000;
        batches.batch_s = fmax(span_s / (progress_history->count - 1), batches.batch_s);
    }
    for (int i = 0; i < progress_history->count; i++) {
        double number = progress_point_figure(&progress_history->points[i], figure);
        if (number > 0 && isfinite(number))
            batches.items[batches.count++] = (NoiseBatch){batches.batch_s, 100 * log(number), 1};
    }
    if (!batches.count)
        return batches;
    // A save or an evaluation does not move the median, so it must not count as noise either.
    double low = quantile(&batches, 0.25), high = quantile(&batches, 0.75), reach = 1.5 * (high - low);
    for (int i = 0; i < batches.count; i++)
        batches.items[i].points = CLAMP(batches.items[i].points, low - reach, high + reach);
    sum_up(&batches);
    return batches;
}

double noise_chance_of_ratio(const ProgressHistory *before, const ProgressHistory *after, JobFigure figure,
                             double ratio) {
    NoiseBatches was = progress_in_batches(before, figure), is = progress_in_batches(after, figure);
    // A figure that was stated once for the whole job is in no point of its course.
    was.count = MAX(was.count, 1);
    is.count = MAX(is.count, 1);
    // A median has pi/2 times the variance of a mean, so its change counts for that much less.
    return chance_of(&was, &is, 100 * log(ratio) / sqrt(M_PI / 2));
}
