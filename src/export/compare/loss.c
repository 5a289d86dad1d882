#include "loss.h"

#include "base/median.h"
#include "base/mem.h"
#include "model/progress.h"

// The losses are compared over this last share of the steps that both jobs took.
#define COMPARED_SHARE 0.2
// A smaller difference is not worth a word, and nor is one within so many times the scatter from point to point.
#define LEAST_SHARE 0.02
#define LEAST_SCATTERS 2
// With fewer points in common the scatter is not known, so only the last losses are compared, and they must differ
// more.
#define LEAST_PAIRS 5
#define LEAST_SHARE_OF_ONE_LOSS 0.1

// The loss at a step, between the two points around it, or NaN.
static double loss_at(const ProgressHistory *history, double step) {
    const ProgressPoint *earlier = NULL;
    for (const ProgressPoint *point = history->points; point < history->points + history->count; point++) {
        double loss = progress_point_figure(point, JOB_LOSS);
        if (isnan(loss) || isnan(point->step))
            continue;
        if (point->step < step) {
            earlier = point;
            continue;
        }
        if (point->step == step)
            return loss;
        if (!earlier)
            return NAN;
        double share = (step - earlier->step) / (point->step - earlier->step);
        return share * loss + (1 - share) * progress_point_figure(earlier, JOB_LOSS);
    }
    return NAN;
}

// The two jobs' losses at each step of the first's at which both have one.
typedef struct {
    double steps[PROGRESS_POINTS];
    float before[PROGRESS_POINTS], after[PROGRESS_POINTS];
    int count;
} LossPairs;

static LossPairs pair_losses(const ProgressHistory *before, const ProgressHistory *after) {
    LossPairs pairs = {0};
    for (const ProgressPoint *point = before->points; point < before->points + before->count; point++) {
        double own = progress_point_figure(point, JOB_LOSS), other = loss_at(after, point->step);
        bool is_new_step = !pairs.count || point->step > pairs.steps[pairs.count - 1];
        if (!isfinite(own) || !isfinite(other) || !is_new_step)
            continue;
        pairs.steps[pairs.count] = point->step;
        pairs.before[pairs.count] = (float)own;
        pairs.after[pairs.count] = (float)other;
        pairs.count++;
    }
    return pairs;
}

// How much the difference between the losses usually moves from one step to the next, in the later half.
static double scatter_of(const LossPairs *pairs) {
    float moves[PROGRESS_POINTS];
    int count = 0;
    for (int i = MAX(pairs->count / 2, 1); i < pairs->count; i++)
        moves[count++] = fabsf(pairs->after[i] - pairs->before[i] - (pairs->after[i - 1] - pairs->before[i - 1]));
    return median_of(moves, count);
}

static bool ends_in_nan(const JobRecord *job) {
    Value loss = job->job.figures[JOB_LOSS];
    return value_good(loss) && !isfinite(loss.number);
}

static bool end_far_apart_at_one_step(const JobRecord *before, const JobRecord *after) {
    const Value *old = before->job.figures, *new = after->job.figures;
    double difference = fabs(new[JOB_LOSS].number - old[JOB_LOSS].number);
    return value_or_nan(old[JOB_STEP]) == value_or_nan(new[JOB_STEP]) &&
           difference > LEAST_SHARE_OF_ONE_LOSS * fabs(old[JOB_LOSS].number);
}

void loss_say_difference(const JobRecord *before, const JobRecord *after, char *clause, size_t size) {
    *clause = '\0';
    if (!value_good(before->job.figures[JOB_LOSS]) || !value_good(after->job.figures[JOB_LOSS]))
        return;
    LossPairs pairs = pair_losses(&before->progress_history, &after->progress_history);
    bool are_brief = pairs.count < LEAST_PAIRS;
    if (ends_in_nan(before) != ends_in_nan(after) || (are_brief && end_far_apart_at_one_step(before, after))) {
        text_format(clause, size, "the loss ended at %s against %s",
                    progress_spell(JOB_LOSS, after->job.figures[JOB_LOSS]).text,
                    progress_spell(JOB_LOSS, before->job.figures[JOB_LOSS]).text);
        return;
    }
    double scatter = scatter_of(&pairs);
    int count = (int)ceil(pairs.count * COMPARED_SHARE);
    double old_loss = median_of(pairs.before + pairs.count - count, count);
    double new_loss = median_of(pairs.after + pairs.count - count, count);
    double difference = fabs(new_loss - old_loss);
    bool differs = difference > LEAST_SHARE * fabs(old_loss) && difference > LEAST_SCATTERS * scatter;
    if (!differs)
        return;
    text_format(clause, size, "the loss is %s, about %s against %s near step %s",
                new_loss < old_loss ? "lower" : "higher", progress_spell(JOB_LOSS, value_of(new_loss)).text,
                progress_spell(JOB_LOSS, value_of(old_loss)).text,
                progress_spell_step(pairs.steps[pairs.count - 1 - count / 2]).text);
}
