#include "speed.h"

#include "noise.h"

// The better measures of work first.
static const JobFigure UNITS[] = {JOB_TOKEN_RATE,          JOB_DEVICE_TOKEN_RATE, JOB_EXAMPLE_RATE,
                                  JOB_DEVICE_EXAMPLE_RATE, JOB_LOGGED_TOKEN_RATE, JOB_LOGGED_EXAMPLE_RATE,
                                  JOB_STEP_TIME,           JOB_OUTPUT_RATE};

// After over before. NaN unless both are known, and above 0.
static double ratio_of(const Pace *pace, JobFigure figure) {
    double was = value_or_nan(pace->before->job.figures[figure]), is = value_or_nan(pace->after->job.figures[figure]);
    return was > 0 && is > 0 ? is / was : NAN;
}

// Either way round, so that swapping the runs only turns the answer over.
static bool is_large(double ratio) {
    return fabs(log(ratio)) > log1p(LEAST_SPEED_SHARE);
}

static bool is_beyond_noise(const Pace *pace) {
    const ProgressHistory *before = &pace->before->progress_history, *after = &pace->after->progress_history;
    // A rate that was worked out from the step time has that one's noise.
    bool traced = !isnan(progress_history_median(before, pace->unit) + progress_history_median(after, pace->unit));
    JobFigure figure = traced ? pace->unit : JOB_STEP_TIME;
    double ratio = figure == JOB_STEP_TIME ? 1 / pace->ratio : pace->ratio;
    return noise_chance_of_ratio(before, after, figure, ratio) < MOST_CHANCE;
}

Pace pace_compare(const Report *before, const Report *after) {
    for (int i = 0; i < COUNT_OF(UNITS); i++) {
        bool serves = UNITS[i] == JOB_OUTPUT_RATE;
        Pace pace = {serves ? before->server : before->trainer, serves ? after->server : after->trainer,
                     .unit = UNITS[i]};
        double ratio = pace.before && pace.after ? ratio_of(&pace, pace.unit) : NAN;
        if (isnan(ratio))
            continue;
        pace.ratio = pace.unit == JOB_STEP_TIME ? 1 / ratio : ratio;
        if (is_large(pace.ratio) && is_beyond_noise(&pace))
            pace.trend = pace.ratio > 1 ? TREND_FASTER : TREND_SLOWER;
        return pace;
    }
    return (Pace){0};
}

static void say_against(const Pace *pace, JobFigure figure, Buf *out) {
    buf_format(out, "%s against %s", progress_phrase(figure, pace->after->job.figures[figure]).text,
               progress_spell(figure, pace->before->job.figures[figure]).text);
}

void pace_say(const Pace *pace, Buf *out) {
    if (pace->trend)
        buf_format(out, "the job is %s, with %.0f%% %s work a second: ", pace->ratio > 1 ? "faster" : "slower",
                   100 * fabs(pace->ratio - 1), pace->ratio > 1 ? "more" : "less");
    else
        buf_text(out, is_large(pace->ratio) ? "the work a second differs, but noise may explain that: "
                                            : "the work a second has not changed: ");
    say_against(pace, pace->unit, out);
    if (pace->unit == JOB_STEP_TIME) {
        buf_text(out, ", taking a step to be the same work in both");
    } else if (pace->unit == JOB_OUTPUT_RATE) {
        buf_text(out, ", taking the load to be the same in both");
    } else if (is_large(pace->ratio * ratio_of(pace, JOB_STEP_TIME))) {
        buf_format(out, ", with %.3g times the work in a step (", pace->ratio * ratio_of(pace, JOB_STEP_TIME));
        say_against(pace, JOB_STEP_TIME, out);
        buf_char(out, ')');
    }
}
