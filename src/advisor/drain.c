// How fast a reserve drains for good. What comes back, as a deleted checkpoint's room does, is no drain.
#include "rule.h"

// Of the total, in each third of a span. Less is within the rounding.
#define LEAST_LOSS_SHARE 0.001
// Of the first third's loss. A last third that loses less is levelling off.
#define STEADY_SHARE 0.7
// Of the largest third's loss. Steps make one third lose twice what another does; one download makes it far more.
#define EVEN_SHARE 0.4
#define RAISED_PAUSE_MINUTES 5
#define NOISE_MINUTES 30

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

// How far a minute may stray from the line between its neighbours by chance. A rare step or tooth does not count.
static double noise_mib(const CapacityTrend *trend, double rounding_mib) {
    float bends[NOISE_MINUTES];
    int count = 0;
    for (int back = 2; back < MIN(trend->whole, NOISE_MINUTES); back++) {
        float bend = trend_range(trend, back - 1).most_mib - 2 * trend_range(trend, back).most_mib +
                     trend_range(trend, back + 1).most_mib;
        if (!isnan(bend))
            bends[count++] = fabsf(bend) > rounding_mib ? fabsf(bend) : 0;
    }
    return count ? 2 * median_of(bends, count) : 0;
}

// Checkpoints that pile up drain it in steps, so a pause ends a drain only when it is longer than those before.
static bool goes_on(const CapacityTrend *trend, int minutes, double lost_mib, bool raised) {
    double level = NAN;
    int pause = 0, longest = 0;
    for (int back = minutes; back > 0; back--) {
        double mib = trend_range(trend, back).most_mib;
        pause++;
        if (isnan(level) || mib < level - lost_mib / 20) {
            level = mib;
            longest = MAX(longest, pause);
            pause = 0;
        }
    }
    return pause < longest + (raised ? longest + RAISED_PAUSE_MINUTES : 0);
}

CapacityDrain drain_over(const CapacityTrend *trend, double total_mib, int third, bool raised) {
    int width = (third + 2) / 3, minutes = 3 * third + width;
    if (minutes > trend->whole)
        return (CapacityDrain){0};
    double levels[4], least_loss = INFINITY, most_loss = 0;
    for (int i = 0; i < COUNT_OF(levels); i++) {
        levels[i] = most_free(trend, 1 + (3 - i) * third, width);
        if (isnan(levels[i]))
            return (CapacityDrain){0};
        least_loss = i ? fmin(least_loss, levels[i - 1] - levels[i]) : least_loss;
        most_loss = i ? fmax(most_loss, levels[i - 1] - levels[i]) : most_loss;
    }
    double lost_mib = levels[0] - levels[3];
    bool still_lost = most_free(trend, 0, 1) < levels[0] - lost_mib / 2;
    if (lost_mib < 2 * LEAST_LOSS_SHARE * total_mib || !still_lost || !goes_on(trend, minutes, lost_mib, raised))
        return (CapacityDrain){0};
    if (raised)
        return (CapacityDrain){lost_mib, 3 * third};
    double noise = noise_mib(trend, LEAST_LOSS_SHARE * total_mib);
    bool steady = least_loss >= fmax(LEAST_LOSS_SHARE * total_mib + noise, EVEN_SHARE * most_loss) &&
                  levels[2] - levels[3] - noise >= STEADY_SHARE * (levels[0] - levels[1]);
    // It has come back from this level before if this is one more tooth of a saw.
    bool new_low = levels[3] < drain_least_free(trend, 1 + 3 * third, TREND_MINUTES) - least_loss;
    return steady && new_low ? (CapacityDrain){lost_mib, 3 * third} : (CapacityDrain){0};
}
