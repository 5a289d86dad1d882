// A gauge, a sparkline and HBM for each device.
#include "frame.h"
#include "jobs.h"
#include "panels.h"

#define COLUMN_LEAST_WIDTH 36
#define NARROW_COLUMN_WIDTH 14
#define COLUMN_GAP 3
#define PERCENT_WIDTH 5
#define AMOUNT_WIDTH 14
// Every cell of a sparkline may change with each reading, which costs the terminal bytes.
#define SPARK_MOST_WIDTH 48
#define MEDIUM 64
#define WIDE 104
#define VERY_WIDE 150
#define OWNED_LEAST_WIDTH 26
#define PID_WIDTH 7
#define OWNER_WIDTH 14
#define OWNER_WIDE_WIDTH 24

// The widths of a row's parts; 0 for one that is left out.
typedef struct {
    int label, gauge, gap, spark, bandwidth, hbm_gauge, hbm, owner;
    bool plots_duty;
    Axis axis;
} DeviceRowLayout;

int devices_most_columns(int width, bool narrow) {
    return MAX((width + COLUMN_GAP) / ((narrow ? NARROW_COLUMN_WIDTH : COLUMN_LEAST_WIDTH) + COLUMN_GAP), 1);
}

// A stale MXU keeps its place, and so does one that is only held back while a job starts.
static bool has_mxu(const ViewContext *context) {
    int64_t now_ms = context->model->now.at_ms;
    for (int i = 0; i < context->host->device_count; i++)
        if (context->host->devices[i].figures[FIGURE_MXU].quality ||
            !isnan(
                lane_range(graphs_device_lane(&context->track->graphs, i, FIGURE_MXU), now_ms - WINDOW_MS, now_ms + 1)
                    .high))
            return true;
    return false;
}

// Whose a core is, in as many whole words as fit.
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

// With its gap. One job that has every core is named below them.
static int owner_width(const ViewContext *context, const Pen *pen, int width) {
    int most = width >= WIDE ? OWNER_WIDE_WIDTH : width >= MEDIUM ? OWNER_WIDTH : PID_WIDTH, widest = 0;
    bool alike = true;
    for (int i = 0; i < context->host->device_count; i++)
        alike &= context->track->devices[i].job == context->track->devices->job;
    for (int i = 0; !alike && i < context->host->device_count; i++)
        widest = MAX(widest, pen_width(pen, owner_of(context, pen, i, most).text));
    return widest && width >= OWNED_LEAST_WIDTH ? MAX(widest, 3) + 2 : 0;
}

static int hbm_width(const DeviceRowLayout *layout) {
    return layout->hbm + (layout->hbm_gauge ? layout->hbm_gauge + layout->gap : 0);
}

static int bandwidth_width(const DeviceRowLayout *layout) {
    return layout->bandwidth ? layout->gap + layout->bandwidth + PERCENT_WIDTH : 0;
}

static DeviceRowLayout lay_out(const ViewContext *context, const Pen *pen, int width) {
    DeviceRowLayout layout = {.label = context->host->device_count > 100 ? 4 : 2, .plots_duty = !has_mxu(context)};
    layout.owner = owner_width(context, pen, width);
    width -= layout.owner;
    layout.gap = width >= WIDE ? 3 : width >= 48 ? 2 : 1;
    layout.hbm_gauge = width >= VERY_WIDE ? 20 : width >= WIDE - 14 ? 12 : 0;
    layout.bandwidth = width >= VERY_WIDE && host_has(context->host, FIGURE_BANDWIDTH) ? 16 : 0;
    layout.hbm = width >= MEDIUM ? AMOUNT_WIDTH : width >= COLUMN_LEAST_WIDTH - 6 ? PERCENT_WIDTH : 0;
    int left = width - layout.label - 1 - PERCENT_WIDTH - hbm_width(&layout) - bandwidth_width(&layout);
    int shared = left - layout.gap - (layout.plots_duty ? 0 : PERCENT_WIDTH);
    layout.gauge = shared >= 10 ? MAX(shared * 45 / 100, shared - SPARK_MOST_WIDTH) : MAX(left, 0);
    layout.spark = shared >= 10 ? shared - layout.gauge : 0;
    layout.axis = chart_spark_axis(context->model, context->screen->span, layout.spark);
    return layout;
}

// The title of the parts from `column` on, in their colour. It takes the end of the rule.
static void draw_title_from(Pen *rule, int column, Gradient gradient, const char *title, const char *detail) {
    column = MIN(column, rule->area.width - pen_width(rule, title) - 2);
    if (rule->area.x + column < rule->x)
        return;
    Pen part = pen_part(rule, column, rule->area.width - column, 1);
    pen_blank(&part, ' ');
    pen_text(&part, grid_gradient(gradient, 70), title);
    pen_blank(&part, ' ');
    if (*detail && pen_width(&part, detail) < pen_room(&part)) {
        pen_text(&part, INK_LABEL, detail);
        pen_blank(&part, ' ');
    }
    rule->area.width = column + 1;
}

// From the right, since a long reason for having no MXU starts further left rather than be dropped.
static void draw_titles(const ViewContext *context, Pen rule, const DeviceRowLayout *layout) {
    int end = rule.area.width - 2 - layout->owner;
    if (layout->owner) {
        Pen owner = pen_part(&rule, end + 2, layout->owner, 1);
        frame_title(&owner, INK_LABEL, "job");
        rule.area.width = MAX(end + 3, 0);
    }
    if (layout->hbm)
        draw_title_from(&rule, end - hbm_width(layout) + (layout->hbm_gauge ? layout->gap : 3), GRADIENT_HBM, "HBM",
                        layout->hbm == AMOUNT_WIDTH ? "GiB" : "");
    if (layout->bandwidth)
        draw_title_from(&rule, end - hbm_width(layout) - bandwidth_width(layout) + layout->gap, GRADIENT_BANDWIDTH,
                        "bandwidth", "");
    int column = layout->label + 1 + layout->gauge + PERCENT_WIDTH + layout->gap;
    if (layout->spark && layout->plots_duty) {
        char reason[256];
        TEXT_FORMAT(reason, "(no MXU: %s)", summary_mxu_gap(context->host));
        int start = MIN(column, rule.area.width - pen_width(&rule, reason) - 8);
        draw_title_from(&rule, start >= 12 ? start : column, GRADIENT_BUSY, "busy", start >= 12 ? reason : "(no MXU)");
    } else if (layout->spark) {
        draw_title_from(&rule, column, GRADIENT_MXU, "MXU", chart_axis_title(&layout->axis).text);
    }
    draw_title_from(&rule, MAX(rule.x - rule.area.x, layout->label + 1), GRADIENT_BUSY, "busy",
                    layout->gauge >= 14 ? "by core" : "");
}

static void draw_gauge(const ViewContext *context, Pen *pen, int index, int width, bool warn) {
    const DeviceTrack *track = &context->track->devices[index];
    Value duty = context->host->devices[index].figures[FIGURE_DUTY];
    if (track->suspect) {
        pen_left(pen, INK_WARNING, width, width >= 23 ? "gauge suspect; it reads" : width >= 7 ? "suspect" : "");
        pen_right(pen, INK_LABEL, PERCENT_WIDTH, text_short("%s?", units_percent(value_or_nan(duty)).text).text);
        return;
    }
    if (duty.quality)
        chart_alarm_gauge(pen, GRADIENT_BUSY, duty, width, warn);
    else
        pen_left(pen, INK_LABEL, width,
                 track->state == STATE_FREE      ? "free"
                 : track->state == STATE_WORKING ? (width >= 19  ? "working, no reading"
                                                    : width >= 7 ? "working"
                                                                 : "")
                 : track->job && width >= 16     ? "held, no reading"
                 : width >= 10                   ? "no reading"
                                                 : "");
    chart_alarm_percent(pen, duty, PERCENT_WIDTH, warn);
}

static void draw_hbm(Pen *pen, const Device *device, const DeviceRowLayout *layout, bool rising) {
    Value used = device->figures[FIGURE_HBM_USED], total = device->figures[FIGURE_HBM_TOTAL];
    bool warn = value_or_nan(device_hbm_pct(device)) >= HBM_NEARLY_FULL_PCT || (rising && value_good(used));
    if (layout->hbm_gauge) {
        pen->x += layout->gap;
        chart_alarm_gauge(pen, GRADIENT_HBM, device_hbm_pct(device), layout->hbm_gauge, warn);
    }
    if (layout->hbm == PERCENT_WIDTH)
        chart_alarm_percent(pen, device_hbm_pct(device), PERCENT_WIDTH, warn);
    if (layout->hbm <= PERCENT_WIDTH)
        return;
    double gib = used.number / GIB;
    ShortText text = !used.quality           ? text_short("--")
                     : gib > 0 && gib < 0.05 ? text_short("<0.1")
                                             : text_short("%.*f", gib < 100, gib);
    pen_right(pen, warn ? INK_WARNING : chart_ink(used), 7,
              used.quality == QUALITY_STALE ? text_short("~%s", text.text).text : text.text);
    if (total.quality)
        pen_format(pen, INK_LABEL, " / %.*f", total.number / GIB < 99.9, total.number / GIB);
}

static void draw_device(const ViewContext *context, Pen pen, int index, const DeviceRowLayout *layout) {
    const Device *device = &context->host->devices[index];
    FindingId flag = hostlist_finding_on(context->model, context->screen->host, index);
    bool rising = flag == FINDING_HBM_PRESSURE, flagged = flag != FINDING_COUNT;
    Pen start = pen;
    pen.selected =
        (context->screen->device_chosen || context->screen->view == VIEW_DEVICE) && index == context->screen->device;
    pen_right(&pen, flagged ? INK_WARNING : INK_LABEL, layout->label,
              text_short(pen.selected ? "%2d" : "%d", index).text);
    if (pen.selected)
        pen_glyph(&pen, INK_KEY, U'▸', '>');
    pen.selected = false;
    pen_to(&pen, layout->label + 1);
    draw_gauge(context, &pen, index, layout->gauge, flagged && !rising);
    if (layout->spark) {
        pen.x += layout->gap;
        chart_graph(&pen,
                    graphs_device_lane(&context->track->graphs, index, layout->plots_duty ? FIGURE_DUTY : FIGURE_MXU),
                    &layout->axis, layout->plots_duty ? GRADIENT_BUSY : GRADIENT_MXU, 1);
        pen.x += layout->spark;
        if (!layout->plots_duty)
            chart_percent(&pen, device->figures[FIGURE_MXU], PERCENT_WIDTH);
    }
    if (layout->bandwidth) {
        pen.x += layout->gap;
        chart_gauge(&pen, GRADIENT_BANDWIDTH, device->figures[FIGURE_BANDWIDTH], layout->bandwidth);
        chart_percent(&pen, device->figures[FIGURE_BANDWIDTH], PERCENT_WIDTH);
    }
    draw_hbm(&pen, device, layout, rising);
    if (layout->owner) {
        bool selected = model_job_of(context->model, &context->track->devices[index]) == context->job_among_others;
        pen_to(&pen, pen.area.width - layout->owner + 2);
        pen_text(&pen, selected ? INK_TEXT : INK_LABEL, owner_of(context, &pen, index, layout->owner - 2).text);
    }
    pen_target(&start, start.area.width, TARGET_CORE, index);
}

void devices_draw(const ViewContext *context, Pen *pen, int height) {
    int count = context->host->device_count, rows = MAX(height - 1, 1), wanted = (count + rows - 1) / rows;
    int narrow = devices_most_columns(pen->area.width, true);
    int columns = CLAMP(wanted, 1, wanted <= narrow ? narrow : devices_most_columns(pen->area.width, false));
    int width = (pen->area.width + COLUMN_GAP) / columns - COLUMN_GAP, needed = MAX((count + columns - 1) / columns, 1);
    int a_column = MIN(needed, rows), page = a_column * columns, first = context->screen->device / page * page;
    DeviceRowLayout layout = lay_out(context, pen, width);
    Pen rule = frame_rule(pen);
    int last = MIN(first + page, count) - 1;
    if (count > page)
        frame_title(&rule, INK_KEY, "%d%s of %d", first, last > first ? text_short("-%d", last).text : "", count);
    for (int column = 0; count && column < columns; column++) {
        Pen titles = pen_part(&rule, column * (width + COLUMN_GAP), width + 2, 1);
        titles.x = MAX(titles.x, rule.x);
        draw_titles(context, titles, &layout);
    }
    for (int i = first; i < MIN(first + page, count); i++) {
        Pen row = *pen;
        row.y += (i - first) % a_column;
        draw_device(context, pen_part(&row, (i - first) / a_column * (width + COLUMN_GAP), width, 1), i, &layout);
    }
    if (!count)
        pen_format(pen, INK_LABEL, "No cores known yet: %s", summary_duty_gap(context->host, 0));
    pen_to(pen, 0);
    pen->y += height - 1;
}
