// Draws a lane for each group of workers, on the time axis of the pod's last attempt.
#include "base/mem.h"
#include "html_charts.h"
#include "html_parts.h"
#include "words.h"

#define TICKS 4
// The labels of a shorter attempt have seconds.
#define SHORT_ATTEMPT_MS (10 * MINUTE_MS)

typedef struct {
    const Report *report;
    int64_t from_ms, to_ms;
    Buf *out;
} LaneAxis;

static double pct_of(const LaneAxis *axis, int64_t at_ms) {
    return 100 * (double)(CLAMP(at_ms, axis->from_ms, axis->to_ms) - axis->from_ms) /
           (double)(axis->to_ms - axis->from_ms);
}

static void draw_span(const LaneAxis *axis, int64_t from_ms, int64_t to_ms, const char *colour, const char *meaning) {
    double left_pct = pct_of(axis, from_ms), right_pct = pct_of(axis, to_ms);
    if (right_pct > left_pct)
        buf_format(axis->out, "<i style=\"left:%.2f%%;width:%.2f%%;background:var(--%s)\" title=\"%s\"></i>", left_pct,
                   right_pct - left_pct, colour, meaning);
}

static void draw_mark(const LaneAxis *axis, int64_t at_ms, const WorkerGroup *group) {
    buf_format(axis->out, "<i style=\"left:calc(%.2f%% - 3px);width:6px;background:var(--%s)\" title=\"",
               pct_of(axis, at_ms), group->role == ROLE_CULPRIT ? "stopped" : "ink");
    html_text(axis->out, text_short("%s: ", report_clock(axis->report, at_ms, true).text).text);
    html_text(axis->out, group->deed);
    buf_text(axis->out, "\"></i>");
}

// A culprit's error is told with the barrier's, which comes long after, so it is marked where its steps end.
static int64_t mark_ms(const WorkerGroup *group) {
    bool ends_with_steps = group->role == ROLE_CULPRIT && group->stepped_ms && group->log->blame != BLAME_OTHER;
    return ends_with_steps ? group->stepped_ms : group->trouble_ms;
}

static void draw_lane(const LaneAxis *axis, const WorkerGroup *group) {
    html_element(axis->out, "span", "", worker_set_spell(&group->workers).text);
    buf_text(axis->out, "<div class=\"lane\">");
    if (group->stepped_ms) {
        draw_span(axis, group->first_ms, group->stepped_ms, "busy", "up to the last step");
        draw_span(axis, group->stepped_ms, group->trouble_ms, "waiting", "no more steps");
    } else if (group->has_run) {
        draw_span(axis, group->first_ms, group->trouble_ms ? group->trouble_ms : group->last_ms, "unknown",
                  "steps not known");
    }
    if (mark_ms(group))
        draw_mark(axis, mark_ms(group), group);
    buf_text(axis->out, "</div>\n");
}

void report_worker_lanes(const Report *report, int count, Buf *out) {
    const JobRecord *attempt = &report->jobs[report->job_count - 1];
    LaneAxis axis = {.report = report, .from_ms = attempt->first_ms, .to_ms = attempt->last_ms, .out = out};
    if (report->model->now.timing == TIMING_ORDER || axis.to_ms - axis.from_ms < SECOND_MS)
        return;
    buf_text(out, "<div class=\"heat lanes\">");
    for (int i = 0; i < count; i++)
        draw_lane(&axis, &report->groups.items[i]);
    buf_text(out, "<span></span><div class=\"ticks\">");
    int64_t span_ms = axis.to_ms - axis.from_ms;
    for (int tick = 0; tick <= TICKS; tick++)
        html_element(out, "span", tick % 2 ? " class=\"minor\"" : "",
                     report_clock(report, axis.from_ms + span_ms * tick / TICKS, span_ms < SHORT_ATTEMPT_MS).text);
    buf_text(out, "</div></div><p class=\"dim\">Green runs to the last step, and yellow from there to the last error. "
                  "Grey has no steps that are known. A red mark is where a culprit stopped, and the other marks are "
                  "errors.</p>\n");
}
