// Measures how fast free memory or disk space is being lost for good. What comes back, as the room of a deleted
// checkpoint does, is no drain. A span of time is cut into thirds, and a steady drain loses about as much in each.
#include "rule.h"

// Each third must lose this share of the total, because less is within the rounding of the readings.
#define LEAST_LOSS_SHARE 0.001
// The last third must lose this share of what the first lost, or the drain is levelling off.
#define STEADY_SHARE 0.7
// Each third must lose this share of the largest loss. A drain in steps can make one third lose twice what another
// does, but a single download makes it far more.
#define EVEN_SHARE 0.4
// A drain that has been raised may pause for twice as long as it did before, and for this much more.
#define RAISED_PAUSE_MINUTES 5
// Noise is measured over this long.
#define NOISE_MINUTES 30
// A fall of less than one part in this many of the whole loss does not end a pause.
#define LOSS_PARTS 20

// The most that was free in `count` minutes, the latest of them `back` ago.
static double most_free(const CapacityTrend *trend, int back, int count) {
    double mib = NAN;
    for (int i = back; i < back + count && i <= trend->whole; i++)
        mib = fmax(mib, trend_range(trend, i).most_mib);
    return mib;
}

double drain_least_free(const CapacityTrend *trend, int back, int count) {
    double mib = NAN;
    for (int i = back; i < back + count && i <= trend->whole; i++)
        mib = fmin(mib, trend_range(trend, i).least_mib);
    return mib;
}

// How far a minute may stray by chance from the line between its neighbours. It is a median, so that a rare step or
// spike does not count.
static double noise_mib(const CapacityTrend *trend, double rounding_mib) {
    float bends[NOISE_MINUTES];
    int count = 0;
    for (int back = 2; back < MIN(trend->whole, NOISE_MINUTES); back++) {
        float after = trend_range(trend, back - 1).most_mib;
        float middle = trend_range(trend, back).most_mib;
        float before = trend_range(trend, back + 1).most_mib;
        float bend = fabsf(after - 2 * middle + before);
        if (!isnan(bend))
            bends[count++] = bend > rounding_mib ? bend : 0;
    }
    return count ? 2 * median_of(bends, count) : 0;
}

// Checkpoints that pile up drain a disk in steps, so a pause ends a drain only when it is longer than those before.
static bool goes_on(const CapacityTrend *trend, int minutes, double lost_mib, bool raised) {
    double level_mib = NAN;
    int pause = 0;
    int longest_pause = 0;
    for (int back = minutes; back > 0; back--) {
        double mib = trend_range(trend, back).most_mib;
        pause++;
        if (isnan(level_mib) || mib < level_mib - lost_mib / LOSS_PARTS) {
            level_mib = mib;
            longest_pause = MAX(longest_pause, pause);
            pause = 0;
        }
    }
    int allowed_pause = raised ? 2 * longest_pause + RAISED_PAUSE_MINUTES : longest_pause;
    return pause < allowed_pause;
}

// What was free at the start of a span, and at the end of each of its thirds.
enum { AT_START, AFTER_FIRST, AFTER_SECOND, AT_END, LEVEL_COUNT };

// Whether every third lost about as much, and the loss has led to a new low.
static bool is_steady(const CapacityTrend *trend, const double levels[LEVEL_COUNT], double rounding_mib, int third) {
    double first_loss = levels[AT_START] - levels[AFTER_FIRST];
    double second_loss = levels[AFTER_FIRST] - levels[AFTER_SECOND];
    double last_loss = levels[AFTER_SECOND] - levels[AT_END];
    double least_loss = fmin(first_loss, fmin(second_loss, last_loss));
    double most_loss = fmax(first_loss, fmax(second_loss, last_loss));
    double noise = noise_mib(trend, rounding_mib);
    bool each_third_lost = least_loss >= fmax(rounding_mib + noise, EVEN_SHARE * most_loss);
    bool keeps_its_pace = last_loss - noise >= STEADY_SHARE * first_loss;
    // What fills and empties in turn has been this low before, and has come back.
    bool is_new_low = levels[AT_END] < drain_least_free(trend, 1 + 3 * third, TREND_MINUTES) - least_loss;
    return each_third_lost && keeps_its_pace && is_new_low;
}

CapacityDrain drain_over(const CapacityTrend *trend, double total_mib, int third, bool raised) {
    const CapacityDrain none = {0};
    // Each level is the most that was free over a few minutes, so that a short dip does not count.
    int level_minutes = (third + 2) / 3;
    int minutes = 3 * third + level_minutes;
    if (minutes > trend->whole)
        return none;
    double levels[LEVEL_COUNT];
    for (int i = 0; i < LEVEL_COUNT; i++) {
        levels[i] = most_free(trend, 1 + (AT_END - i) * third, level_minutes);
        if (isnan(levels[i]))
            return none;
    }
    double lost_mib = levels[AT_START] - levels[AT_END];
    double rounding_mib = LEAST_LOSS_SHARE * total_mib;
    bool is_still_lost = most_free(trend, 0, 1) < levels[AT_START] - lost_mib / 2;
    if (lost_mib < 2 * rounding_mib || !is_still_lost || !goes_on(trend, minutes, lost_mib, raised))
        return none;
    if (!raised && !is_steady(trend, levels, rounding_mib, third))
        return none;
    return (CapacityDrain){.lost_mib = lost_mib, .minutes = 3 * third};
}
