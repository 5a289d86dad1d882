// Neighbouring readings are alike, and a short run cannot show for how long. So no one correlation time is chosen.
// A shape of noise is white noise plus a drift, with a time in which the drift fades and a share of the variance that
// it has. A t-test is made under each of many shapes, and the answers are weighed by how well each explains the
// readings.
#include "noise.h"

#include "base/mem.h"
#include "batches.h"

// The shapes are every pair of one of these shares and one of FADE_TIME_COUNT times.
static const double DRIFT_SHARES[] = {0.2, 0.6, 0.9, 1};
#define FADE_TIME_COUNT 10
#define SHAPE_COUNT (FADE_TIME_COUNT * COUNT_OF(DRIFT_SHARES))

#define NEGLIGIBLE_WEIGHT 1e-4
// This keeps the likelihood of readings that never vary finite.
#define LEAST_VARIANCE 1e-6
// A run needs this many batches to show its usual range, and this long for the range to be taken as it is.
#define LEAST_RANGE_BATCHES 8
#define SETTLED_RANGE_S 600.0
// A run whose usual range is wider than this is not steady.
#define STEADY_POINTS 10
// A run has changed for good when it spends this share of its time outside the other's usual range.
#define LASTING_SHARE 0.2

// What one shape of noise makes of a run.
typedef struct {
    double log_weight;    // how well the shape explains the readings
    double mean_variance; // how unsure the run's mean is, if the noise has that shape
} NoiseFit;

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
    // Far less noise than usual is common, so it costs little. Far more than the run itself shows is not.
    if (size < 1)
        by_size = fmax(by_size, -2);
    return by_size + by_time + by_kind;
}

// The variance of the run's weighted mean under a shape, as a share of the variance of one batch.
static double variance_share_of_mean(const NoiseBatches *batches, double time_s, double share) {
    double sum = 0;
    double earlier_weight = 0; // of the batches so far, each faded by its distance
    for (int i = 0; i < batches->count; i++) {
        const NoiseBatch *batch = &batches->items[i];
        double kept = exp(-batch->gap_s / time_s);
        sum += batch->weight * (batch->weight + 2 * share * kept * earlier_weight);
        earlier_weight = kept * earlier_weight + batch->weight;
    }
    return sum;
}

// The sums that a least-squares fit of a constant level needs, once the drift has been taken out.
typedef struct {
    double squares;          // of the readings' surprises
    double constant_squares; // of the constant's
    double products;         // of the two
    double log_determinant;
} SurpriseSums;

// Runs a Kalman filter over the readings, and over a constant 1 beside them. A surprise is what the drift so far does
// not predict, so the surprises are independent of each other.
static SurpriseSums sum_surprises(const NoiseBatches *batches, double time_s, double share) {
    SurpriseSums sums = {0};
    double drift = 0;
    double constant_drift = 0;
    double drift_variance = share;
    for (int i = 0; i < batches->count; i++) {
        const NoiseBatch *batch = &batches->items[i];
        double kept = exp(-batch->gap_s / time_s);
        drift_variance = share + kept * kept * (drift_variance - share);
        double variance = drift_variance + 1 - share;
        double surprise = batch->points - batches->mean - kept * drift;
        double constant_surprise = 1 - kept * constant_drift;

        sums.squares += surprise * surprise / variance;
        sums.products += surprise * constant_surprise / variance;
        sums.constant_squares += constant_surprise * constant_surprise / variance;
        sums.log_determinant += log(variance);

        double gain = drift_variance / variance;
        drift = kept * drift + gain * surprise;
        constant_drift = kept * constant_drift + gain * constant_surprise;
        drift_variance *= 1 - gain;
    }
    return sums;
}

// Fits one shape by restricted likelihood: its drift fades in `time_s`, and has `share` of the variance.
static NoiseFit fit_shape(const NoiseBatches *batches, double time_s, double share) {
    // One reading shows nothing of its noise.
    if (batches->count == 1)
        return (NoiseFit){.log_weight = 0, .mean_variance = pow(batches->usual.sigma, 2)};
    SurpriseSums sums = sum_surprises(batches, time_s, share);
    double freedom = batches->count - 1;
    double residual = sums.squares - sums.products * sums.products / sums.constant_squares;
    double variance = fmax(residual / freedom, LEAST_VARIANCE);
    double log_likelihood = -(freedom * log(variance) + sums.log_determinant + log(sums.constant_squares)) / 2;
    return (NoiseFit){.log_weight = log_likelihood + log_prior(batches, time_s, share, variance),
                      .mean_variance = variance * variance_share_of_mean(batches, time_s, share)};
}

// Fits every shape, and gives the best of them a log weight of 0. The fade times are evenly spaced on a log scale.
static void fit_all(const NoiseBatches *batches, NoiseFit fits[SHAPE_COUNT]) {
    double shortest_s = batches->batch_s / 4;
    double longest_s = fmax(batches->usual.slowest_drift_s, batches->batch_s * batches->count);
    double best = -INFINITY;
    for (int i = 0; i < SHAPE_COUNT; i++) {
        double place = (i % FADE_TIME_COUNT) / (FADE_TIME_COUNT - 1.0);
        double time_s = shortest_s * pow(longest_s / shortest_s, place);
        fits[i] = fit_shape(batches, time_s, DRIFT_SHARES[i / FADE_TIME_COUNT]);
        best = fmax(best, fits[i].log_weight);
    }
    for (int i = 0; i < SHAPE_COUNT; i++)
        fits[i].log_weight -= best;
}

// The chance in both tails of Student's t, by Wallace's approximation.
static double t_chance(double t_squared, double freedom) {
    return erfc((8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t_squared / freedom) / 2));
}

// How unsure a mean is.
typedef struct {
    double variance, freedom;
} MeanError;

// Welch's t-test: the chance that two means with these errors differ by `change` through noise alone.
static double welch_chance(double change, MeanError a, MeanError b) {
    double sum = a.variance + b.variance;
    double freedom = sum * sum / (a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom);
    return t_chance(change * change / sum, freedom);
}

static MeanError mean_error_of(const NoiseBatches *batches, NoiseFit fit) {
    // The variance of a single reading is given and not estimated, so it needs no wide tails.
    return (MeanError){.variance = fit.mean_variance,
                       .freedom = batches->count == 1 ? MOST_BATCHES : batches->count - 1};
}

// The mean of the t-tests under every pair of shapes, weighted by how well the pair fits.
static double chance_under_all_shapes(const NoiseBatches *before, const NoiseBatches *after, double change) {
    NoiseFit before_fits[SHAPE_COUNT], after_fits[SHAPE_COUNT];
    fit_all(before, before_fits);
    fit_all(after, after_fits);
    double chances = 0;
    double weights = 0;
    for (int i = 0; i < SHAPE_COUNT; i++) {
        for (int j = 0; j < SHAPE_COUNT; j++) {
            double weight = exp(before_fits[i].log_weight + after_fits[j].log_weight);
            if (weight < NEGLIGIBLE_WEIGHT)
                continue;
            double chance =
                welch_chance(change, mean_error_of(before, before_fits[i]), mean_error_of(after, after_fits[j]));
            chances += weight * chance;
            weights += weight;
        }
    }
    return chances / weights;
}

// Whether `other` spends a good part of its time far outside the usual range of `steady`, on the side that the sign of
// `side` gives, and hardly any on the other side.
static bool leaves_range(const NoiseBatches *steady, const NoiseBatches *other, double side) {
    if (steady->count < LEAST_RANGE_BATCHES)
        return false;
    double low = batches_quantile(steady, 0.1);
    double high = batches_quantile(steady, 0.9);
    if (high - low > STEADY_POINTS)
        return false;
    // A short run has shown only a part of its range.
    double shortness = fmax(SETTLED_RANGE_S / (steady->batch_s * steady->count), 1);
    double margin = fmax(2.5 * (high - low) * shortness, 1);
    double below = 0, above = 0;
    for (int i = 0; i < other->count; i++) {
        const NoiseBatch *batch = &other->items[i];
        if (batch->points < low - margin)
            below += batch->weight;
        if (batch->points > high + margin)
            above += batch->weight;
    }
    double along = side > 0 ? above : below;
    double against = side > 0 ? below : above;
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

static bool slot_has_work(const Timeline *timeline, int slot) {
    return mean_of(timeline->slots[slot].means[CURVE_DUTY]) >= WORK_PCT;
}

// If the run starts idle, gives the time of the first slot that holds nothing but work. Otherwise it gives the start.
static int64_t work_began_ms(const Timeline *timeline) {
    int first = 0;
    while (first < TIMELINE_SLOTS && !slot_has_work(timeline, first))
        first++;
    if (first == 0 || first == TIMELINE_SLOTS)
        return timeline->start_ms;
    // A reading is the mean of a window, so the idle time shows for that much longer.
    return timeline->start_ms + (first + 1 + WINDOW_MS / timeline->slot_ms) * timeline->slot_ms;
}

double noise_chance(const Model *before, const Model *after, Curve curve, double change, double point) {
    NoiseBatches all_before = batches_of_curve(before, curve, before->start_ms, point);
    NoiseBatches all_after = batches_of_curve(after, curve, after->start_ms, point);
    double chance = chance_of_means(&all_before, &all_after);

    // The step from compiling to working would pass for a vast drift, and hide any change in the work. So the time
    // after that step is tested too, and counts if it moved the same way.
    int64_t before_ms = work_began_ms(&before->timeline);
    int64_t after_ms = work_began_ms(&after->timeline);
    if (before_ms == before->start_ms && after_ms == after->start_ms)
        return chance;
    NoiseBatches work_before = batches_of_curve(before, curve, before_ms, point);
    NoiseBatches work_after = batches_of_curve(after, curve, after_ms, point);
    bool moved_the_same_way = (work_after.mean - work_before.mean) * change > 0;
    return moved_the_same_way ? fmin(chance, chance_of_means(&work_before, &work_after)) : chance;
}

double noise_chance_of_ratio(const ProgressHistory *before, const ProgressHistory *after, JobFigure figure,
                             double ratio) {
    NoiseBatches before_batches = batches_of_progress(before, figure);
    NoiseBatches after_batches = batches_of_progress(after, figure);
    // A figure that was stated once for the whole job is in no point of its history, and counts as one reading.
    before_batches.count = MAX(before_batches.count, 1);
    after_batches.count = MAX(after_batches.count, 1);
    // A median has pi/2 times the variance of a mean, so its change counts for that much less.
    return chance_of(&before_batches, &after_batches, 100 * log(ratio) / sqrt(M_PI / 2));
}
