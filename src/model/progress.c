#include "model/progress.h"

#include "base/mem.h"
#include "base/units.h"
#include "tracking.h"

#include <string.h>

// A job's pace is never called stale after a shorter silence than this.
#define LEAST_STALE_S 60
// The time a step takes by the clock is given only after this many steps, over this much time.
#define LEAST_TIMED_STEPS 10
#define LEAST_TIMED_S 60

// More digits would claim more than a median of a few steps knows.
static Value in_five_digits(double number) {
    return value_of(number >= 0 ? units_significant(number, 5) : NAN);
}

// Sets a figure, unless the job has stated it.
static void fill(Value *figure, double number) {
    if (!value_good(*figure))
        *figure = in_five_digits(number);
}

// Whether another job that takes steps is running, and began before this one was last seen.
static bool has_training_neighbour(const Model *model, const JobRecord *record) {
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *other = &model->jobs[i].record;
        bool runs_beside = other->serial != record->serial && !other->ended && other->first_ms <= record->last_ms;
        if (runs_beside && value_good(other->job.figures[JOB_STEP]))
            return true;
    }
    return false;
}

static Value first_good(Value preferred, Value fallback) {
    return value_good(preferred) ? preferred : fallback;
}

// The numbers that the user has given for this job. Those on the command line win over those in a recording.
static StatedFigures stated_of(const Model *model, const JobRecord *record) {
    // The numbers cannot be about two jobs, so beside another job they count only for a wrapped one.
    if (!record->job.wrapped && has_training_neighbour(model, record))
        return (StatedFigures){0};
    const StatedFigures *given = &model->settings.stated;
    const StatedFigures *recorded = &model->now.stated;
    return (StatedFigures){.tokens_per_step = first_good(given->tokens_per_step, recorded->tokens_per_step),
                           .flops_per_step = first_good(given->flops_per_step, recorded->flops_per_step),
                           .total_steps = first_good(given->total_steps, recorded->total_steps)};
}

// The job's devices on all its hosts: as stated, or else as seen if all its hosts are watched. NaN if not known.
static double device_count(const JobRecord *record, const Value *figures) {
    if (value_or_nan(figures[JOB_DEVICES]) >= 1)
        return figures[JOB_DEVICES].number;
    return record->whole && record->totals.most_devices ? (double)record->totals.most_devices : NAN;
}

// Works out a device's rate from the whole job's, or the other way round.
static void fill_rate_pair(Value *figures, JobFigure of_job, JobFigure of_device, double devices) {
    fill(&figures[of_device], value_or_nan(figures[of_job]) / devices);
    fill(&figures[of_job], value_or_nan(figures[of_device]) * devices);
}

static void fill_rates(Value *figures, const StatedFigures *stated, double devices) {
    double step_s = value_or_nan(figures[JOB_STEP_TIME]);
    if (!value_good(figures[JOB_DEVICE_TOKEN_RATE]))
        fill(&figures[JOB_TOKEN_RATE], value_or_nan(stated->tokens_per_step) / step_s);
    fill(&figures[JOB_DEVICE_TFLOPS], value_or_nan(stated->flops_per_step) / 1e12 / step_s / devices);
    fill_rate_pair(figures, JOB_TOKEN_RATE, JOB_DEVICE_TOKEN_RATE, devices);
    fill_rate_pair(figures, JOB_EXAMPLE_RATE, JOB_DEVICE_EXAMPLE_RATE, devices);
}

static void fill_mfu(Value *figures, const Generation *generation) {
    double share = NAN;
    if (generation)
        share = value_or_nan(figures[JOB_DEVICE_TFLOPS]) * generation->devices_per_chip / generation->peak_tflops;
    // No job is faster than its chip can be, so above that the timing or the count of operations is wrong.
    if (share > 1)
        figures[JOB_DEVICE_TFLOPS] = (Value){0};
    figures[JOB_MFU] = value_of(share <= 1 ? round(share * 1e4) / 100 : NAN);
}

// The user's total wins over the log's. A total that the job has passed is wrong, and is dropped.
static void fill_total_steps(Value *figures, const StatedFigures *stated) {
    double step = value_or_nan(figures[JOB_STEP]);
    if (value_good(stated->total_steps) && !isnan(step))
        figures[JOB_TOTAL_STEPS] = stated->total_steps;
    if (step > value_or_nan(figures[JOB_TOTAL_STEPS]))
        figures[JOB_TOTAL_STEPS] = (Value){0};
}

static double steps_left(const Value *figures) {
    return value_or_nan(figures[JOB_TOTAL_STEPS]) - value_or_nan(figures[JOB_STEP]);
}

static double factor_or_one(Value factor) {
    return value_good(factor) ? factor.number : 1;
}

static void fill_time_left_and_costs(Value *figures, const JobRecord *record, double devices, bool is_watched) {
    double step_s = value_or_nan(figures[JOB_STEP_TIME]);
    double pace_s = value_good(figures[JOB_WALL_STEP]) ? figures[JOB_WALL_STEP].number : step_s;
    bool is_broken = record->failure.cause || record->job.log.failure.fatal;
    bool advances = !record->ended && !is_broken && !record->job.log.done && !silence_is_overdue(&record->silence);
    double left_s = advances ? steps_left(figures) * pace_s : NAN;
    // A job that is watched may do more after an early stop, but a saved log that ends there has nothing left.
    if (record->job.log.done && !is_watched && steps_left(figures) >= 0)
        left_s = 0;
    figures[JOB_ETA] = value_of(round(left_s * factor_or_one(record->from_run.time_factor)));

    double chips_a_device = record->generation ? 1.0 / record->generation->devices_per_chip : NAN;
    double usd_a_device_second = job_usd(record, chips_a_device);
    figures[JOB_COST_TO_FINISH] =
        in_five_digits(left_s * devices * usd_a_device_second * factor_or_one(record->from_run.cost_factor));
    double unsaved_steps = value_or_nan(figures[JOB_STEP]) - value_or_nan(figures[JOB_CHECKPOINT_STEP]);
    // A job that counts from 0 can be one step short of the number that it gave its checkpoint.
    if (unsaved_steps == -1)
        unsaved_steps = 0;
    bool can_lose_work = !record->ended && !record->job.log.done && !progress_is_complete(figures);
    figures[JOB_USD_AT_RISK] =
        in_five_digits(can_lose_work ? unsaved_steps * step_s * devices * usd_a_device_second : NAN);
    // A logged rate leaves out the pauses between steps, but those are paid for too.
    double pause_factor = isnan(pace_s / step_s) ? 1 : pace_s / step_s;
    figures[JOB_TOKEN_COST] =
        in_five_digits(1e6 * usd_a_device_second * pause_factor / value_or_nan(figures[JOB_DEVICE_TOKEN_RATE]));
    figures[JOB_OUTPUT_COST] =
        in_five_digits(1e6 * usd_a_device_second * devices / value_or_nan(figures[JOB_OUTPUT_RATE]));
}

void progress_derive(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]) {
    if (!progress_has(figures, METRIC_GROUPS))
        return;
    StatedFigures stated = stated_of(model, record);
    if (model->now.timing != TIMING_WATCHED && model->settings.slice_devices)
        fill(&figures[JOB_DEVICES], model->settings.slice_devices);
    double devices = device_count(record, figures);
    fill_rates(figures, &stated, devices);
    fill_mfu(figures, record->generation);
    fill_total_steps(figures, &stated);
    figures[JOB_CHECKPOINT_STEP] = first_good(figures[JOB_CHECKPOINT_STEP], record->from_run.checkpoint_step);
    fill_time_left_and_costs(figures, record, devices, model->now.timing == TIMING_WATCHED);
}

// A rate and the step time must agree on the work of a step, which their separate medians need not.
static double run_median(const ProgressHistory *history, JobFigure figure) {
    bool is_rate = figure >= JOB_TOKEN_RATE && figure <= JOB_LOGGED_TFLOPS;
    double work = is_rate ? progress_history_work_a_step(history, figure) : NAN;
    if (isnan(work))
        return progress_history_median(history, figure);
    return work / progress_history_median(history, JOB_STEP_TIME);
}

// Replaces the latest rates and times with those of the whole run.
static void take_run_averages(const JobRecord *record, Value *figures) {
    for (JobFigure figure = FIRST_TRACKED_FIGURE; figure < FIRST_DERIVED_FIGURE; figure++) {
        if (JOB_FIGURES[figure].traits & METRIC_LATEST || figure == JOB_WALL_STEP)
            continue;
        Value median = in_five_digits(run_median(&record->progress_history, figure));
        if (value_good(median))
            figures[figure] = median;
    }
    if (record->steps >= LEAST_TIMED_STEPS && record->steps_s >= LEAST_TIMED_S)
        figures[JOB_WALL_STEP] = in_five_digits(record->steps_s / record->steps);
}

void progress_of_record(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]) {
    memcpy(figures, record->job.figures, sizeof record->job.figures);
    // A log that is read alone has already been summed up from all its lines.
    if (model->now.timing == TIMING_WATCHED)
        take_run_averages(record, figures);
    progress_derive(model, record, figures);
}

bool progress_has(const Value *figures, unsigned group) {
    for (JobFigure figure = JOB_STEP; figure < FIRST_DERIVED_FIGURE; figure++)
        if (value_good(figures[figure]) && JOB_FIGURES[figure].traits & group)
            return true;
    return false;
}

// The figure that best tells the job's speed: a rate of tokens or of examples, or else the step time.
static JobFigure speed_figure(const Value *figures) {
    static const JobFigure RATES[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                      JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE};
    for (int i = 0; i < COUNT_OF(RATES); i++)
        if (value_good(figures[RATES[i]]))
            return RATES[i];
    return JOB_STEP_TIME;
}

bool progress_stale(const Value *figures) {
    double usual_s = fmax(value_or_nan(figures[JOB_LONGEST_SILENCE]), value_or_nan(figures[JOB_STEP_TIME]));
    return value_or_nan(figures[JOB_LOG_AGE]) > fmax(2 * usual_s, LEAST_STALE_S);
}

double progress_steps_a_line(const Value *figures) {
    if (value_good(figures[JOB_STEPS_A_LINE]))
        return figures[JOB_STEPS_A_LINE].number;
    return fmax(value_or_nan(figures[JOB_LONGEST_SILENCE]) / value_or_nan(figures[JOB_STEP_TIME]), 1);
}

bool progress_is_complete(const Value *figures) {
    // A job that counts from 0 ends one short of its total.
    return steps_left(figures) <= (value_is_set(figures[JOB_COUNTS_FROM_ONE]) ? 0 : 1);
}

bool progress_may_be_complete(const Value *figures) {
    return steps_left(figures) <= fmax(progress_steps_a_line(figures), 1);
}

void progress_count_steps(const Model *model, JobRecord *record, const Job *listed) {
    const Value *was = record->job.figures;
    const Value *is = listed->figures;
    // Until there is a step time the job is warming up.
    bool is_warm = value_good(was[JOB_STEP_TIME]);
    bool after_hole = !model->step_ms;
    if (!is_warm || after_hole)
        return;
    double steps = value_or_nan(is[JOB_STEP]) - value_or_nan(was[JOB_STEP]);
    double seconds = value_or_nan(is[JOB_LOGGED_AT]) - value_or_nan(was[JOB_LOGGED_AT]);
    // A restart makes the step fall, and counts for nothing.
    if (steps > 0 && seconds >= 0) {
        record->steps += steps;
        record->steps_s += seconds;
    }
}

// Whether a server has requests, or another job has logged its progress since the last window.
static bool made_progress(const JobTrack *job) {
    const Value *figures = job->record.job.figures;
    if (progress_has(figures, METRIC_SERVING))
        return value_or_nan(figures[JOB_RUNNING]) > 0 || value_or_nan(figures[JOB_OUTPUT_RATE]) > 0;
    return value_good(figures[JOB_LOGGED_AT]) && figures[JOB_LOGGED_AT].number != job->windowed_logged_at;
}

static void note_speed(JobTrack *job) {
    const Value *figures = job->record.job.figures;
    JobFigure unit = speed_figure(figures);
    double speed = value_or_nan(figures[unit]);
    if (unit == JOB_STEP_TIME)
        speed = 1 / speed;
    if (!isfinite(speed))
        return;
    // Speeds in different units cannot be compared.
    if (unit != job->speed_unit)
        job->speed = (Level){0};
    job->speed_unit = unit;
    level_add(&job->speed, SPEED_BLOCK, (float)speed);
}

void progress_close_window(const Model *model, JobTrack *job) {
    const Value *figures = job->record.job.figures;
    if (!job->record.ended && made_progress(job)) {
        progress_history_offer(&job->record.progress_history, model->now.at_ms, figures);
        note_speed(job);
    }
    job->windowed_logged_at = figures[JOB_LOGGED_AT].number;
}
