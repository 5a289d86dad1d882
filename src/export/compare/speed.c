#include "speed.h"

#include "base/mem.h"
#include "model/progress.h"
#include "noise.h"

// The figures that measure work, with the better ones first.
static const JobFigure MEASURES[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                     JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE,
                                     JOB_STEP_TIME,           JOB_OUTPUT_RATE};

// A figure's value after, over its value before. It is NaN unless both are known and above 0.
static double ratio_of(const JobRecord *before, const JobRecord *after, JobFigure figure) {
    double old_number = value_or_nan(before->job.figures[figure]);
    double new_number = value_or_nan(after->job.figures[figure]);
    return old_number > 0 && new_number > 0 ? new_number / old_number : NAN;
}

// The test is on the logarithm, so that swapping the runs does not change the answer.
static bool is_large(double ratio) {
    return fabs(log(ratio)) > log1p(LEAST_SPEED_SHARE);
}

static bool is_beyond_noise(const SpeedChange *speed) {
    const ProgressHistory *before = &speed->before->progress_history;
    const ProgressHistory *after = &speed->after->progress_history;
    // A rate that was not logged was worked out from the step time, and so has the step time's noise.
    bool was_logged = !isnan(progress_history_median(before, speed->measure)) &&
                      !isnan(progress_history_median(after, speed->measure));
    JobFigure figure = was_logged ? speed->measure : JOB_STEP_TIME;
    double ratio = figure == JOB_STEP_TIME ? 1 / speed->ratio : speed->ratio;
    return noise_chance_of_ratio(before, after, figure, ratio) < MOST_CHANCE;
}

static const JobRecord *job_measured_by(const Report *report, JobFigure measure) {
    return measure == JOB_OUTPUT_RATE ? report->server : report->trainer;
}

SpeedChange speed_compare(const Report *before, const Report *after) {
    for (int i = 0; i < COUNT_OF(MEASURES); i++) {
        SpeedChange speed = {.before = job_measured_by(before, MEASURES[i]),
                             .after = job_measured_by(after, MEASURES[i]),
                             .measure = MEASURES[i]};
        if (!speed.before || !speed.after)
            continue;
        double ratio = ratio_of(speed.before, speed.after, speed.measure);
        if (isnan(ratio))
            continue;
        speed.ratio = speed.measure == JOB_STEP_TIME ? 1 / ratio : ratio;
        if (is_large(speed.ratio) && is_beyond_noise(&speed))
            speed.trend = speed.ratio > 1 ? TREND_FASTER : TREND_SLOWER;
        return speed;
    }
    return (SpeedChange){0};
}

bool speed_is_known(const SpeedChange *speed) {
    return speed->before != NULL;
}

const char *speed_trend_word(SpeedTrend trend) {
    return trend == TREND_FASTER ? "faster" : "slower";
}

static void say_after_against_before(const SpeedChange *speed, JobFigure figure, Buf *out) {
    buf_format(out, "%s against %s", progress_phrase(figure, speed->after->job.figures[figure]).text,
               progress_spell(figure, speed->before->job.figures[figure]).text);
}

// A larger batch makes the job faster and its steps slower, which would puzzle a reader who is not told.
static void say_work_in_a_step(const SpeedChange *speed, Buf *out) {
    double work_ratio = speed->ratio * ratio_of(speed->before, speed->after, JOB_STEP_TIME);
    if (!is_large(work_ratio))
        return;
    buf_format(out, ", with %.3g times the work in a step (", work_ratio);
    say_after_against_before(speed, JOB_STEP_TIME, out);
    buf_char(out, ')');
}

void speed_say(const SpeedChange *speed, Buf *out) {
    if (speed->trend != TREND_NONE)
        buf_format(out, "the job is %s, with %.0f%% %s work a second: ", speed_trend_word(speed->trend),
                   100 * fabs(speed->ratio - 1), speed->trend == TREND_FASTER ? "more" : "less");
    else if (is_large(speed->ratio))
        buf_text(out, "the work a second differs, but noise may explain that: ");
    else
        buf_text(out, "the work a second has not changed: ");
    say_after_against_before(speed, speed->measure, out);
    if (speed->measure == JOB_STEP_TIME)
        buf_text(out, ", taking a step to be the same work in both");
    else if (speed->measure == JOB_OUTPUT_RATE)
        buf_text(out, ", taking the load to be the same in both");
    else
        say_work_in_a_step(speed, out);
}
