// Writes a comparison as text: a table of before, after and change, then the verdict, and then the notes of both runs.
#include "../report/words.h"
#include "../shared/text_parts.h"
#include "writers.h"

#include <string.h>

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

static void write_job_row(const Value *before, const Value *after, JobFigure figure, Buf *out) {
    ShortText old_text = report_spell_figure(figure, before ? before[figure] : (Value){0});
    ShortText new_text = report_spell_figure(figure, after ? after[figure] : (Value){0});
    double change = value_or_nan(comparison_figure_change(before, after, figure));
    // A change that is too small for the digits shown is given as none.
    if (text_equal(old_text.text, new_text.text) && !isnan(change))
        change = 0;
    ShortText size = report_spell_figure(figure, value_of(fabs(change)));
    write_row(JOB_FIGURES[figure].title, old_text, new_text, change, size, out);
}

static void write_job_rows(const RunComparison *comparison, unsigned group, Buf *out) {
    const Value *before = report_job_figures(comparison->before, group);
    const Value *after = report_job_figures(comparison->after, group);
    for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++) {
        bool either_shows = export_shows_figure(before, figure) || export_shows_figure(after, figure);
        if ((JOB_FIGURES[figure].traits & group) && either_shows)
            write_job_row(before, after, figure, out);
    }
}

static void write_number_rows(const RunComparison *comparison, Buf *out) {
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++) {
        if (!report_shows(comparison->before, number) && !report_shows(comparison->after, number))
            continue;
        double before = comparison->before->numbers[number];
        double after = comparison->after->numbers[number];
        write_row(REPORT_NUMBERS[number].title, number_spell(number, before), number_spell(number, after),
                  after - before, number_spell(number, fabs(after - before)), out);
    }
}

// Says for how long a finding held, or only "yes" if it has no length.
static ShortText spell_tally(const FindingTally *tally) {
    if (!tally)
        return text_short("never");
    return tally->sum.seconds >= 0.5 ? units_duration(tally->sum.seconds) : text_short("yes");
}

static void write_finding_rows(const RunComparison *comparison, Buf *out) {
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        const FindingTally *before = report_tally(comparison->before, id);
        const FindingTally *after = report_tally(comparison->after, id);
        if (before || after)
            buf_format(out, "  %-24s %10s %10s\n", FINDING_IDS[id], spell_tally(before).text, spell_tally(after).text);
    }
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

static void write_title(const char *label, const Report *report, Buf *out) {
    char printable[400];
    TEXT_SET(printable, report->input->title);
    buf_format(out, "%-7s %s%s\n", label, printable, report->model->any_simulated ? "  SIMULATED" : "");
}

void comparison_text(const RunComparison *comparison, Buf *out) {
    write_title("before:", comparison->before, out);
    write_title("after:", comparison->after, out);
    buf_format(out, "\n  %-24s %10s %10s %14s\n", "", "before", "after", "change");
    write_number_rows(comparison, out);
    write_job_rows(comparison, METRIC_PROGRESS, out);
    write_job_rows(comparison, METRIC_SERVING, out);
    write_finding_rows(comparison, out);
    buf_char(out, '\n');
    buf_wrapped(out, comparison->verdict.data, 0, TEXT_WIDTH);
    write_notes(comparison->before, comparison->after, out);
}
