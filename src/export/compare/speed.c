#include "speed.h"

#include "base/mem.h"
#include "model/progress.h"
#include "noise.h"

// The better measures of work first.
static const JobFigure UNITS[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                  JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE,
                                  JOB_STEP_TIME,           JOB_OUTPUT_RATE};

// After over before. NaN unless both are known, and above 0.
static double ratio_of(const SpeedChange *speed, JobFigure figure) {
    double was = value_or_nan(speed->before->job.figures[figure]), is = value_or_nan(speed->after->job.figures[figure]);
    return was > 0 && is > 0 ? is / was : NAN;
}

// Either way round, so that swapping the runs only turns the answer over.
static bool is_large(double ratio) {
    return fabs(log(ratio)) > log1p(LEAST_SPEED_SHARE);
}

static bool is_beyond_noise(const SpeedChange *speed) {
    const ProgressHistory *before = &speed->before->progress_history, *after = &speed->after->progress_history;
    // A rate that was worked out from the step time has that one's noise.
    bool traced = !isnan(progress_history_median(before, speed->unit) + progress_history_median(after, speed->unit));
    JobFigure figure = traced ? speed->unit : JOB_STEP_TIME;
    double ratio = figure == JOB_STEP_TIME ? 1 / speed->ratio : speed->ratio;
    return noise_chance_of_ratio(before, after, figure, ratio) < MOST_CHANCE;
}

SpeedChange speed_compare(const Report *before, const Report *after) {
    for (int i = 0; i < COUNT_OF(UNITS); i++) {
        bool serves = UNITS[i] == JOB_OUTPUT_RATE;
        SpeedChange speed = {serves ? before->server : before->trainer, serves ? after->server : after->trainer,
                             .unit = UNITS[i]};
        double ratio = speed.before && speed.after ? ratio_of(&speed, speed.unit) : NAN;
        if (isnan(ratio))
            continue;
        speed.ratio = speed.unit == JOB_STEP_TIME ? 1 / ratio : ratio;
        if (is_large(speed.ratio) && is_beyond_noise(&speed))
            speed.trend = speed.ratio > 1 ? TREND_FASTER : TREND_SLOWER;
        return speed;
    }
    return (SpeedChange){0};
}

static void say_against(const SpeedChange *speed, JobFigure figure, Buf *out) {
    buf_format(out, "%s against %s", progress_phrase(figure, speed->after->job.figures[figure]).text,
               progress_spell(figure, speed->before->job.figures[figure]).text);
}

void speed_say(const SpeedChange *speed, Buf *out) {
    if (speed->trend)
        buf_format(out, "the job is %s, with %.0f%% %s work a second: ", speed->ratio > 1 ? "faster" : "slower",
                   100 * fabs(speed->ratio - 1), speed->ratio > 1 ? "more" : "less");
    else
        buf_text(out, is_large(speed->ratio) ? "the work a second differs, but noise may explain that: "
                                             : "the work a second has not changed: ");
    say_against(speed, speed->unit, out);
    if (speed->unit == JOB_STEP_TIME) {
        buf_text(out, ", taking a step to be the same work in both");
    } else if (speed->unit == JOB_OUTPUT_RATE) {
        buf_text(out, ", taking the load to be the same in both");
    } else if (is_large(speed->ratio * ratio_of(speed, JOB_STEP_TIME))) {
        buf_format(out, ", with %.3g times the work in a step (", speed->ratio * ratio_of(speed, JOB_STEP_TIME));
        say_against(speed, JOB_STEP_TIME, out);
        buf_char(out, ')');
    }
}
