// Adds up what a run's time, chip time and dollars went on, and works out what is at risk and how often to save.
#include "run_parts.h"

#include "base/mem.h"
#include "tracking.h"

static double cost_usd(const RunAttempt *attempt, double seconds) {
    return seconds * attempt->chips * attempt->price_usd / 3600;
}

static bool has_price(const RunAttempt *attempt) {
    return !isnan(attempt->chips) && !isnan(attempt->price_usd);
}

void time_split_add(TimeSplit *sum, const RunAttempt *attempt, int sign) {
    // A launch that dies early may not have told its chips or their price. That must not make the sums unknown.
    bool is_unpriced_launch = isnan(attempt->last_step) && !has_price(attempt);
    for (Spent spent = 0; spent < SPENT_COUNT; spent++) {
        double paid_s = spent == SPENT_DOWN ? attempt->down_with_tpu_s : attempt->seconds[spent];
        sum->seconds[spent] += sign * attempt->seconds[spent];
        if (!(paid_s > 0) || is_unpriced_launch)
            continue;
        sum->chip_s[spent] += sign * paid_s * attempt->chips;
        sum->usd[spent] += sign * cost_usd(attempt, paid_s);
    }
    sum->steps_redone += sign * attempt->steps_redone;
}

static void lose_work_after(RunAttempt *attempt, double step) {
    double *seconds = attempt->seconds;
    double worked_s = seconds[SPENT_PRODUCTIVE] + seconds[SPENT_REDONE];
    attempt->kept_step = step;
    attempt->steps_redone = fmax(attempt->last_step - fmax(step, attempt->from_step), 0);
    bool keeps_nothing = step <= attempt->from_step || isnan(attempt->step_s);
    double lost_s = attempt->steps_redone * attempt->step_s + attempt->unlogged_s;
    // The steps after its last line were kept as far as the checkpoint.
    if (step > attempt->last_step)
        lost_s = fmax(lost_s - (step - attempt->last_step) * attempt->step_s, 0);
    seconds[SPENT_REDONE] = keeps_nothing ? worked_s : fmin(lost_s, worked_s);
    seconds[SPENT_PRODUCTIVE] = worked_s - seconds[SPENT_REDONE];
    int64_t lost_from_ms = attempt->last_step_ms - bounded_ms(seconds[SPENT_REDONE] - attempt->unlogged_s);
    if (attempt->steps_redone > 0)
        attempt->redone_ms = MAX(lost_from_ms, attempt->start_ms);
}

// After its last step, an attempt that was cut short can wait minutes for a lost worker. That is part of the outage,
// and no pause in the work, unless it was spent on a last save.
static void count_last_wait_as_down(RunAttempt *attempt) {
    if (attempt->outcome == OUTCOME_FINISHED || attempt->checkpoint_step >= attempt->last_step)
        return;
    double wait_s = (double)(attempt->end_ms - attempt->last_step_ms) / 1000 - attempt->unlogged_s;
    wait_s = CLAMP(wait_s, 0, attempt->seconds[SPENT_PAUSED]);
    attempt->seconds[SPENT_PAUSED] -= wait_s;
    attempt->seconds[SPENT_DOWN] += wait_s;
    attempt->down_with_tpu_s += wait_s;
}

void run_go_back_to(Run *run, double step) {
    for (int i = run->attempt_count - 2; i >= 0; i--) {
        RunAttempt *attempt = &run->attempts[i];
        if (isnan(attempt->last_step))
            continue;
        if (attempt->kept_step <= step)
            break;
        time_split_add(&run->before_last, attempt, -1);
        bool is_first_time = isnan(attempt->kept_step);
        if (is_first_time && attempt->seen_ending)
            count_last_wait_as_down(attempt);
        lose_work_after(attempt, step);
        time_split_add(&run->before_last, attempt, 1);
    }
    run->stamp = mem_new_stamp();
}

// Daly's estimate (2006) of the work between two saves that loses least, where a save blocks for `save_s`, and the job
// is interrupted once in `uptime_s`.
static double daly_interval_s(double save_s, double uptime_s) {
    double ratio = save_s / (2 * uptime_s);
    if (ratio >= 1)
        return uptime_s;
    return sqrt(2 * save_s * uptime_s) * (1 + sqrt(ratio) / 3 + ratio / 9) - save_s;
}

static double best_save_interval_s(const Run *run, double up_s) {
    if (!run->interruptions || !(run->save_s >= 0) || !(up_s > 0))
        return NAN;
    // A save in the background cannot come more often than it takes, and no save more often than a step.
    double shortest_s = fmax(run->save_lag_s, run_last_attempt(run)->step_s);
    return fmax(daly_interval_s(run->save_s, up_s / run->interruptions), shortest_s);
}

static double sum_of(const double *parts) {
    double sum = 0;
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        sum += parts[spent];
    return sum;
}

// A log that gives only the times of its steps says nothing of the time around them.
static bool can_be_timed(Spent spent, Timing timing) {
    if (timing == TIMING_ELAPSED)
        return spent == SPENT_PRODUCTIVE || spent == SPENT_REDONE;
    return timing != TIMING_ORDER;
}

static void forget(TimeSplit *split, Spent spent) {
    split->seconds[spent] = NAN;
    split->chip_s[spent] = NAN;
    split->usd[spent] = NAN;
}

// Taking an attempt out of a sum can leave it just below zero. Unlike fmax, this keeps a NaN.
static double at_least_zero(double number) {
    return number < 0 ? 0 : number;
}

static TimeSplit split_of(const RunList *list, const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    TimeSplit split = run->before_last;
    time_split_add(&split, last, 1);
    const RunAttempt *priced = isnan(last->last_step) ? run->attempts : last;
    for (Spent spent = 0; spent < SPENT_COUNT; spent++) {
        split.seconds[spent] = at_least_zero(split.seconds[spent]);
        split.chip_s[spent] = isnan(priced->chips) ? NAN : at_least_zero(split.chip_s[spent]);
        split.usd[spent] = has_price(priced) ? at_least_zero(split.usd[spent]) : NAN;
        if (!can_be_timed(spent, list->timing))
            forget(&split, spent);
    }
    if (isnan(run->last_step))
        split.steps_redone = NAN;
    return split;
}

// A run would have had to start once anyway.
static double lost_usd(const Run *run, const TimeSplit *split) {
    const RunAttempt *first = run->attempts;
    double first_start_usd = fmax(cost_usd(first, first->seconds[SPENT_STARTING]), 0);
    return split->usd[SPENT_REDONE] + split->usd[SPENT_DOWN] +
           at_least_zero(split->usd[SPENT_STARTING] - first_start_usd);
}

Goodput run_goodput(const RunList *list, const Run *run) {
    Goodput goodput = {.split = split_of(list, run)};
    const double *seconds = goodput.split.seconds;
    goodput.duration_s = sum_of(seconds);
    goodput.chip_s = sum_of(goodput.split.chip_s);
    goodput.usd = sum_of(goodput.split.usd);
    bool has_timed_steps = seconds[SPENT_PRODUCTIVE] + seconds[SPENT_REDONE] > 0;
    goodput.pct = has_timed_steps ? 100 * seconds[SPENT_PRODUCTIVE] / goodput.duration_s : NAN;
    goodput.lost_usd = lost_usd(run, &goodput.split);
    goodput.best_save_interval_s = best_save_interval_s(run, goodput.duration_s - seconds[SPENT_DOWN]);
    return goodput;
}

WorkAtRisk run_work_at_risk(const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    if (last->outcome != OUTCOME_RUNNING || isnan(run->checkpoint_step))
        return (WorkAtRisk){NAN, NAN, NAN, NAN};
    double steps = fmax(last->last_step - run->checkpoint_step, 0);
    double seconds = steps > 0 ? steps * last->step_s : 0;
    return (WorkAtRisk){
        .checkpoint_step = run->checkpoint_step, .steps = steps, .seconds = seconds, .usd = last->usd_at_risk};
}
