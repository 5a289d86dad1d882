#include "core_row.h"

#include "frame.h"
#include "jobs.h"
#include "panels.h"

#define PERCENT_WIDTH 5
#define AMOUNT_WIDTH 14
// Every cell of a sparkline may change with each reading, which costs the terminal bytes.
#define SPARK_MOST_WIDTH 48
// A gauge and a sparkline need this many columns between them.
#define GAUGE_AND_SPARK_LEAST_WIDTH 10
#define PID_WIDTH 7
#define OWNER_WIDTH 14
#define OWNER_WIDE_WIDTH 24
#define OWNER_GAP 2

// From these widths of a row on, it has more parts or wider ones.
#define OWNER_FROM 26
#define HBM_PERCENT_FROM 30
#define SPACED_FROM 48
#define MEDIUM_FROM 64
#define HBM_GAUGE_FROM 90
#define WIDE_FROM 104
#define VERY_WIDE_FROM 150

// A stale MXU keeps its place, and so does one that is only held back while a job starts, or is out of sight.
static bool has_mxu(const ViewContext *context) {
    int64_t now_ms = context->model->now.at_ms;
    if (host_is_out_of_sight(context->host))
        return true;
    for (int i = 0; i < context->host->device_count; i++) {
        if (context->host->devices[i].figures[FIGURE_MXU].quality)
            return true;
        Lane mxu = graphs_device_lane(&context->track->graphs, i, FIGURE_MXU);
        if (!isnan(lane_range(mxu, now_ms - WINDOW_MS, now_ms + 1).high))
            return true;
    }
    return false;
}

// Says which job holds a core: its pid, and then its user and its name if they fit whole.
static ShortText owner_of(const ViewContext *context, const Pen *pen, int index, int width) {
    const JobTrack *holder = model_job_of(context->model, &context->track->devices[index]);
    if (!holder)
        return (ShortText){""};
    const Job *job = &holder->record.job;
    if (jobs_is_hidden(context, &holder->record))
        return text_short(width >= OWNER_WIDTH ? "another user's" : "other's");
    if (!job->pid)
        return text_short("%s", context->host->job_count > 1 ? "held" : "");
    ShortText text = text_short("%d", job->pid);
    const char *words[] = {job->user, job->orphaned ? "orphaned" : job->name};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (*words[i] && pen_width(pen, text.text) + 1 + pen_width(pen, words[i]) <= width)
            TEXT_APPEND(text.text, " %s", words[i]);
    return text;
}

static bool has_one_owner(const ViewContext *context) {
    for (int i = 1; i < context->host->device_count; i++)
        if (context->track->devices[i].job != context->track->devices[0].job)
            return false;
    return true;
}

// The width of the column of jobs, with its gap. One job that has every core needs none, as it is named below them.
static int owner_width(const ViewContext *context, const Pen *pen, int width) {
    if (width < OWNER_FROM || has_one_owner(context))
        return 0;
    int most = PID_WIDTH;
    if (width >= WIDE_FROM)
        most = OWNER_WIDE_WIDTH;
    else if (width >= MEDIUM_FROM)
        most = OWNER_WIDTH;
    int widest = 0;
    for (int i = 0; i < context->host->device_count; i++)
        widest = MAX(widest, pen_width(pen, owner_of(context, pen, i, most).text));
    return widest ? MAX(widest, pen_width(pen, "job")) + OWNER_GAP : 0;
}

static int hbm_width(const DeviceRowLayout *layout) {
    return layout->hbm + (layout->hbm_gauge ? layout->hbm_gauge + layout->gap : 0);
}

static int bandwidth_width(const DeviceRowLayout *layout) {
    return layout->bandwidth ? layout->gap + layout->bandwidth + PERCENT_WIDTH : 0;
}

static int gap_for(int width) {
    if (width >= WIDE_FROM)
        return 3;
    return width >= SPACED_FROM ? 2 : 1;
}

static void lay_out_hbm(DeviceRowLayout *layout, int width) {
    if (width >= VERY_WIDE_FROM)
        layout->hbm_gauge = 20;
    else if (width >= HBM_GAUGE_FROM)
        layout->hbm_gauge = 12;
    if (width >= MEDIUM_FROM)
        layout->hbm = AMOUNT_WIDTH;
    else if (width >= HBM_PERCENT_FROM)
        layout->hbm = PERCENT_WIDTH;
}

// The parts of fixed width come first. The busy gauge and the sparkline share the rest.
DeviceRowLayout core_row_lay_out(const ViewContext *context, const Pen *pen, int width) {
    DeviceRowLayout layout = {.label = context->host->device_count > 100 ? 4 : 2, .plots_duty = !has_mxu(context)};
    layout.owner = context->screen->view == VIEW_POD ? 0 : owner_width(context, pen, width);
    width -= layout.owner;
    layout.gap = gap_for(width);
    lay_out_hbm(&layout, width);
    if (width >= VERY_WIDE_FROM && host_has(context->host, FIGURE_BANDWIDTH))
        layout.bandwidth = 16;

    int rest = width - layout.label - 1 - PERCENT_WIDTH - hbm_width(&layout) - bandwidth_width(&layout);
    layout.mxu = layout.plots_duty ? 0 : PERCENT_WIDTH;
    int shared = rest - layout.gap - layout.mxu;
    if (shared >= GAUGE_AND_SPARK_LEAST_WIDTH) {
        layout.gauge = MAX(shared * 45 / 100, shared - SPARK_MOST_WIDTH);
        layout.spark = shared - layout.gauge;
    } else {
        layout.gauge = MAX(rest, 0);
    }
    layout.axis = chart_spark_axis(context->model, context->screen->span, layout.spark);
    return layout;
}

DeviceRowLayout core_row_lay_out_compact(const ViewContext *context, int width) {
    DeviceRowLayout layout = {.gap = 1, .plots_duty = !has_mxu(context)};
    int shared = width - PERCENT_WIDTH - layout.gap;
    layout.gauge = shared * 45 / 100;
    layout.spark = shared - layout.gauge;
    layout.axis = chart_spark_axis(context->model, context->screen->span, layout.spark);
    return layout;
}

// The column at which the gauge starts. A number has a cell after it, for the sign of the selection.
static int gauge_column(const DeviceRowLayout *layout) {
    return layout->label ? layout->label + 1 : 0;
}

// Draws a part's title at `column`, in the part's colour, and shortens the rule so that later titles end before it.
static void draw_title_from(Pen *rule, int column, Gradient gradient, const char *title, const char *detail) {
    column = MIN(column, rule->area.width - pen_width(rule, title) - 2);
    if (rule->area.x + column < rule->x)
        return;
    Pen part = pen_part(rule, column, rule->area.width - column, 1);
    pen_blank(&part, ' ');
    pen_text(&part, grid_gradient(gradient, GRADIENT_TITLE_PCT), title);
    pen_blank(&part, ' ');
    if (*detail && pen_width(&part, detail) < pen_room(&part)) {
        pen_text(&part, INK_LABEL, detail);
        pen_blank(&part, ' ');
    }
    rule->area.width = column + 1;
}

// A long reason for having no MXU starts further left rather than be dropped, but leaves room for the gauge's title.
static void draw_no_mxu_title(const ViewContext *context, Pen *rule, int column) {
    enum { LEFTMOST_COLUMN = 12 };
    char reason[256];
    TEXT_FORMAT(reason, "(no MXU: %s)", summary_mxu_gap(context->host));
    int title_width = pen_width(rule, " busy ") + pen_width(rule, reason) + 2;
    int start = MIN(column, rule->area.width - title_width);
    if (start >= LEFTMOST_COLUMN)
        draw_title_from(rule, start, GRADIENT_BUSY, "busy", reason);
    else
        draw_title_from(rule, column, GRADIENT_BUSY, "busy", "(no MXU)");
}

// The titles are drawn from right to left, so that each knows where the next one starts.
void core_row_draw_titles(const ViewContext *context, Pen rule, const DeviceRowLayout *layout) {
    int hbm_end = rule.area.width - 2 - layout->owner;
    int hbm_start = hbm_end - hbm_width(layout);
    if (layout->owner) {
        Pen owner = pen_part(&rule, hbm_end + OWNER_GAP, layout->owner, 1);
        frame_title(&owner, INK_LABEL, "job");
        rule.area.width = MAX(hbm_end + OWNER_GAP + 1, 0);
    }
    if (layout->hbm) {
        int indent = layout->hbm_gauge ? layout->gap : 3;
        draw_title_from(&rule, hbm_start + indent, GRADIENT_HBM, "HBM", layout->hbm == AMOUNT_WIDTH ? "GiB" : "");
    }
    if (layout->bandwidth)
        draw_title_from(&rule, hbm_start - bandwidth_width(layout) + layout->gap, GRADIENT_BANDWIDTH, "bandwidth", "");
    int spark_start = gauge_column(layout) + layout->gauge + PERCENT_WIDTH + layout->gap;
    if (layout->spark && layout->plots_duty)
        draw_no_mxu_title(context, &rule, spark_start);
    else if (layout->spark)
        draw_title_from(&rule, spark_start, GRADIENT_MXU, "MXU", chart_axis_title(&layout->axis).text);
    int gauge_start = MAX(rule.x - rule.area.x, gauge_column(layout));
    draw_title_from(&rule, gauge_start, GRADIENT_BUSY, "busy", layout->gauge >= 14 ? "by core" : "");
}

// The words that stand in place of a gauge that looks stuck, as many as fit.
static const char *suspect_label(int width) {
    if (width >= 23)
        return "gauge suspect; it reads";
    return width >= 7 ? "suspect" : "";
}

// The words that stand in place of a gauge that has no reading, as many as fit.
static const char *no_reading_label(const DeviceTrack *track, int width) {
    if (track->state == STATE_FREE)
        return "free";
    if (track->state == STATE_WORKING && width >= 19)
        return "working, no reading";
    if (track->state == STATE_WORKING)
        return width >= 7 ? "working" : "";
    if (track->job && width >= 16)
        return "held, no reading";
    return width >= 10 ? "no reading" : "";
}

static void draw_gauge(const ViewContext *context, Pen *pen, int index, int width, bool warn) {
    const DeviceTrack *track = &context->track->devices[index];
    Value duty = context->host->devices[index].figures[FIGURE_DUTY];
    if (track->suspect) {
        pen_left(pen, INK_WARNING, width, suspect_label(width));
        pen_right(pen, INK_LABEL, PERCENT_WIDTH, text_short("%s?", units_percent(value_or_nan(duty)).text).text);
        return;
    }
    if (duty.quality)
        chart_alarm_gauge(pen, GRADIENT_BUSY, duty, width, warn);
    else if (host_is_out_of_sight(context->host))
        pen_left(pen, INK_LABEL, width, width >= 12 ? "out of sight" : "");
    else
        pen_left(pen, INK_LABEL, width, no_reading_label(track, width));
    chart_alarm_percent(pen, duty, PERCENT_WIDTH, warn);
}

// A tiny amount must not read as zero.
static ShortText gibibytes(Value bytes) {
    if (!bytes.quality)
        return text_short("--");
    const char *stale_mark = bytes.quality == QUALITY_STALE ? "~" : "";
    double gib = bytes.number / GIB;
    if (gib > 0 && gib < 0.05)
        return text_short("%s<0.1", stale_mark);
    return text_short("%s%.*f", stale_mark, gib < 100 ? 1 : 0, gib);
}

static void draw_hbm(Pen *pen, const Device *device, const DeviceRowLayout *layout, bool under_pressure) {
    Value used = device->figures[FIGURE_HBM_USED];
    Value total = device->figures[FIGURE_HBM_TOTAL];
    Value percent = device_hbm_pct(device);
    bool warn = value_or_nan(percent) >= HBM_NEARLY_FULL_PCT || (under_pressure && value_good(used));
    if (layout->hbm_gauge) {
        pen->x += layout->gap;
        chart_alarm_gauge(pen, GRADIENT_HBM, percent, layout->hbm_gauge, warn);
    }
    if (layout->hbm == PERCENT_WIDTH) {
        chart_alarm_percent(pen, percent, PERCENT_WIDTH, warn);
    } else if (layout->hbm == AMOUNT_WIDTH) {
        pen_right(pen, warn ? INK_WARNING : chart_ink(used), AMOUNT_WIDTH / 2, gibibytes(used).text);
        double total_gib = total.number / GIB;
        if (total.quality)
            pen_format(pen, INK_LABEL, " / %.*f", total_gib < 99.9 ? 1 : 0, total_gib);
    }
}

static void draw_number(const Screen *screen, Pen pen, int index, int width, bool flagged) {
    bool shows_selection = screen->view == VIEW_DEVICE || (screen->device_chosen && screen->view != VIEW_POD);
    Ink ink = flagged ? INK_WARNING : INK_LABEL;
    pen.selected = shows_selection && index == screen->device;
    if (!pen.selected) {
        pen_right(&pen, ink, width, text_short("%d", index).text);
        return;
    }
    pen_right(&pen, ink, width, text_short("%2d", index).text);
    pen_glyph(&pen, INK_KEY, U'▸', '>');
}

static void draw_sparkline(const ViewContext *context, Pen *pen, int index, const DeviceRowLayout *layout) {
    Figure figure = layout->plots_duty ? FIGURE_DUTY : FIGURE_MXU;
    Gradient gradient = layout->plots_duty ? GRADIENT_BUSY : GRADIENT_MXU;
    pen->x += layout->gap;
    chart_graph(pen, graphs_device_lane(&context->track->graphs, index, figure), &layout->axis, gradient, 1);
    pen->x += layout->spark;
    if (layout->mxu)
        chart_percent(pen, context->host->devices[index].figures[FIGURE_MXU], PERCENT_WIDTH);
}

static void draw_owner(const ViewContext *context, Pen *pen, int index, int width) {
    bool is_selected = model_job_of(context->model, &context->track->devices[index]) == context->job_among_others;
    pen_to(pen, pen->area.width - width);
    pen_text(pen, is_selected ? INK_TEXT : INK_LABEL, owner_of(context, pen, index, width).text);
}

void core_row_draw(const ViewContext *context, Pen pen, int index, const DeviceRowLayout *layout) {
    const Device *device = &context->host->devices[index];
    FindingId finding = workers_finding_on(context->model, context->host_index, index);
    bool flagged = finding != NO_FINDING;
    bool flagged_for_hbm = finding == FINDING_HBM_PRESSURE;
    Pen start = pen;
    if (layout->label)
        draw_number(context->screen, pen, index, layout->label, flagged);
    pen_to(&pen, gauge_column(layout));
    draw_gauge(context, &pen, index, layout->gauge, flagged && !flagged_for_hbm);
    if (layout->spark)
        draw_sparkline(context, &pen, index, layout);
    if (layout->bandwidth) {
        pen.x += layout->gap;
        chart_gauge(&pen, GRADIENT_BANDWIDTH, device->figures[FIGURE_BANDWIDTH], layout->bandwidth);
        chart_percent(&pen, device->figures[FIGURE_BANDWIDTH], PERCENT_WIDTH);
    }
    draw_hbm(&pen, device, layout, flagged_for_hbm);
    if (layout->owner)
        draw_owner(context, &pen, index, layout->owner - OWNER_GAP);
    if (context->screen->view == VIEW_POD)
        pen_target(&start, start.area.width, TARGET_HOST, context->host_index);
    else
        pen_target(&start, start.area.width, TARGET_CORE, index);
}
