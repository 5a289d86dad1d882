// Writes the verdict on two runs, a clause at a time. Busier is not faster, so only the work done a second, a command's
// run time or the HLO timing may speak of speed.
#include "comparison.h"

#include "base/units.h"
#include "loss.h"
#include "model/progress.h"
#include "noise.h"

// Smaller changes in a mean, in a command's run time and in its cost are not worth a word.
#define LEAST_POINTS 1
#define LEAST_COMMAND_S 0.25
#define LEAST_USD 0.01
// A difference of this many points matters, even where noise may explain it.
#define LARGE_POINTS 5
// If a run is shorter than this, a difference that noise may explain calls for a longer run.
#define SHORT_RUN_S 300
// A shorter run has had no time to raise any finding but a failure.
#define LEAST_FINDINGS_S 120

// The verdict while it is being written.
typedef struct {
    const Report *before, *after;
    Buf text;
    bool too_short; // A difference was seen, and the runs are too short to judge it.
    SpeedTrend trend;
} VerdictDraft;

// Starts a clause, and gives the buffer to write it into.
static Buf *next_clause(VerdictDraft *draft) {
    if (draft->text.length)
        buf_text(&draft->text, "; ");
    return &draft->text;
}

static double shorter_run_s(const VerdictDraft *draft) {
    return fmin(draft->before->totals.covered_s, draft->after->totals.covered_s);
}

// Whether the change in a curve's mean is more than noise. It also notes if the runs are too short to be sure.
static bool test_against_noise(VerdictDraft *draft, Curve curve, double change, double point) {
    double chance = noise_chance(draft->before->model, draft->after->model, curve, change, point);
    if (isnan(chance) || shorter_run_s(draft) < SHORT_RUN_S)
        draft->too_short = true;
    return chance < MOST_CHANCE;
}

static void say_mean(VerdictDraft *draft, ReportNumber number, Curve curve) {
    double before = draft->before->numbers[number];
    double after = draft->after->numbers[number];
    bool is_large = fabs(after - before) > LEAST_POINTS;
    if (!is_large || !test_against_noise(draft, curve, after - before, 1))
        return;
    // The difference is that of the figures as they are printed, so that it adds up for the reader.
    double points = fabs(round(after * 10) - round(before * 10)) / 10;
    buf_format(next_clause(draft), "%s %s from %.1f%% to %.1f%%, by %.1f points", REPORT_NUMBERS[number].title,
               after > before ? "rose" : "fell", before, after, points);
}

// Whether the run is of a command that was timed and never failed.
static bool has_good_command(const Report *report) {
    return !isnan(report->numbers[NUMBER_COMMAND]) && !report->totals.failed_commands;
}

// What one run of the command costs, or NaN.
static double run_cost_usd(const Report *report) {
    if (report->totals.failed_commands)
        return NAN;
    return summary_usd(report->model, report->numbers[NUMBER_CHIPS] * report->numbers[NUMBER_COMMAND]);
}

static void say_run_time(VerdictDraft *draft) {
    double before_s = draft->before->numbers[NUMBER_COMMAND];
    double after_s = draft->after->numbers[NUMBER_COMMAND];
    bool is_large = fabs(after_s - before_s) > fmax(LEAST_SPEED_SHARE * before_s, LEAST_COMMAND_S);
    if (!is_large)
        return;
    draft->trend = after_s < before_s ? TREND_FASTER : TREND_SLOWER;
    buf_format(next_clause(draft), "the command ran %s, in %s against %s", speed_trend_word(draft->trend),
               number_spell(NUMBER_COMMAND, after_s).text, number_spell(NUMBER_COMMAND, before_s).text);
}

static void say_run_cost(VerdictDraft *draft) {
    double before_usd = run_cost_usd(draft->before);
    double after_usd = run_cost_usd(draft->after);
    if (fabs(after_usd - before_usd) > fmax(LEAST_SPEED_SHARE * before_usd, LEAST_USD))
        buf_format(next_clause(draft), "a run costs %s%s against %s%s",
                   summary_spell_usd(draft->after->model, after_usd).text, summary_cost_scope(draft->after->model).text,
                   units_usd(before_usd).text, summary_cost_scope(draft->before->model).text);
}

static void say_token_cost(VerdictDraft *draft, const SpeedChange *speed) {
    if (!speed_is_known(speed))
        return;
    JobFigure cost = speed->measure == JOB_OUTPUT_RATE ? JOB_OUTPUT_COST : JOB_TOKEN_COST;
    Value before = speed->before->job.figures[cost];
    Value after = speed->after->job.figures[cost];
    if (value_good(before) && value_good(after))
        buf_format(next_clause(draft), "%s cost %s before and %s after", JOB_FIGURES[cost].title,
                   progress_spell(cost, before).text, progress_spell(cost, after).text);
}

static void say_loss(VerdictDraft *draft) {
    const JobRecord *before = draft->before->focus.job, *after = draft->after->focus.job;
    char clause[200] = "";
    if (before && after)
        loss_say_difference(before, after, clause, sizeof clause);
    if (*clause)
        buf_text(next_clause(draft), clause);
}

static void say_hlo_timing(VerdictDraft *draft) {
    double before_us = draft->before->numbers[NUMBER_HLO];
    double after_us = draft->after->numbers[NUMBER_HLO];
    bool is_large = fabs(after_us - before_us) > LEAST_SPEED_SHARE * before_us;
    if (!is_large)
        return;
    // If the count of programs never rose, there is only the job's mean so far, whose noise cannot be seen.
    bool has_curves = draft->before->totals.hlo_us.seconds > 0 && draft->after->totals.hlo_us.seconds > 0;
    // The noise is judged in percent of the slower timing, as a duty cycle's is in percent of all time.
    double point_us = fmax(before_us, after_us) / 100;
    if (has_curves && !test_against_noise(draft, CURVE_HLO, after_us - before_us, point_us))
        return;
    draft->trend = after_us < before_us ? TREND_FASTER : TREND_SLOWER;
    buf_format(next_clause(draft), "by the HLO timing each program runs %s, in %s against %s",
               speed_trend_word(draft->trend), units_microseconds(after_us).text, units_microseconds(before_us).text);
}

// Whether both runs had the chance to raise a finding, so that its absence from one means something.
static bool both_could_raise(const VerdictDraft *draft, FindingId id) {
    bool is_failure = id <= FINDING_ON_CPU;
    // A log alone cannot raise the findings that rest on the devices.
    bool are_alike = report_is_log_only(draft->before) == report_is_log_only(draft->after);
    return is_failure || (are_alike && shorter_run_s(draft) >= LEAST_FINDINGS_S);
}

static void say_findings(VerdictDraft *draft) {
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        bool held_before = report_tally(draft->before, id) != NULL;
        bool held_after = report_tally(draft->after, id) != NULL;
        if (held_before != held_after && both_could_raise(draft, id))
            buf_format(next_clause(draft), "%s is %s", FINDING_IDS[id], held_after ? "new" : "gone");
    }
}

static const char *why_no_change_is_told(const VerdictDraft *draft, double points) {
    if (draft->too_short)
        return "the runs are too short to tell a change from noise";
    if (fabs(points) >= LARGE_POINTS)
        return "the runs vary too much to tell a change from noise";
    return "the difference is within the noise";
}

static void say_nothing_changed(VerdictDraft *draft, const SpeedChange *speed) {
    double before = draft->before->numbers[NUMBER_DUTY];
    double after = draft->after->numbers[NUMBER_DUTY];
    if (!isnan(before) && !isnan(after)) {
        buf_format(next_clause(draft), "%s: busy %.1f%% before and %.1f%% after",
                   why_no_change_is_told(draft, after - before), before, after);
        return;
    }
    if (speed_is_known(speed))
        return;
    buf_text(next_clause(draft), "one of the runs has no duty cycles to compare");
    if (report_is_log_only(draft->before) || report_is_log_only(draft->after))
        buf_text(&draft->text, ", and they state no rate or step time of the same kind");
}

// Speaks of speed for jobs that log no measure of work in common.
static void say_speed_without_logs(VerdictDraft *draft) {
    if (has_good_command(draft->before) && has_good_command(draft->after))
        say_run_time(draft);
    else
        say_hlo_timing(draft);
}

RunComparison comparison_make(const Report *before, const Report *after) {
    SpeedChange speed = speed_compare(before, after);
    VerdictDraft draft = {.before = before, .after = after, .trend = speed.trend};
    // A change of speed matters most, and comes first. That the speed is the same comes after what did change.
    if (speed.trend != TREND_NONE)
        speed_say(&speed, next_clause(&draft));
    say_mean(&draft, NUMBER_DUTY, CURVE_DUTY);
    say_mean(&draft, NUMBER_MXU, CURVE_MXU);
    if (!speed_is_known(&speed))
        say_speed_without_logs(&draft);
    say_run_cost(&draft);
    if (!draft.text.length)
        say_nothing_changed(&draft, &speed);
    if (speed_is_known(&speed) && speed.trend == TREND_NONE)
        speed_say(&speed, next_clause(&draft));
    say_token_cost(&draft, &speed);
    say_loss(&draft);
    say_findings(&draft);
    buf_char(&draft.text, '.');
    // The user's locale must not decide the capital letter, and every clause starts in ASCII.
    if (draft.text.data[0] >= 'a')
        draft.text.data[0] -= 'a' - 'A';
    return (RunComparison){.before = before, .after = after, .verdict = draft.text, .trend = draft.trend};
}

Value comparison_figure_change(const Value *before, const Value *after, JobFigure figure) {
    if (JOB_FIGURES[figure].unit == UNIT_FLAG)
        return (Value){0};
    double old_number = before ? value_or_nan(before[figure]) : NAN;
    double new_number = after ? value_or_nan(after[figure]) : NAN;
    double change = new_number - old_number;
    // Rounding to nine digits of the larger figure drops the error that a subtraction leaves.
    double larger = fmax(fmax(fabs(old_number), fabs(new_number)), 1e-30);
    double scale = pow(10, 9 - ceil(log10(larger)));
    return value_of(scale > 1 ? round(change * scale) / scale : round(change));
}
