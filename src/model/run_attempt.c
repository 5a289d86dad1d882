// Keeps a run's last attempt up to date from its job: its steps, its checkpoints, and what its time went on.
#include "run_parts.h"

#include "base/mem.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "model/summary.h"
#include "tracking.h"

// A process that took its chips later than this after its start, as a notebook's kernel does, was not starting up.
#define LONGEST_LAUNCH_MS (10 * MINUTE_MS)
// A job is taken to step on for this many of its usual gaps after a line, and a moment more.
#define GAPS_OF_WORK 2
#define ARRIVAL_S 2

static double seconds_between(int64_t from_ms, int64_t to_ms) {
    return (double)MAX(to_ms - from_ms, 0) / 1000;
}

RunAttempt run_attempt_begin(const Model *model, const JobRecord *record, int64_t not_before_ms) {
    double lived_s = (double)record->first_wall_ms / 1000 - value_or_nan(record->job.started_wall_s);
    int64_t launch_ms = bounded_ms(lived_s);
    if (record->seen_starting && launch_ms > LONGEST_LAUNCH_MS)
        launch_ms = 0;
    int64_t start_ms = MAX(record->first_ms - launch_ms, MAX(model->start_ms, not_before_ms));
    return (RunAttempt){.job = record->serial,
                        .start_ms = start_ms,
                        .end_ms = start_ms,
                        .start_wall_ms = model_wall_ms(model, start_ms),
                        .first_step = NAN,
                        .last_step = NAN,
                        .from_step = NAN,
                        .checkpoint_step = NAN,
                        .kept_step = NAN,
                        .step_s = NAN};
}

// The chips that are paid for. A log has no devices, and can only state how many there were.
static double chips_of(const Model *model, const JobRecord *record) {
    if (model->now.timing == TIMING_WATCHED)
        return summary_counts_chips(model) ? (double)record->totals.most_chips : NAN;
    double devices = value_or_nan(record->job.figures[JOB_DEVICES]);
    if (isnan(devices) && model->settings.slice_devices)
        devices = model->settings.slice_devices;
    return record->generation ? ceil(devices / record->generation->devices_per_chip) : NAN;
}

static void keep_text_if_known(char *kept, size_t size, const char *text) {
    if (*text && !text_equal(kept, text))
        text_copy(kept, size, text);
}

static void take_names(const Job *job, Run *run) {
    keep_text_if_known(run->name, sizeof run->name, job->run_name);
    keep_text_if_known(run->script, sizeof run->script, job->script);
    keep_text_if_known(run->program, sizeof run->program, job->name);
    keep_text_if_known(run->user, sizeof run->user, job->user);
}

static void keep_if_known(double *kept, Value value) {
    if (value_good(value))
        *kept = value.number;
}

static void take_steps(const JobTrack *job, Run *run) {
    const Value *figures = job->record.job.figures;
    RunAttempt *attempt = run_last_to_change(run);
    keep_if_known(&run->total_steps, figures[JOB_TOTAL_STEPS]);
    keep_if_known(&run->save_s, figures[JOB_SAVE_TIME]);
    keep_if_known(&run->loss, figures[JOB_LOSS]);
    if (isfinite(run->loss))
        run->best_loss = fmin(run->best_loss, run->loss);
    run->best_loss = fmin(run->best_loss, value_or_nan(figures[JOB_BEST_LOSS]));
    if (!job->clock.last_ms)
        return;
    attempt->first_step = fmin(value_or_nan(figures[JOB_FIRST_STEP]), job->clock.first_step);
    attempt->last_step = job->clock.last_step;
    attempt->last_step_ms = MAX(job->clock.last_ms, attempt->start_ms);
    // A bar that resumes jumps from 0 to its first count, which says nothing of its stride.
    if (attempt->last_step > attempt->first_step)
        keep_if_known(&run->steps_a_line, figures[JOB_STEPS_A_LINE]);
    run->first_step = fmin(run->first_step, attempt->first_step);
    run->last_step = attempt->last_step;
}

static void take_checkpoint(JobTrack *job, Run *run) {
    const Value *figures = job->record.job.figures;
    RunAttempt *attempt = run_last_to_change(run);
    double step = value_or_nan(figures[JOB_CHECKPOINT_STEP]);
    bool is_later = isnan(run->checkpoint_step) ? !isnan(step) : step > run->checkpoint_step;
    if (is_later) {
        double lag_s = fmax((attempt->last_step - step) * attempt->step_s, 0);
        bool is_restored = step <= value_or_nan(figures[JOB_RESTORED_STEP]);
        bool was_seen_saved = !is_restored && attempt->stepping_ms;
        if (was_seen_saved) {
            run->saves++;
            run->save_gap_s = (step - run->checkpoint_step) * attempt->step_s;
            run->save_lag_s = lag_s;
            job->clock.latest_save_s = fmax(run->save_s, 0);
        }
        run->checkpoint_step = step;
        bool time_is_known = !is_restored && attempt->last_step_ms;
        run->checkpoint_ms = time_is_known ? attempt->last_step_ms - bounded_ms(lag_s) : 0;
    }
    attempt->checkpoint_step = run->checkpoint_step;
}

// A log tells nothing of an attempt before its first line, but the steps up to that line took their time.
static void allow_for_first_steps(const Model *model, Run *run, int64_t began_ms) {
    RunAttempt *attempt = run_last_to_change(run);
    if (model->now.timing == TIMING_WATCHED || run->attempt_count < 2 || began_ms >= attempt->start_ms)
        return;
    began_ms = MAX(began_ms, attempt[-1].end_ms);
    attempt->seconds[SPENT_DOWN] = fmax(attempt->seconds[SPENT_DOWN] - seconds_between(began_ms, attempt->start_ms), 0);
    attempt->start_wall_ms -= attempt->start_ms - began_ms;
    attempt->start_ms = began_ms;
}

// The time of the attempt's first steps, which it took before its pace was known. It is NaN if there is no pace yet.
static double first_steps_s(const AttemptClock *clock, const Run *run) {
    const RunAttempt *attempt = run_last_attempt(run);
    double from_step = isnan(attempt->from_step) ? attempt->first_step - 1 : attempt->from_step;
    if (clock->warm_ms)
        return (clock->warm_step - from_step) * clock->warm_step_s;
    return run->attempt_count > 1 ? (clock->last_step - from_step) * attempt[-1].step_s : NAN;
}

// When the attempt's first steps were over: at its first line with a step time, or for want of one at its last line.
static int64_t first_steps_end_ms(const AttemptClock *clock) {
    return clock->warm_ms ? clock->warm_ms : clock->last_ms;
}

// Splits the time up to the attempt's last line.
static void split_logged_time(const AttemptClock *clock, RunAttempt *attempt, double first_s) {
    double *seconds = attempt->seconds;
    int64_t warm_ms = first_steps_end_ms(clock);
    double head_s = seconds_between(attempt->start_ms, warm_ms);
    if (isnan(first_s)) {
        seconds[SPENT_STARTING] = seconds_between(attempt->start_ms, clock->first_ms);
        seconds[SPENT_UNKNOWN] = head_s - seconds[SPENT_STARTING];
        return;
    }
    first_s = CLAMP(first_s, 0, head_s);
    seconds[SPENT_STARTING] = head_s - first_s;
    attempt->stepping_ms = attempt->start_ms + bounded_ms(seconds[SPENT_STARTING]);
    // The line that was the last when tputop began to watch lies before the attempt's time.
    double unwatched_s = fmin(seconds_between(warm_ms, attempt->start_ms), clock->worked_s);
    double worked_s = clock->worked_s - unwatched_s;
    // A short save shows in no gap, but the job says how long it took.
    double unseen_saves_s = CLAMP(clock->saving_s - clock->paused_s, 0, worked_s);
    seconds[SPENT_PRODUCTIVE] = first_s + worked_s - unseen_saves_s;
    seconds[SPENT_UNKNOWN] = clock->unknown_s;
    double rest_s = seconds_between(attempt->start_ms, clock->last_ms) - head_s - clock->unknown_s;
    seconds[SPENT_PAUSED] = fmax(rest_s - worked_s + unseen_saves_s, 0);
}

// Splits the time since the attempt's last line.
static void split_unlogged_time(const JobTrack *job, const Run *run, RunAttempt *attempt) {
    const JobRecord *record = &job->record;
    double tail_s = seconds_between(attempt->last_step_ms, attempt->end_ms);
    double gap_s = fmax(job->clock.line_gap_s, attempt->step_s * fmax(run->steps_a_line, 1));
    // A sample can bring many lines, but a job that has ended can only have worked until its next one was due.
    double line_s = isnan(run->steps_a_line) ? gap_s : attempt->step_s * run->steps_a_line;
    double work_s = record->ended ? fmin(line_s, gap_s) : GAPS_OF_WORK * gap_s + ARRIVAL_S;
    bool has_no_steps_left = record->job.log.done || progress_is_complete(record->job.figures);
    bool ended_with_save = record->ended && attempt->checkpoint_step >= attempt->last_step;
    if (has_no_steps_left || ended_with_save || !attempt->stepping_ms)
        work_s = 0;
    attempt->unlogged_s = fmin(tail_s, work_s);
    attempt->seconds[SPENT_PRODUCTIVE] += attempt->unlogged_s;
    // Until the next line comes, a silence may be only a buffer that has not yet filled.
    bool is_pause = record->ended || has_no_steps_left || silence_is_overdue(&record->silence);
    bool is_known = is_pause && attempt->stepping_ms && !job->clock.crossed_hole;
    attempt->seconds[is_known ? SPENT_PAUSED : SPENT_UNKNOWN] += tail_s - attempt->unlogged_s;
}

static double own_time_s(const RunAttempt *attempt) {
    return seconds_between(attempt->start_ms, attempt->end_ms);
}

// The time since the attempt before is unknown if that one may have worked on unseen. run_join decides it.
static double unknown_gap_s(const Run *run) {
    const RunAttempt *attempt = run_last_attempt(run);
    if (run->attempt_count < 2)
        return 0;
    return fmax(seconds_between(attempt[-1].end_ms, attempt->start_ms) - attempt->seconds[SPENT_DOWN], 0);
}

static void split_time(const Model *model, const JobTrack *job, Run *run) {
    const AttemptClock *clock = &job->clock;
    RunAttempt *attempt = run_last_to_change(run);
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        if (spent != SPENT_DOWN)
            attempt->seconds[spent] = 0;
    if (clock->last_ms) {
        double first_s = first_steps_s(clock, run);
        allow_for_first_steps(model, run, first_steps_end_ms(clock) - bounded_ms(first_s));
        if (clock->last_step > clock->warm_step && clock->warm_ms)
            attempt->step_s = clock->worked_s / (clock->last_step - clock->warm_step);
        else if (clock->warm_ms)
            attempt->step_s = clock->warm_step_s;
        split_logged_time(clock, attempt, first_s);
        split_unlogged_time(job, run, attempt);
    } else {
        // A job that has logged no step is starting only if it is one that logs its steps.
        bool logs_steps = !isnan(run->last_step) && job->record.job.log.output < OUTPUT_PIPE;
        attempt->seconds[logs_steps ? SPENT_STARTING : SPENT_UNKNOWN] = own_time_s(attempt);
    }
    attempt->seconds[SPENT_UNKNOWN] += unknown_gap_s(run);
}

void run_attempt_update(const Model *model, JobTrack *job, Run *run) {
    const JobRecord *record = &job->record;
    RunAttempt *attempt = run_last_to_change(run);
    if (!attempt->seen_ending)
        attempt->tpu_seen_s = model->run_list.tpu_seen_s - seconds_between(record->last_ms, model->now.at_ms);
    attempt->end_ms = MAX(record->last_ms, attempt->start_ms);
    attempt->seen_ending = record->ended;
    attempt->outcome = record->outcome;
    attempt->cause = record->failure.cause;
    attempt->chips = chips_of(model, record);
    attempt->price_usd = record->price_usd;
    attempt->usd_at_risk = value_or_nan(record->job.figures[JOB_USD_AT_RISK]);
    run->host_id = record->host_id;
    take_names(&record->job, run);
    if (!record->ended)
        job->clock.crossed_hole |= job->clock.last_ms && (!model->step_ms || job->output_unseen);
    // A job's last lines can be read as it ends, after it has let go of its chips.
    attempt_clock_observe(&job->clock, record->job.figures, &model->now);
    attempt->end_ms = MAX(attempt->end_ms, job->clock.last_ms);
    take_steps(job, run);
    take_checkpoint(job, run);
    split_time(model, job, run);
}
