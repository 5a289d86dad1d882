#include "batches.h"

#include "base/median.h"
#include "base/mem.h"

// Readings are fresh enough when at least this share of the batches differ from the one before.
#define LEAST_CHANGING_SHARE 0.7

static const UsualNoise GAUGE_NOISE = {.sigma = 15, .slowest_drift_s = 600};
static const UsualNoise SPEED_NOISE = {.sigma = 10, .slowest_drift_s = 60};

// Makes the weights add up to 1, and fills in the mean, the variance and the count of changes.
static void sum_up(NoiseBatches *batches) {
    NoiseBatch *items = batches->items;
    double weights = 0;
    for (int i = 0; i < batches->count; i++)
        weights += items[i].weight;
    for (int i = 0; i < batches->count; i++) {
        items[i].weight /= weights;
        batches->mean += items[i].weight * items[i].points;
    }
    for (int i = 0; i < batches->count; i++) {
        batches->variance += items[i].weight * pow(items[i].points - batches->mean, 2);
        if (i > 0 && fabs(items[i].points - items[i - 1].points) > 1e-6)
            batches->changes++;
    }
}

double batches_quantile(const NoiseBatches *batches, double share) {
    float points[MOST_BATCHES];
    for (int i = 0; i < batches->count; i++)
        points[i] = (float)batches->items[i].points;
    return quantile_of(points, batches->count, share);
}

// Cuts a curve into batches of at least `least_ms`. A batch is made of whole slots of the timeline.
static NoiseBatches cut_curve(const Model *model, Curve curve, int64_t from_ms, int64_t least_ms, double point) {
    int64_t slot_ms = model->timeline.slot_ms;
    int64_t end_ms = model->now.at_ms;
    least_ms = MAX(least_ms, (end_ms - from_ms) / MOST_BATCHES + 1);
    int64_t batch_ms = (least_ms + slot_ms - 1) / slot_ms * slot_ms;
    NoiseBatches batches = {.batch_s = (double)batch_ms / 1000, .usual = GAUGE_NOISE};
    int64_t previous_ms = from_ms;
    for (int64_t at_ms = from_ms; at_ms + batch_ms / 2 < end_ms; at_ms += batch_ms) {
        Mean mean = timeline_span(&model->timeline, at_ms, at_ms + batch_ms).means[curve];
        if (isnan(mean_of(mean)))
            continue;
        batches.items[batches.count++] = (NoiseBatch){
            .gap_s = (double)(at_ms - previous_ms) / 1000, .points = mean_of(mean) / point, .weight = mean.seconds};
        previous_ms = at_ms;
    }
    sum_up(&batches);
    return batches;
}

// Whether the curve moves, but many batches only repeat the one before.
static bool has_repeats(const NoiseBatches *batches) {
    return batches->changes > 0 && batches->changes < LEAST_CHANGING_SHARE * (batches->count - 1);
}

// A source repeats a reading until it has a new one, for up to a minute. Repeats must not count as evidence, so the
// batches are made longer until few are left.
NoiseBatches batches_of_curve(const Model *model, Curve curve, int64_t from_ms, double point) {
    if (model->now.at_ms - from_ms < WINDOW_MS * 3 / 2)
        return (NoiseBatches){0};
    int64_t least_ms = MAX(model->now.interval_ms, SECOND_MS);
    NoiseBatches batches = cut_curve(model, curve, from_ms, least_ms, point);
    while (has_repeats(&batches) && least_ms < MINUTE_MS) {
        least_ms = MIN(2 * least_ms, MINUTE_MS);
        batches = cut_curve(model, curve, from_ms, least_ms, point);
    }
    return batches;
}

static double seconds_between_points(const ProgressHistory *history) {
    double least_s = WINDOW_MS / 1000.0;
    if (history->count < 2)
        return least_s;
    double span_s = (double)(history->points[history->count - 1].at_ms - history->points[0].at_ms) / 1000;
    return fmax(span_s / (history->count - 1), least_s);
}

// A save or an evaluation does not move the median, so it must not count as noise either.
static void pull_in_outliers(NoiseBatches *batches) {
    double low = batches_quantile(batches, 0.25);
    double high = batches_quantile(batches, 0.75);
    double reach = 1.5 * (high - low);
    for (int i = 0; i < batches->count; i++)
        batches->items[i].points = CLAMP(batches->items[i].points, low - reach, high + reach);
}

NoiseBatches batches_of_progress(const ProgressHistory *history, JobFigure figure) {
    _Static_assert(PROGRESS_POINTS <= MOST_BATCHES, "every point of a history must fit");
    NoiseBatches batches = {.batch_s = seconds_between_points(history), .usual = SPEED_NOISE};
    for (int i = 0; i < history->count; i++) {
        double number = progress_point_figure(&history->points[i], figure);
        // A hundredth of the logarithm is about one percent of the figure.
        if (number > 0 && isfinite(number))
            batches.items[batches.count++] =
                (NoiseBatch){.gap_s = batches.batch_s, .points = 100 * log(number), .weight = 1};
    }
    if (batches.count) {
        pull_in_outliers(&batches);
        sum_up(&batches);
    }
    return batches;
}
