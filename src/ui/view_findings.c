// The view of findings: those that hold now and those that have ended, each with its evidence and cure, and the events.
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"
#include "times.h"

#include <stdlib.h>
#include <string.h>

#define INDENT 2
#define MOST_EVENTS 200
#define TEXT_COLUMN 12
#define LABELS_BESIDE_LEAST_WIDTH 50
// A longer run gives its times a date.
#define UNDATED_MOST_S (12 * 3600)
// The frame and the sign take this much of the verdict's row.
#define VERDICT_MARGIN 6

static int text_column(const Pen *pen) {
    return pen->area.width < LABELS_BESIDE_LEAST_WIDTH ? INDENT : TEXT_COLUMN;
}

// On a narrow screen a label has a row of its own.
static void draw_label(Pen *pen, const char *label) {
    pen_to(pen, INDENT);
    pen_text(pen, INK_LABEL, label);
    if (text_column(pen) == INDENT)
        pen_newline(pen);
    pen_to(pen, text_column(pen));
}

void findings_draw_part(Pen *pen, const char *label, const char *text) {
    if (text && *text) {
        draw_label(pen, label);
        pen_paragraph(pen, INK_TEXT, text);
    }
}

void findings_draw_steps(Pen *pen, const Finding *finding) {
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++) {
        if (!i)
            draw_label(pen, "fix");
        pen_to(pen, text_column(pen));
        advice_draw_step(pen, finding, i);
    }
}

static void draw_job(const Model *model, Pen *pen, const JobRecord *record) {
    char text[512] = "";
    if (model->now.host_count > 1)
        TEXT_FORMAT(text, "%s, ", roster_name(&model->roster, record->host_id));
    if (record->job.pid)
        TEXT_APPEND(text, "%s%s%s, ", job_title(&record->job).text, *record->job.user ? " of " : "", record->job.user);
    TEXT_APPEND(text, "on cores %s", device_set_spell(&record->devices).text);
    findings_draw_part(pen, "job", text);
}

static Ink summary_ink(const Finding *finding, bool current) {
    if (!current)
        return INK_TEXT;
    return finding->severity == SEVERITY_INFO ? INK_TITLE : frame_tone_ink(summary_tone(finding->severity));
}

static void draw_summary(Pen *pen, const Finding *finding, bool current) {
    frame_sign(pen, summary_tone(finding->severity));
    pen_paragraph(pen, summary_ink(finding, current), finding->summary);
}

// Gives a finding's id and how sure it is, and when it held if the samples have real times.
static void draw_id_and_time(const Model *model, Pen *pen, const Finding *finding, bool current) {
    char text[256];
    TEXT_FORMAT(text, "%s, %s", FINDING_IDS[finding->id], finding->confirmed ? "confirmed" : "likely");
    if (summary_is_dated(model)) {
        ShortText start = units_local_time(finding->since_wall_ms, summary_duration_s(model) > UNDATED_MOST_S);
        if (current)
            TEXT_APPEND(text, "; since %s, for %s", start.text, times_elapsed(finding->seconds).text);
        else
            TEXT_APPEND(text, "; from %s, for %s", start.text, units_duration(finding->seconds).text);
    }
    findings_draw_part(pen, "finding", text);
}

static void draw_details(const Model *model, Pen *pen, const Finding *finding, bool current) {
    draw_id_and_time(model, pen, finding, current);
    const JobRecord *record = model_find_record(model, finding->job);
    if (record && !jobs_spans_pod(record) && model_record_count(model) > 1)
        draw_job(model, pen, record);
    findings_draw_part(pen, "evidence", finding->evidence);
    if (finding->lost_chip_s > 0)
        findings_draw_part(pen, "cost", summary_chip_time(model, finding->lost_chip_s).text);
    findings_draw_part(pen, "note", finding->background);
    findings_draw_steps(pen, finding);
    pen_newline(pen);
}

static void draw_findings(const ViewContext *context, Pen *pen) {
    const Model *model = context->model;
    FindingList current = summary_findings(model);
    frame_heading(pen, "now");
    // A lone finding is the verdict, which stands above unless it had to be shortened.
    bool is_alone = current.count == 1 && model_record_count(model) <= 1;
    bool stands_above =
        is_alone && pen_width(pen, current.items[0]->summary) + VERDICT_MARGIN <= context->screen->width;
    for (int i = 0; i < current.count; i++) {
        if (!stands_above)
            draw_summary(pen, current.items[i], true);
        draw_details(model, pen, current.items[i], true);
    }
    free(current.items);
    if (!current.count) {
        pen_paragraph(pen, INK_TEXT, "No finding holds now.");
        pen_paragraph(pen, INK_LABEL,
                      "One shows here, with its evidence, cost and cure, when cores idle or lag, memory runs short, "
                      "or a job slows, stops or fails. Most need two minutes of work to judge by. To see one, run:");
        pen_paragraph(pen, INK_KEY, "tputop --demo=host-bound");
        pen_newline(pen);
    }
    frame_heading(pen, "earlier, the latest first");
    for (int i = model->findings.past_count - 1; i >= 0; i--) {
        draw_summary(pen, &model->findings.past[i], false);
        draw_details(model, pen, &model->findings.past[i], false);
    }
    if (!model->findings.past_count)
        pen_paragraph(pen, INK_LABEL, "None has ended yet.");
}

static void draw(const ViewContext *context, Pen *pen) {
    bool has_events = marks_count(context->model, NULL) > 0;
    if (pen->area.width < TWO_COLUMNS_WIDTH || !has_events) {
        draw_findings(context, pen);
        if (has_events)
            marks_draw_list(context, pen, NULL, MOST_EVENTS);
        return;
    }
    Halves halves = frame_halve(pen, side_width(pen->area.width));
    draw_findings(context, &halves.left);
    marks_draw_list(context, &halves.right, NULL, MOST_EVENTS);
    frame_join(pen, &halves);
}

const View FINDINGS_VIEW = {.name = "findings", .key = '2', .draw = draw};
