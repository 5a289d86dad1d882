#include "model/progress.h"

#include "base/mem.h"
#include "base/units.h"
#include "tracking.h"

#include <string.h>

#define LEAST_STALE_S 60

// More digits would claim more than a median of a few steps knows.
static Value in_five_digits(double number) {
    return value_of(number >= 0 ? units_significant(number, 5) : NAN);
}

static void fill(Value *figure, double number) {
    if (!value_good(*figure))
        *figure = in_five_digits(number);
}

// The user's numbers cannot be about two jobs.
static StatedFigures stated_of(const Model *model, const JobRecord *record) {
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *other = &model->jobs[i].record;
        if (other->serial != record->serial && !other->ended && other->first_ms <= record->last_ms &&
            value_good(other->job.figures[JOB_STEP]) && !record->job.wrapped)
            return (StatedFigures){0};
    }
    StatedFigures given = model->settings.stated, recorded = model->now.stated;
    return (StatedFigures){value_good(given.tokens_per_step) ? given.tokens_per_step : recorded.tokens_per_step,
                           value_good(given.flops_per_step) ? given.flops_per_step : recorded.flops_per_step,
                           value_good(given.total_steps) ? given.total_steps : recorded.total_steps};
}

static void fill_rates(Value *figures, JobFigure whole, JobFigure each, double devices) {
    fill(&figures[each], value_or_nan(figures[whole]) / devices);
    fill(&figures[whole], value_or_nan(figures[each]) * devices);
}

static void fill_mfu(Value *figures, const Generation *generation) {
    double share =
        generation ? value_or_nan(figures[JOB_DEVICE_TFLOPS]) * generation->devices_per_chip / generation->peak_tflops
                   : NAN;
    // Faster than the chip can be: the timing or the count is wrong.
    if (share > 1)
        figures[JOB_DEVICE_TFLOPS] = (Value){0};
    figures[JOB_MFU] = value_of(share <= 1 ? round(share * 1e4) / 100 : NAN);
}

static double chips_a_device(const JobRecord *record) {
    return record->generation ? 1.0 / record->generation->devices_per_chip : NAN;
}

void progress_complete(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]) {
    if (!progress_has(figures, METRIC_GROUPS))
        return;
    StatedFigures stated = stated_of(model, record);
    if (model->now.timing != TIMING_WATCHED && model->settings.slice_devices)
        fill(&figures[JOB_DEVICES], model->settings.slice_devices);
    double seen = record->whole && record->totals.most_devices ? (double)record->totals.most_devices : NAN;
    double devices = value_or_nan(figures[JOB_DEVICES]) >= 1 ? figures[JOB_DEVICES].number : seen;
    double step = value_or_nan(figures[JOB_STEP]), step_s = value_or_nan(figures[JOB_STEP_TIME]);
    if (!value_good(figures[JOB_DEVICE_TOKEN_RATE]))
        fill(&figures[JOB_TOKEN_RATE], value_or_nan(stated.tokens_per_step) / step_s);
    fill(&figures[JOB_DEVICE_TFLOPS], value_or_nan(stated.flops_per_step) / 1e12 / step_s / devices);
    fill_rates(figures, JOB_TOKEN_RATE, JOB_DEVICE_TOKEN_RATE, devices);
    fill_rates(figures, JOB_EXAMPLE_RATE, JOB_DEVICE_EXAMPLE_RATE, devices);
    fill_mfu(figures, record->generation);
    if (value_good(stated.total_steps) && !isnan(step))
        figures[JOB_TOTAL_STEPS] = stated.total_steps;
    if (step > value_or_nan(figures[JOB_TOTAL_STEPS]))
        figures[JOB_TOTAL_STEPS] = (Value){0};

    double pace_s = value_good(figures[JOB_WALL_STEP]) ? figures[JOB_WALL_STEP].number : step_s;
    double pauses = isnan(pace_s / step_s) ? 1 : pace_s / step_s;
    double device_usd_s = job_usd(record, chips_a_device(record));
    bool advances = !record->ended && !record->job.log.done && record->silence.overdue_s == 0;
    double left_s = !advances ? NAN : (value_or_nan(figures[JOB_TOTAL_STEPS]) - step) * pace_s;
    figures[JOB_ETA] = value_of(round(left_s));
    figures[JOB_COST_TO_FINISH] = in_five_digits(left_s * devices * device_usd_s);
    figures[JOB_TOKEN_COST] =
        in_five_digits(1e6 * device_usd_s * pauses / value_or_nan(figures[JOB_DEVICE_TOKEN_RATE]));
    figures[JOB_OUTPUT_COST] = in_five_digits(1e6 * device_usd_s * devices / value_or_nan(figures[JOB_OUTPUT_RATE]));
}

void progress_of_record(const Model *model, const JobRecord *record, Value figures[JOB_FIGURE_COUNT]) {
    memcpy(figures, record->job.figures, sizeof record->job.figures);
    // Output that is read alone has been summed up from its every line.
    bool watched = model->now.timing == TIMING_WATCHED;
    for (JobFigure figure = FIRST_TRACKED_FIGURE; watched && figure < FIRST_DERIVED_FIGURE; figure++) {
        Value median = in_five_digits(progress_history_median(&record->progress_history, figure));
        if (figure != JOB_LOSS && figure != JOB_WALL_STEP && value_good(median))
            figures[figure] = median;
    }
    if (watched && record->steps >= 10 && record->steps_s >= 60)
        figures[JOB_WALL_STEP] = in_five_digits(record->steps_s / record->steps);
    progress_complete(model, record, figures);
}

bool progress_has(const Value *figures, unsigned group) {
    for (JobFigure figure = JOB_STEP; figure < FIRST_DERIVED_FIGURE; figure++)
        if (value_good(figures[figure]) && JOB_FIGURES[figure].traits & group)
            return true;
    return false;
}

// Tokens, examples or else steps a second; NaN where not known. `unit` tells which.
static double progress_speed(const Value *figures, JobFigure *unit) {
    static const JobFigure RATES[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                      JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE};
    for (int i = 0; i < COUNT_OF(RATES); i++)
        if (value_good(figures[ *unit = RATES[i]]))
            return figures[*unit].number;
    return value_or_nan(value_of(1 / value_or_nan(figures[*unit = JOB_STEP_TIME])));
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

static double steps_left(const Value *figures) {
    return value_or_nan(figures[JOB_TOTAL_STEPS]) - value_or_nan(figures[JOB_STEP]);
}

bool progress_is_complete(const Value *figures) {
    // Some jobs count their steps from 0.
    return steps_left(figures) <= 1;
}

bool progress_may_be_complete(const Value *figures) {
    return steps_left(figures) <= fmax(progress_steps_a_line(figures), 1);
}

// Counts steps against the time that they took. A hole or a restart counts for nothing.
void progress_count_steps(const Model *model, JobRecord *record, const Job *listed) {
    const Value *was = record->job.figures, *is = listed->figures;
    double steps = value_or_nan(is[JOB_STEP]) - value_or_nan(was[JOB_STEP]);
    double seconds = value_or_nan(is[JOB_LOGGED_AT]) - value_or_nan(was[JOB_LOGGED_AT]);
    // Until there is a step time the job is warming up.
    if (model->step_ms && steps > 0 && seconds >= 0 && value_good(was[JOB_STEP_TIME])) {
        record->steps += steps;
        record->steps_s += seconds;
    }
}

void progress_close_window(const Model *model, JobTrack *job) {
    const Value *figures = job->record.job.figures;
    bool moved = value_good(figures[JOB_LOGGED_AT]) && figures[JOB_LOGGED_AT].number != job->windowed_logged_at;
    bool serves = value_or_nan(figures[JOB_RUNNING]) > 0 || value_or_nan(figures[JOB_OUTPUT_RATE]) > 0;
    job->windowed_logged_at = figures[JOB_LOGGED_AT].number;
    if (job->record.ended || !(progress_has(figures, METRIC_SERVING) ? serves : moved))
        return;
    progress_history_offer(&job->record.progress_history, model->now.at_ms, figures);
    JobFigure unit;
    double speed = progress_speed(figures, &unit);
    if (isnan(speed))
        return;
    if (unit != job->speed_unit)
        job->speed = (Level){0};
    job->speed_unit = unit;
    level_add(&job->speed, SPEED_BLOCK, (float)speed);
}
