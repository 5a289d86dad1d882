// Busier is not faster: only the work done a second, a command's run time or the HLO timing may speak of speed.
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
    Trend trend;
} Sentence;

static Buf *next_clause(Sentence *sentence) {
    buf_text(&sentence->text, sentence->clauses++ ? "; " : "");
    return &sentence->text;
}

static double shorter_run_s(const Sentence *sentence) {
    return fmin(sentence->before->totals.covered_s, sentence->after->totals.covered_s);
}

static bool beyond_noise(Sentence *sentence, Curve curve, double change, double point) {
    double chance = noise_chance(sentence->before->run->model, sentence->after->run->model, curve, change, point);
    sentence->too_short |= isnan(chance) || shorter_run_s(sentence) < SHORT_RUN_S;
    return chance < MOST_CHANCE;
}

static void say_mean(Sentence *sentence, Number number, Curve curve) {
    double before = sentence->before->numbers[number], after = sentence->after->numbers[number];
    if (fabs(after - before) > LEAST_POINTS && beyond_noise(sentence, curve, after - before, 1))
        buf_format(next_clause(sentence), "%s %s from %.1f%% to %.1f%%, by %.1f points", REPORT_NUMBERS[number].title,
                   after > before ? "rose" : "fell", before, after, fabs(round(after * 10) - round(before * 10)) / 10);
}

static double run_cost_usd(const Report *report) {
    return report->totals.failed_commands
               ? NAN
               : summary_usd(report->run->model, report->numbers[NUMBER_CHIPS] * report->numbers[NUMBER_COMMAND]);
}

static bool commands_succeeded(const Sentence *sentence) {
    const Report *before = sentence->before, *after = sentence->after;
    return !isnan(before->numbers[NUMBER_COMMAND] + after->numbers[NUMBER_COMMAND]) &&
           !before->totals.failed_commands && !after->totals.failed_commands;
}

static const char *conclude(Sentence *sentence, bool faster) {
    sentence->trend = faster ? TREND_FASTER : TREND_SLOWER;
    return faster ? "faster" : "slower";
}

static void say_run_time(Sentence *sentence) {
    double was_s = sentence->before->numbers[NUMBER_COMMAND], is_s = sentence->after->numbers[NUMBER_COMMAND];
    if (fabs(is_s - was_s) > fmax(LEAST_SPEED_SHARE * was_s, LEAST_COMMAND_S))
        buf_format(next_clause(sentence), "the command ran %s, in %s against %s", conclude(sentence, is_s < was_s),
                   report_spell(NUMBER_COMMAND, is_s).text, report_spell(NUMBER_COMMAND, was_s).text);
}

static void say_run_cost(Sentence *sentence) {
    double was_usd = run_cost_usd(sentence->before), is_usd = run_cost_usd(sentence->after);
    if (fabs(is_usd - was_usd) > fmax(LEAST_SPEED_SHARE * was_usd, 0.01))
        buf_format(next_clause(sentence), "a run costs about %s against %s", units_usd(is_usd).text,
                   units_usd(was_usd).text);
}

static void say_token_cost(Sentence *sentence, const Pace *pace) {
    JobFigure cost = pace->unit == JOB_OUTPUT_RATE ? JOB_OUTPUT_COST : JOB_TOKEN_COST;
    if (pace->before && value_good(pace->before->job.figures[cost]) && value_good(pace->after->job.figures[cost]))
        buf_format(next_clause(sentence), "%s cost %s before and %s after", JOB_FIGURES[cost].title,
                   progress_spell(cost, pace->before->job.figures[cost]).text,
                   progress_spell(cost, pace->after->job.figures[cost]).text);
}

static void say_hlo_timing(Sentence *sentence) {
    const Report *before = sentence->before, *after = sentence->after;
    double was_us = before->numbers[NUMBER_HLO], is_us = after->numbers[NUMBER_HLO];
    // A count that never rose leaves only the job's mean so far, whose noise cannot be seen.
    bool traced = before->totals.hlo_us.seconds > 0 && after->totals.hlo_us.seconds > 0;
    // The noise is judged in percent of the slower timing, as a duty cycle's is in percent of all time.
    if (fabs(is_us - was_us) > LEAST_SPEED_SHARE * was_us &&
        (!traced || beyond_noise(sentence, CURVE_HLO, is_us - was_us, fmax(was_us, is_us) / 100)))
        buf_format(next_clause(sentence), "by the HLO timing each program runs %s, in %s against %s",
                   conclude(sentence, is_us < was_us), units_microseconds(is_us).text, units_microseconds(was_us).text);
}

static void say_findings(Sentence *sentence) {
    // A short run has had no time to raise any finding but a failure.
    bool long_enough = shorter_run_s(sentence) >= 120;
    // Output alone cannot raise those that rest on the devices.
    bool alike = report_is_of_output(sentence->before) == report_is_of_output(sentence->after);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if ((id <= FINDING_ON_CPU || (long_enough && alike)) &&
            !report_tally(sentence->before, id) != !report_tally(sentence->after, id))
            buf_format(next_clause(sentence), "%s is %s", FINDING_IDS[id],
                       report_tally(sentence->after, id) ? "new" : "gone");
}

static const char *why_no_change_is_told(const Sentence *sentence, double points) {
    if (sentence->too_short)
        return "the runs are too short to tell a change from noise";
    if (fabs(points) >= LARGE_POINTS)
        return "the runs vary too much to tell a change from noise";
    return "the difference is within the noise";
}

static void say_nothing_changed(Sentence *sentence, const Pace *pace) {
    double before = sentence->before->numbers[NUMBER_DUTY], after = sentence->after->numbers[NUMBER_DUTY];
    if (!isnan(before + after))
        buf_format(next_clause(sentence), "%s: busy %.1f%% before and %.1f%% after",
                   why_no_change_is_told(sentence, after - before), before, after);
    else if (!pace->before)
        buf_format(next_clause(sentence), "one of the runs has no duty cycles to compare%s",
                   report_is_of_output(sentence->before) || report_is_of_output(sentence->after)
                       ? ", and they state no rate or step time of the same kind"
                       : "");
}

static void summarise(Sentence *sentence) {
    Pace pace = pace_compare(sentence->before, sentence->after);
    if ((sentence->trend = pace.trend))
        pace_say(&pace, next_clause(sentence));
    say_mean(sentence, NUMBER_DUTY, CURVE_DUTY);
    say_mean(sentence, NUMBER_MXU, CURVE_MXU);
    if (!pace.before)
        (commands_succeeded(sentence) ? say_run_time : say_hlo_timing)(sentence);
    say_run_cost(sentence);
    if (!sentence->clauses)
        say_nothing_changed(sentence, &pace);
    if (pace.before && !pace.trend)
        pace_say(&pace, next_clause(sentence));
    say_token_cost(sentence, &pace);
    say_findings(sentence);
    buf_char(&sentence->text, '.');
    if (*sentence->text.data >= 'a')
        *sentence->text.data -= 'a' - 'A';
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

static void write_job_rows(const Sentence *sentence, unsigned group, Buf *out) {
    const Value *before = report_figures(sentence->before, group), *after = report_figures(sentence->after, group);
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

static void write_text(const Sentence *sentence, Buf *out) {
    const Report *runs[] = {sentence->before, sentence->after};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        char title[400];
        TEXT_SET(title, runs[i]->run->title);
        buf_format(out, "%-7s %s%s\n", i ? "after:" : "before:", title,
                   runs[i]->run->model->any_simulated ? "  SIMULATED" : "");
    }
    buf_format(out, "\n  %-24s %10s %10s %14s\n", "", "before", "after", "change");
    for (Number number = 0; number < NUMBER_COUNT; number++) {
        double before = runs[0]->numbers[number], after = runs[1]->numbers[number], change = after - before;
        if (report_shows(runs[0], number) || report_shows(runs[1], number))
            write_row(REPORT_NUMBERS[number].title, report_spell(number, before), report_spell(number, after), change,
                      report_spell(number, fabs(change)), out);
    }
    write_job_rows(sentence, METRIC_PROGRESS, out);
    write_job_rows(sentence, METRIC_SERVING, out);
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        const FindingTally *before = report_tally(runs[0], id), *after = report_tally(runs[1], id);
        if (before || after)
            buf_format(out, "  %-24s %10s %10s\n", FINDING_IDS[id], spell_tally(before).text, spell_tally(after).text);
    }
    buf_char(out, '\n');
    buf_wrapped(out, sentence->text.data, 0, TEXT_WIDTH);
    write_notes(runs[0], runs[1], out);
}

static void write_job_changes(const Sentence *sentence, unsigned group, Buf *out) {
    const Value *before = report_figures(sentence->before, group), *after = report_figures(sentence->after, group);
    Value changes[JOB_FIGURE_COUNT];
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
        changes[figure] = change_of(before, after, figure);
    snapshot_json_group(changes, group, out);
}

static void write_json(const Sentence *sentence, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    report_json(sentence->before, "before", out);
    report_json(sentence->after, "after", out);
    json_open(out, "change", '{');
    for (Number number = 0; number < NUMBER_COUNT; number++) {
        double scale = pow(10, REPORT_NUMBERS[number].decimals);
        json_number(
            out, REPORT_NUMBERS[number].key,
            (round(sentence->after->numbers[number] * scale) - round(sentence->before->numbers[number] * scale)) /
                scale);
    }
    write_job_changes(sentence, METRIC_PROGRESS, out);
    write_job_changes(sentence, METRIC_SERVING, out);
    json_close(out, '}');
    if (sentence->trend)
        json_flag(out, "faster", sentence->trend == TREND_FASTER);
    else
        json_null(out, "faster");
    json_text(out, "summary", sentence->text.data);
    buf_text(out, "}\n");
}

void compare_write(Format format, const ReportInput *before, const ReportInput *after, Buf *out) {
    Report *reports[] = {report_gather(before), report_gather(after)};
    Sentence sentence = {.before = reports[0], .after = reports[1]};
    summarise(&sentence);
    (format == FORMAT_JSON ? write_json : write_text)(&sentence, out);
    buf_free(&sentence.text);
    report_free(reports[0]);
    report_free(reports[1]);
}
