#include "model/divergence.h"

// A language model that has lost what it learnt is at three times its loss or more.
#define HIGH_FACTOR 3
// A noisy loss must also be this many of its usual swings above its level.
#define HIGH_SWINGS 5
// A loss below this can swing by any factor from one batch to the next.
#define LEAST_HIGH_LOSS 1
#define HIGH_READINGS 10
// The running means reach back about this many readings, and need the second number before they set a level.
#define MEAN_READINGS 16
#define LEAST_READINGS 5
// A run that ends this many times above its first loss needs no further readings to prove it.
#define RUINED_FACTOR 1000

static bool is_high(const Divergence *divergence, double loss) {
    double factor = fmax(HIGH_FACTOR, exp(HIGH_SWINGS * divergence->swing));
    return divergence->level > 0 && loss >= fmax(factor * divergence->level, LEAST_HIGH_LOSS);
}

static void take_usual(Divergence *divergence, double loss) {
    divergence->recovered |= divergence->holds;
    divergence->holds = false;
    divergence->high_readings = 0;
    if (divergence->count++ == 0) {
        divergence->first = loss;
        divergence->mean = log(loss);
    }
    double weight = 1 / fmin((double)divergence->count, MEAN_READINGS);
    double distance = log(loss) - divergence->mean;
    divergence->mean += weight * distance;
    // A steady fall or rise also leaves the mean behind, so the swing is taken from one reading to the next.
    if (divergence->count > 1)
        divergence->swing += weight * (fabs(log(loss / divergence->last)) - divergence->swing);
    divergence->rises = loss > divergence->last ? divergence->rises + 1 : 0;
    divergence->last = loss;
    // A running mean or sum that starts from 0 rises at first, which sets no level.
    bool is_rising = distance > 0.02 || divergence->rises > 1;
    bool is_steady = divergence->count >= LEAST_READINGS && !is_rising;
    if (is_steady && (divergence->level == 0 || exp(divergence->mean) < divergence->level))
        divergence->level = exp(divergence->mean);
}

static void take_high(Divergence *divergence, double loss, double step) {
    if (divergence->holds)
        return;
    if (divergence->high_readings == 0)
        divergence->since_step = step;
    int place = divergence->high_readings++ % HIGH_READINGS;
    if (place == 0)
        divergence->high_sums[0] = divergence->high_sums[1] = 0;
    divergence->high_sums[place >= HIGH_READINGS / 2] += log(loss);
    if (place < HIGH_READINGS - 1)
        return;
    // A loss that jumps and then falls again is a spike, or that of a new stage of training.
    double change = exp((divergence->high_sums[1] - divergence->high_sums[0]) / (HIGH_READINGS / 2.0));
    if (change < 0.9)
        *divergence = (Divergence){.step = step, .steps_apart = divergence->steps_apart};
    divergence->holds = change >= 0.99;
    divergence->recovered = false;
}

void divergence_observe(Divergence *divergence, const Value *was, const Value *is) {
    double step = value_or_nan(is[JOB_STEP]), loss = value_or_nan(is[JOB_LOSS]);
    if (step < value_or_nan(was[JOB_STEP]))
        *divergence = (Divergence){0};
    // A bar's step moves on between two losses. So the same digits count again only when another loss is overdue.
    bool differs = !value_same(was[JOB_LOSS], is[JOB_LOSS]);
    bool is_stuck = step - divergence->step > 1.5 * divergence->steps_apart;
    if (!isfinite(loss) || !(differs || is_stuck))
        return;
    if (differs)
        divergence->steps_apart = step - divergence->step;
    divergence->step = step;
    divergence->has_no_level |= loss <= 0 || value_good(is[JOB_REWARD]);
    if (divergence->has_no_level)
        return;
    if (is_high(divergence, loss))
        take_high(divergence, loss, step);
    else
        take_usual(divergence, loss);
}

double divergence_level(const Divergence *divergence, const Value *figures, bool is_over) {
    double loss = value_or_nan(figures[JOB_LOSS]);
    if (divergence->has_no_level || !divergence->count || !isfinite(loss))
        return NAN;
    if (divergence->holds)
        return divergence->level;
    bool is_ruined = is_over && loss >= RUINED_FACTOR * fmax(divergence->first, LEAST_HIGH_LOSS);
    return is_ruined ? divergence->first : NAN;
}
