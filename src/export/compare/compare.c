// Busier is not faster: only the work done a second, a command's run time or the HLO timing may speak of speed.
#include "../report/build.h"
#include "../report/words.h"
#include "../report/writers.h"
#include "../shared/json_parts.h"
#include "../shared/text_parts.h"
#include "base/mem.h"
#include "model/progress.h"
#include "noise.h"
#include "speed.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_POINTS 1
#define LEAST_COMMAND_S 0.25
// A difference of this many points matters, even where noise may explain it.
#define LARGE_POINTS 5
// Below this, a difference that noise may explain calls for a longer run.
#define SHORT_RUN_S 300

typedef struct {
    const Report *before, *after;
    Buf text;
    int clauses;
    bool too_short; // to judge a difference that it saw
    SpeedTrend trend;
} RunComparison;

static Buf *next_clause(RunComparison *comparison) {
    buf_text(&comparison->text, comparison->clauses++ ? "; " : "");
    return &comparison->text;
}

static double shorter_run_s(const RunComparison *comparison) {
    return fmin(comparison->before->totals.covered_s, comparison->after->totals.covered_s);
}

static bool beyond_noise(RunComparison *comparison, Curve curve, double change, double point) {
    double chance = noise_chance(comparison->before->model, comparison->after->model, curve, change, point);
    comparison->too_short |= isnan(chance) || shorter_run_s(comparison) < SHORT_RUN_S;
    return chance < MOST_CHANCE;
}

static void say_mean(RunComparison *comparison, ReportNumber number, Curve curve) {
    double before = comparison->before->numbers[number], after = comparison->after->numbers[number];
    if (fabs(after - before) > LEAST_POINTS && beyond_noise(comparison, curve, after - before, 1))
        buf_format(next_clause(comparison), "%s %s from %.1f%% to %.1f%%, by %.1f points", REPORT_NUMBERS[number].title,
                   after > before ? "rose" : "fell", before, after, fabs(round(after * 10) - round(before * 10)) / 10);
}

static double run_cost_usd(const Report *report) {
    return report->totals.failed_commands
               ? NAN
               : summary_usd(report->model, report->numbers[NUMBER_CHIPS] * report->numbers[NUMBER_COMMAND]);
}

static bool commands_succeeded(const RunComparison *comparison) {
    const Report *before = comparison->before, *after = comparison->after;
    return !isnan(before->numbers[NUMBER_COMMAND] + after->numbers[NUMBER_COMMAND]) &&
           !before->totals.failed_commands && !after->totals.failed_commands;
}

static const char *conclude(RunComparison *comparison, bool faster) {
    comparison->trend = faster ? TREND_FASTER : TREND_SLOWER;
    return faster ? "faster" : "slower";
}

static void say_run_time(RunComparison *comparison) {
    double was_s = comparison->before->numbers[NUMBER_COMMAND], is_s = comparison->after->numbers[NUMBER_COMMAND];
    if (fabs(is_s - was_s) > fmax(LEAST_SPEED_SHARE * was_s, LEAST_COMMAND_S))
        buf_format(next_clause(comparison), "the command ran %s, in %s against %s", conclude(comparison, is_s < was_s),
                   number_spell(NUMBER_COMMAND, is_s).text, number_spell(NUMBER_COMMAND, was_s).text);
}

static void say_run_cost(RunComparison *comparison) {
    double was_usd = run_cost_usd(comparison->before), is_usd = run_cost_usd(comparison->after);
    if (fabs(is_usd - was_usd) > fmax(LEAST_SPEED_SHARE * was_usd, 0.01))
        buf_format(next_clause(comparison), "a run costs about %s against %s", units_usd(is_usd).text,
                   units_usd(was_usd).text);
}

static void say_token_cost(RunComparison *comparison, const SpeedChange *speed) {
    JobFigure cost = speed->unit == JOB_OUTPUT_RATE ? JOB_OUTPUT_COST : JOB_TOKEN_COST;
    if (speed->before && value_good(speed->before->job.figures[cost]) && value_good(speed->after->job.figures[cost]))
        buf_format(next_clause(comparison), "%s cost %s before and %s after", JOB_FIGURES[cost].title,
                   progress_spell(cost, speed->before->job.figures[cost]).text,
                   progress_spell(cost, speed->after->job.figures[cost]).text);
}

static void say_hlo_timing(RunComparison *comparison) {
    const Report *before = comparison->before, *after = comparison->after;
    double was_us = before->numbers[NUMBER_HLO], is_us = after->numbers[NUMBER_HLO];
    // A count that never rose leaves only the job's mean so far, whose noise cannot be seen.
    bool traced = before->totals.hlo_us.seconds > 0 && after->totals.hlo_us.seconds > 0;
    // The noise is judged in percent of the slower timing, as a duty cycle's is in percent of all time.
    if (fabs(is_us - was_us) > LEAST_SPEED_SHARE * was_us &&
        (!traced || beyond_noise(comparison, CURVE_HLO, is_us - was_us, fmax(was_us, is_us) / 100)))
        buf_format(next_clause(comparison), "by the HLO timing each program runs %s, in %s against %s",
                   conclude(comparison, is_us < was_us), units_microseconds(is_us).text,
                   units_microseconds(was_us).text);
}

static void say_findings(RunComparison *comparison) {
    // A short run has had no time to raise any finding but a failure.
    bool long_enough = shorter_run_s(comparison) >= 120;
    // Output alone cannot raise those that rest on the devices.
    bool alike = report_is_log_only(comparison->before) == report_is_log_only(comparison->after);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if ((id <= FINDING_ON_CPU || (long_enough && alike)) &&
            !report_tally(comparison->before, id) != !report_tally(comparison->after, id))
            buf_format(next_clause(comparison), "%s is %s", FINDING_IDS[id],
                       report_tally(comparison->after, id) ? "new" : "gone");
}

static const char *why_no_change_is_told(const RunComparison *comparison, double points) {
    if (comparison->too_short)
        return "the runs are too short to tell a change from noise";
    if (fabs(points) >= LARGE_POINTS)
        return "the runs vary too much to tell a change from noise";
    return "the difference is within the noise";
}

static void say_nothing_changed(RunComparison *comparison, const SpeedChange *speed) {
    double before = comparison->before->numbers[NUMBER_DUTY], after = comparison->after->numbers[NUMBER_DUTY];
    if (!isnan(before + after))
        buf_format(next_clause(comparison), "%s: busy %.1f%% before and %.1f%% after",
                   why_no_change_is_told(comparison, after - before), before, after);
    else if (!speed->before)
        buf_format(next_clause(comparison), "one of the runs has no duty cycles to compare%s",
                   report_is_log_only(comparison->before) || report_is_log_only(comparison->after)
                       ? ", and they state no rate or step time of the same kind"
                       : "");
}

static void summarise(RunComparison *comparison) {
    SpeedChange speed = speed_compare(comparison->before, comparison->after);
    if ((comparison->trend = speed.trend))
        speed_say(&speed, next_clause(comparison));
    say_mean(comparison, NUMBER_DUTY, CURVE_DUTY);
    say_mean(comparison, NUMBER_MXU, CURVE_MXU);
    if (!speed.before)
        (commands_succeeded(comparison) ? say_run_time : say_hlo_timing)(comparison);
    say_run_cost(comparison);
    if (!comparison->clauses)
        say_nothing_changed(comparison, &speed);
    if (speed.before && !speed.trend)
        speed_say(&speed, next_clause(comparison));
    say_token_cost(comparison, &speed);
    say_findings(comparison);
    buf_char(&comparison->text, '.');
    if (*comparison->text.data >= 'a')
        *comparison->text.data -= 'a' - 'A';
}

// Unavailable where either is, or is no number.
static Value change_of(const Value *before, const Value *after, JobFigure figure) {
    double was = before ? value_or_nan(before[figure]) : NAN, is = after ? value_or_nan(after[figure]) : NAN;
    // Drops the crumbs that a subtraction leaves.
    double scale = pow(10, 9 - ceil(log10(fmax(fmax(fabs(was), fabs(is)), 1e-30))));
    return value_of(scale > 1 ? round((is - was) * scale) / scale : round(is - was));
}

// `size` spells how large the change is. A percentage changes by points, since "+8%" would be read as a ratio.
static ShortText spell_change(double change, ShortText size) {
    if (text_ends(size.text, "%"))
        size = text_short("%.*s points", (int)strlen(size.text) - 1, size.text);
    if (change > 0)
        return text_short("+%s", size.text);
    if (change < 0)
        return text_short("-%s", size.text);
    return size;
}

static void write_row(const char *title, ShortText before, ShortText after, double change, ShortText size, Buf *out) {
    buf_format(out, "  %-24s %10s %10s %14s\n", title, before.text, after.text, spell_change(change, size).text);
}

static void write_job_rows(const RunComparison *comparison, unsigned group, Buf *out) {
    const Value *before = report_job_figures(comparison->before, group),
                *after = report_job_figures(comparison->after, group);
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++) {
        ShortText was = report_spell_figure(figure, before ? before[figure] : (Value){0});
        ShortText is = report_spell_figure(figure, after ? after[figure] : (Value){0});
        double change = value_or_nan(change_of(before, after, figure));
        // Less than the digits shown is none.
        if (text_equal(was.text, is.text) && !isnan(change))
            change = 0;
        if (JOB_FIGURES[figure].traits & group &&
            (report_shows_figure(before, figure) || report_shows_figure(after, figure)))
            write_row(JOB_FIGURES[figure].title, was, is, change, report_spell_figure(figure, value_of(fabs(change))),
                      out);
    }
}

static ShortText spell_tally(const FindingTally *tally) {
    return !tally                      ? text_short("never")
           : tally->sum.seconds >= 0.5 ? units_duration(tally->sum.seconds)
                                       : text_short("yes");
}

static bool has_note(const Report *report, const char *note) {
    for (int i = 0; i < report->notes.count; i++)
        if (text_equal(report->notes.lines[i].text, note))
            return true;
    return false;
}

static void write_note(const char *label, const char *note, Buf *out) {
    Buf line = {0};
    buf_format(&line, "%s%s", label, note);
    buf_wrapped(out, buf_string(&line), 0, TEXT_WIDTH);
    buf_free(&line);
}

// What was guessed or left out in reading a run bears on the comparison too. A note that both have is given once.
static void write_notes(const Report *before, const Report *after, Buf *out) {
    if (before->notes.count || after->notes.count)
        buf_char(out, '\n');
    for (int i = 0; i < before->notes.count; i++) {
        const char *note = before->notes.lines[i].text;
        write_note(has_note(after, note) ? "" : "Before: ", note, out);
    }
    for (int i = 0; i < after->notes.count; i++)
        if (!has_note(before, after->notes.lines[i].text))
            write_note("After: ", after->notes.lines[i].text, out);
}

static void write_text(const RunComparison *comparison, Buf *out) {
    const Report *runs[] = {comparison->before, comparison->after};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        char title[400];
        TEXT_SET(title, runs[i]->input->title);
        buf_format(out, "%-7s %s%s\n", i ? "after:" : "before:", title,
                   runs[i]->model->any_simulated ? "  SIMULATED" : "");
    }
    buf_format(out, "\n  %-24s %10s %10s %14s\n", "", "before", "after", "change");
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++) {
        double before = runs[0]->numbers[number], after = runs[1]->numbers[number], change = after - before;
        if (report_shows(runs[0], number) || report_shows(runs[1], number))
            write_row(REPORT_NUMBERS[number].title, number_spell(number, before), number_spell(number, after), change,
                      number_spell(number, fabs(change)), out);
    }
    write_job_rows(comparison, METRIC_PROGRESS, out);
    write_job_rows(comparison, METRIC_SERVING, out);
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        const FindingTally *before = report_tally(runs[0], id), *after = report_tally(runs[1], id);
        if (before || after)
            buf_format(out, "  %-24s %10s %10s\n", FINDING_IDS[id], spell_tally(before).text, spell_tally(after).text);
    }
    buf_char(out, '\n');
    buf_wrapped(out, comparison->text.data, 0, TEXT_WIDTH);
    write_notes(runs[0], runs[1], out);
}

static void write_job_changes(const RunComparison *comparison, unsigned group, Buf *out) {
    const Value *before = report_job_figures(comparison->before, group),
                *after = report_job_figures(comparison->after, group);
    Value changes[JOB_FIGURE_COUNT];
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        changes[figure] = change_of(before, after, figure);
    export_json_figure_group(changes, group, out);
}

static void write_json(const RunComparison *comparison, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    report_json(comparison->before, "before", out);
    report_json(comparison->after, "after", out);
    json_open(out, "change", '{');
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++) {
        double scale = pow(10, REPORT_NUMBERS[number].decimals);
        json_number(
            out, REPORT_NUMBERS[number].key,
            (round(comparison->after->numbers[number] * scale) - round(comparison->before->numbers[number] * scale)) /
                scale);
    }
    write_job_changes(comparison, METRIC_PROGRESS, out);
    write_job_changes(comparison, METRIC_SERVING, out);
    json_close(out, '}');
    if (comparison->trend)
        json_flag(out, "faster", comparison->trend == TREND_FASTER);
    else
        json_null(out, "faster");
    json_text(out, "summary", comparison->text.data);
    buf_text(out, "}\n");
}

void compare_write(Format format, const ReportInput *before, const ReportInput *after, Buf *out) {
    Report *reports[] = {report_build(before), report_build(after)};
    RunComparison comparison = {.before = reports[0], .after = reports[1]};
    summarise(&comparison);
    (format == FORMAT_JSON ? write_json : write_text)(&comparison, out);
    buf_free(&comparison.text);
    report_free(reports[0]);
    report_free(reports[1]);
}
