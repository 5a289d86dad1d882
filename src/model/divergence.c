#include "model/divergence.h"

#include "base/median.h"

#include <string.h>

// A language model that has lost what it learnt is at about this many times its loss.
#define HIGH_FACTOR 4
// A loss below this can swing by any factor from one batch to the next.
#define LEAST_HIGH_LOSS 1
// A run that ends this many times above its first loss needs no further readings to prove it.
#define RUINED_FACTOR 1000

static double median_of_half(const Divergence *divergence, int first) {
    float half[LOSS_READINGS / 2];
    memcpy(half, divergence->losses + first, sizeof half);
    return median_of(half, LOSS_READINGS / 2);
}

static void add_loss(Divergence *divergence, double loss) {
    if (!divergence->count)
        divergence->first = loss;
    if (divergence->count < LOSS_READINGS)
        divergence->count++;
    memmove(divergence->losses, divergence->losses + 1, sizeof divergence->losses - sizeof *divergence->losses);
    divergence->losses[LOSS_READINGS - 1] = (float)fmin(loss, 1e38);
}

static void judge(Divergence *divergence, double loss, double step) {
    double older = median_of_half(divergence, 0), newer = median_of_half(divergence, LOSS_READINGS / 2);
    bool is_high = divergence->level > 0 && loss >= fmax(HIGH_FACTOR * divergence->level, LEAST_HIGH_LOSS);
    if (!is_high) {
        divergence->high_readings = 0;
        divergence->holds = false;
        // A running mean that starts from 0 rises at first, which sets no level.
        bool is_steady = newer <= 1.05 * older;
        if (is_steady && (divergence->level == 0 || older < divergence->level))
            divergence->level = older;
        return;
    }
    if (divergence->high_readings++ == 0)
        divergence->since_step = step;
    if (divergence->holds || divergence->high_readings < LOSS_READINGS)
        return;
    // A loss that jumps and then falls again is a spike, or that of a new stage of training.
    if (newer < 0.9 * older)
        divergence->level = 0;
    divergence->holds = newer >= 0.99 * older;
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
    add_loss(divergence, loss);
    if (divergence->count == LOSS_READINGS)
        judge(divergence, loss, step);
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
