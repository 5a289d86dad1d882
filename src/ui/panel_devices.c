// A gauge, a sparkline and HBM for each device.
#include "view.h"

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
} Parts;

int devices_most_columns(int width, bool narrow) {
    return MAX((width + COLUMN_GAP) / ((narrow ? NARROW_COLUMN_WIDTH : COLUMN_LEAST_WIDTH) + COLUMN_GAP), 1);
}

// A stale MXU keeps its place, and so does one that is only held back while a job starts.
static bool has_mxu(const Canvas *canvas) {
    int64_t now_ms = canvas->model->now.at_ms;
    for (int i = 0; i < canvas->host->device_count; i++)
        if (canvas->host->devices[i].figures[FIGURE_MXU].quality ||
            !isnan(lane_range(graphs_device_lane(&canvas->track->graphs, i, FIGURE_MXU), now_ms - WINDOW_MS, now_ms + 1)
                       .high))
            return true;
    return false;
}

// Whose a core is, in as many whole words as fit.
static ShortText owner_of(const Canvas *canvas, const Pen *pen, int index, int width) {
    const JobTrack *holder = model_job_of(canvas->model, &canvas->track->devices[index]);
    if (!holder)
        return (ShortText){""};
    const Job *job = &holder->record.job;
    if (whose_is_hidden(canvas, &holder->record))
        return text_short(width >= OWNER_WIDTH ? "another user's" : "other's");
    if (!job->pid)
        return text_short("%s", canvas->host->job_count > 1 ? "held" : "");
    ShortText text = text_short("%d", job->pid);
    const char *words[] = {job->user, job->orphaned ? "orphaned" : job->name};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (*words[i] && pen_width(pen, text.text) + 1 + pen_width(pen, words[i]) <= width)
            TEXT_APPEND(text.text, " %s", words[i]);
    return text;
}

// With its gap. One job that has every core is named below them.
static int owner_width(const Canvas *canvas, const Pen *pen, int width) {
    int most = width >= WIDE ? OWNER_WIDE_WIDTH : width >= MEDIUM ? OWNER_WIDTH : PID_WIDTH, widest = 0;
    bool alike = true;
    for (int i = 0; i < canvas->host->device_count; i++)
        alike &= canvas->track->devices[i].job == canvas->track->devices->job;
    for (int i = 0; !alike && i < canvas->host->device_count; i++)
        widest = MAX(widest, pen_width(pen, owner_of(canvas, pen, i, most).text));
    return widest && width >= OWNED_LEAST_WIDTH ? MAX(widest, 3) + 2 : 0;
}

static int hbm_width(const Parts *parts) {
    return parts->hbm + (parts->hbm_gauge ? parts->hbm_gauge + parts->gap : 0);
}

static int bandwidth_width(const Parts *parts) {
    return parts->bandwidth ? parts->gap + parts->bandwidth + PERCENT_WIDTH : 0;
}

static Parts measure(const Canvas *canvas, const Pen *pen, int width) {
    Parts parts = {.label = canvas->host->device_count > 100 ? 4 : 2, .plots_duty = !has_mxu(canvas)};
    parts.owner = owner_width(canvas, pen, width);
    width -= parts.owner;
    parts.gap = width >= WIDE ? 3 : width >= 48 ? 2 : 1;
    parts.hbm_gauge = width >= VERY_WIDE ? 20 : width >= WIDE - 14 ? 12 : 0;
    parts.bandwidth = width >= VERY_WIDE && host_has(canvas->host, FIGURE_BANDWIDTH) ? 16 : 0;
    parts.hbm = width >= MEDIUM ? AMOUNT_WIDTH : width >= COLUMN_LEAST_WIDTH - 6 ? PERCENT_WIDTH : 0;
    int left = width - parts.label - 1 - PERCENT_WIDTH - hbm_width(&parts) - bandwidth_width(&parts);
    int shared = left - parts.gap - (parts.plots_duty ? 0 : PERCENT_WIDTH);
    parts.gauge = shared >= 10 ? MAX(shared * 45 / 100, shared - SPARK_MOST_WIDTH) : MAX(left, 0);
    parts.spark = shared >= 10 ? shared - parts.gauge : 0;
    parts.axis = chart_spark_axis(canvas->model, canvas->screen->span, parts.spark);
    return parts;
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
static void draw_titles(const Canvas *canvas, Pen rule, const Parts *parts) {
    int end = rule.area.width - 2 - parts->owner;
    if (parts->owner) {
        Pen owner = pen_part(&rule, end + 2, parts->owner, 1);
        frame_title(&owner, INK_LABEL, "job");
        rule.area.width = MAX(end + 3, 0);
    }
    if (parts->hbm)
        draw_title_from(&rule, end - hbm_width(parts) + (parts->hbm_gauge ? parts->gap : 3), GRADIENT_HBM, "HBM",
                        parts->hbm == AMOUNT_WIDTH ? "GiB" : "");
    if (parts->bandwidth)
        draw_title_from(&rule, end - hbm_width(parts) - bandwidth_width(parts) + parts->gap, GRADIENT_BANDWIDTH,
                        "bandwidth", "");
    int column = parts->label + 1 + parts->gauge + PERCENT_WIDTH + parts->gap;
    if (parts->spark && parts->plots_duty) {
        char reason[256];
        TEXT_FORMAT(reason, "(no MXU: %s)", summary_mxu_gap(canvas->host));
        int start = MIN(column, rule.area.width - pen_width(&rule, reason) - 8);
        draw_title_from(&rule, start >= 12 ? start : column, GRADIENT_BUSY, "busy", start >= 12 ? reason : "(no MXU)");
    } else if (parts->spark) {
        draw_title_from(&rule, column, GRADIENT_MXU, "MXU", chart_axis_title(&parts->axis).text);
    }
    draw_title_from(&rule, MAX(rule.x - rule.area.x, parts->label + 1), GRADIENT_BUSY, "busy",
                    parts->gauge >= 14 ? "by core" : "");
}

static void draw_gauge(const Canvas *canvas, Pen *pen, int index, int width, bool wrong) {
    const DeviceTrack *track = &canvas->track->devices[index];
    Value duty = canvas->host->devices[index].figures[FIGURE_DUTY];
    if (track->suspect) {
        pen_left(pen, INK_WARNING, width, width >= 23 ? "gauge suspect; it reads" : width >= 7 ? "suspect" : "");
        pen_right(pen, INK_LABEL, PERCENT_WIDTH, text_short("%s?", units_percent(value_or_nan(duty)).text).text);
        return;
    }
    if (duty.quality)
        chart_alarm_gauge(pen, GRADIENT_BUSY, duty, width, wrong);
    else
        pen_left(pen, INK_LABEL, width,
                 track->state == STATE_FREE      ? "free"
                 : track->state == STATE_WORKING ? (width >= 19  ? "working, no reading"
                                                    : width >= 7 ? "working"
                                                                 : "")
                 : track->job && width >= 16     ? "held, no reading"
                 : width >= 10                   ? "no reading"
                                                 : "");
    chart_alarm_percent(pen, duty, PERCENT_WIDTH, wrong);
}

static void draw_hbm(Pen *pen, const Device *device, const Parts *parts, bool rising) {
    Value used = device->figures[FIGURE_HBM_USED], total = device->figures[FIGURE_HBM_TOTAL];
    bool wrong = value_or_nan(device_hbm_pct(device)) >= HBM_NEARLY_FULL_PCT || (rising && value_good(used));
    if (parts->hbm_gauge) {
        pen->x += parts->gap;
        chart_alarm_gauge(pen, GRADIENT_HBM, device_hbm_pct(device), parts->hbm_gauge, wrong);
    }
    if (parts->hbm == PERCENT_WIDTH)
        chart_alarm_percent(pen, device_hbm_pct(device), PERCENT_WIDTH, wrong);
    if (parts->hbm <= PERCENT_WIDTH)
        return;
    double gib = used.number / GIB;
    ShortText text = !used.quality           ? text_short("--")
                     : gib > 0 && gib < 0.05 ? text_short("<0.1")
                                             : text_short("%.*f", gib < 100, gib);
    pen_right(pen, wrong ? INK_WARNING : chart_ink(used), 7,
              used.quality == QUALITY_STALE ? text_short("~%s", text.text).text : text.text);
    if (total.quality)
        pen_format(pen, INK_LABEL, " / %.*f", total.number / GIB < 99.9, total.number / GIB);
}

static void draw_device(const Canvas *canvas, Pen pen, int index, const Parts *parts) {
    const Device *device = &canvas->host->devices[index];
    FindingId flag = hostlist_flag(canvas->model, canvas->screen->host, index);
    bool rising = flag == FINDING_HBM_PRESSURE, flagged = flag != FINDING_COUNT;
    Pen start = pen;
    pen.selected =
        (canvas->screen->device_chosen || canvas->screen->view == VIEW_DEVICE) && index == canvas->screen->device;
    pen_right(&pen, flagged ? INK_WARNING : INK_LABEL, parts->label,
              text_short(pen.selected ? "%2d" : "%d", index).text);
    if (pen.selected)
        pen_glyph(&pen, INK_KEY, U'▸', '>');
    pen.selected = false;
    pen_to(&pen, parts->label + 1);
    draw_gauge(canvas, &pen, index, parts->gauge, flagged && !rising);
    if (parts->spark) {
        pen.x += parts->gap;
        chart_graph(&pen,
                    graphs_device_lane(&canvas->track->graphs, index, parts->plots_duty ? FIGURE_DUTY : FIGURE_MXU),
                    &parts->axis, parts->plots_duty ? GRADIENT_BUSY : GRADIENT_MXU, 1);
        pen.x += parts->spark;
        if (!parts->plots_duty)
            chart_percent(&pen, device->figures[FIGURE_MXU], PERCENT_WIDTH);
    }
    if (parts->bandwidth) {
        pen.x += parts->gap;
        chart_gauge(&pen, GRADIENT_BANDWIDTH, device->figures[FIGURE_BANDWIDTH], parts->bandwidth);
        chart_percent(&pen, device->figures[FIGURE_BANDWIDTH], PERCENT_WIDTH);
    }
    draw_hbm(&pen, device, parts, rising);
    if (parts->owner) {
        bool selected = model_job_of(canvas->model, &canvas->track->devices[index]) == canvas->apart;
        pen_to(&pen, pen.area.width - parts->owner + 2);
        pen_text(&pen, selected ? INK_TEXT : INK_LABEL, owner_of(canvas, &pen, index, parts->owner - 2).text);
    }
    pen_target(&start, start.area.width, TARGET_CORE, index);
}

void devices_draw(const Canvas *canvas, Pen *pen, int height) {
    int count = canvas->host->device_count, rows = MAX(height - 1, 1), wanted = (count + rows - 1) / rows;
    int narrow = devices_most_columns(pen->area.width, true);
    int columns = CLAMP(wanted, 1, wanted <= narrow ? narrow : devices_most_columns(pen->area.width, false));
    int width = (pen->area.width + COLUMN_GAP) / columns - COLUMN_GAP, needed = MAX((count + columns - 1) / columns, 1);
    int a_column = MIN(needed, rows), page = a_column * columns, first = canvas->screen->device / page * page;
    Parts parts = measure(canvas, pen, width);
    Pen rule = frame_rule(pen);
    int last = MIN(first + page, count) - 1;
    if (count > page)
        frame_title(&rule, INK_KEY, "%d%s of %d", first, last > first ? text_short("-%d", last).text : "", count);
    for (int column = 0; count && column < columns; column++) {
        Pen titles = pen_part(&rule, column * (width + COLUMN_GAP), width + 2, 1);
        titles.x = MAX(titles.x, rule.x);
        draw_titles(canvas, titles, &parts);
    }
    for (int i = first; i < MIN(first + page, count); i++) {
        Pen row = *pen;
        row.y += (i - first) % a_column;
        draw_device(canvas, pen_part(&row, (i - first) / a_column * (width + COLUMN_GAP), width, 1), i, &parts);
    }
    if (!count)
        pen_format(pen, INK_LABEL, "No cores known yet: %s", summary_duty_gap(canvas->host, 0));
    pen_to(pen, 0);
    pen->y += height - 1;
}
