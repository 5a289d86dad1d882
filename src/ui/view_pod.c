// A whole pod: a heat map, its graphs, the hosts and the side column.
#include "frame.h"
#include "panels.h"

#include <stdlib.h>

#define SIDE_BY_SIDE_WIDTH 72
#define WIDE 150
#define BAND_LEAST_ROWS 6
#define BAND_MOST_ROWS 12
#define LIST_LEAST_ROWS 16
#define CORES_WIDTH 56

static const struct {
    const char *title, *worst;
    Gradient gradient;
} HEATS[HEAT_METRICS] = {
    {"busy", "lowest", GRADIENT_BUSY}, {"MXU", "lowest", GRADIENT_MXU}, {"HBM", "highest", GRADIENT_HBM}};
enum { HEAT_BUSY, HEAT_MXU, HEAT_HBM };

typedef struct {
    int devices;              // cells a host, or 0 when a cell stands for whole hosts
    int hosts_per_cell;       // otherwise
    int groups_per_row, rows; // groups of cells
} HeatMap;

static HeatMap lay_out(const Sample *now, int width, int most_rows) {
    HeatMap map = {.devices = 1, .hosts_per_cell = 1};
    for (int i = 0; i < now->host_count; i++)
        map.devices = MAX(map.devices, now->hosts[i].device_count);
    map.groups_per_row = (width + 1) / (map.devices + 1);
    if (map.groups_per_row * most_rows < now->host_count) {
        map.devices = 0;
        map.groups_per_row = width;
        map.hosts_per_cell = (now->host_count + width * most_rows - 1) / (width * most_rows);
    }
    int groups = (now->host_count + map.hosts_per_cell - 1) / map.hosts_per_cell;
    map.rows = MAX((groups + map.groups_per_row - 1) / map.groups_per_row, 1);
    return map;
}

static double heat_of(const ViewContext *context, int host, int index) {
    const Device *device = &context->model->now.hosts[host].devices[index];
    if (context->screen->heat_metric == HEAT_HBM)
        return value_or_nan(device_hbm_pct(device));
    if (context->screen->heat_metric == HEAT_MXU)
        return value_last_or_nan(device->figures[FIGURE_MXU]);
    return context->model->tracks[host].devices[index].suspect ? NAN : value_or_nan(device->figures[FIGURE_DUTY]);
}

// The size of a cell says roughly what its colour does.
static void draw_heat(Pen *pen, Gradient gradient, double percent) {
    static const uint32_t glyphs[] = {'_', U'·', U'▪', U'■'};
    int size = (percent > 0) + (percent >= 25) + (percent >= 65);
    // Never the gradient's brightest: a wall of healthy cores must not outshine the one that is not.
    pen_glyph(pen, grid_gradient(gradient, percent / 2), glyphs[size], "_.+#"[size]);
}

// One device, or with `device` -1 the worst of some hosts.
static void draw_cell(const ViewContext *context, Pen *pen, int first_host, int hosts, int device) {
    const Sample *now = &context->model->now;
    double worst = NAN;
    bool failing = false, flagged = false;
    for (int h = first_host; h < MIN(first_host + hosts, now->host_count); h++) {
        failing |= summary_host_failing(&now->hosts[h]);
        flagged |= hostlist_is_flagged(context->model, h, device);
        for (int d = MAX(device, 0); d < now->hosts[h].device_count && (device < 0 || d == device); d++)
            worst = (context->screen->heat_metric == HEAT_HBM ? fmax : fmin)(worst, heat_of(context, h, d));
    }
    pen->selected = context->screen->host_chosen && context->screen->host >= first_host &&
                    context->screen->host < first_host + hosts;
    if (failing)
        pen_glyph(pen, INK_CRITICAL_BAND, U'×', 'X');
    else if (flagged)
        pen_glyph(pen, INK_WARNING_BAND, U'▲', '!');
    else if (isnan(worst))
        pen_glyph(pen, INK_LABEL, '?', '?');
    else
        draw_heat(pen, HEATS[context->screen->heat_metric].gradient, worst);
    Pen cell = *pen;
    cell.x--;
    pen_target(&cell, 1, TARGET_HOST, first_host);
}

static double oldest_mxu_s(const Model *model) {
    double oldest_s = 0;
    for (const Host *host = model->now.hosts; host < model->now.hosts + model->now.host_count; host++)
        if (hostlist_last_mxu(host, 1).quality)
            oldest_s = fmax(oldest_s, summary_age_s(model, host->origins[FIGURE_MXU].read_ms));
    return oldest_s;
}

static void draw_map(const ViewContext *context, Pen *pen, int most_rows) {
    const Sample *now = &context->model->now;
    HeatMap map = lay_out(now, pen->area.width, most_rows);
    Summary summary = summary_now(context->model);
    int heat = context->screen->heat_metric;
    Value mean = heat == HEAT_MXU ? hostlist_last_mxu(now->hosts, now->host_count)
                                  : value_of(heat == HEAT_BUSY ? summary.duty_pct : summary.hbm_pct);
    Pen rule = frame_rule(pen);
    if (mean.quality == QUALITY_STALE)
        frame_title(&rule, INK_HEADING, "MXU ~%s, up to %s old", units_percent(mean.number).text,
                    units_age(oldest_mxu_s(context->model)).text);
    else
        frame_title(&rule, INK_HEADING, "%s %s", HEATS[heat].title, units_percent(value_or_nan(mean)).text);
    frame_title_right(&rule, INK_LABEL, text_short("%d of %d answer", summary.answering_hosts, now->host_count).text);
    if (heat == HEAT_MXU && !mean.quality && now->host_count)
        frame_title(&rule, INK_LABEL, "%s", summary_mxu_gap(now->hosts));
    else if (map.devices)
        frame_title(&rule, INK_LABEL, "a cell a core");
    else if (map.hosts_per_cell == 1)
        frame_title(&rule, INK_LABEL, "a cell a host, its %s", HEATS[heat].worst);
    else
        frame_title(&rule, INK_LABEL, "a cell: the %s of %d hosts", HEATS[heat].worst, map.hosts_per_cell);
    for (int host = 0, group = 0; host < now->host_count; host += map.hosts_per_cell, group++) {
        Pen cell = *pen;
        cell.y += group / map.groups_per_row;
        pen_to(&cell, group % map.groups_per_row * (map.devices + 1));
        for (int device = map.devices ? 0 : -1; device < map.devices; device++)
            if (device < now->hosts[host].device_count || !now->hosts[host].device_count)
                draw_cell(context, &cell, host, map.hosts_per_cell, device);
    }
    pen->y += map.rows;
}

// Each takes a row, and so only a tall screen has them.
static void draw_more_findings(const ViewContext *context, Pen *pen) {
    FindingList findings = summary_findings(context->model);
    for (int i = 1; i < MIN(findings.count, pen->area.height / 6); i++, pen_newline(pen)) {
        Tone tone = summary_tone(findings.items[i]->severity);
        frame_sign(pen, tone);
        pen_phrases(pen, tone == TONE_INFO ? INK_TEXT : frame_tone_ink(tone), findings.items[i]->summary);
    }
    free(findings.items);
}

static void draw_list(const ViewContext *context, Pen *pen) {
    const Screen *screen = context->screen;
    int bottom = pen->y + pen_rows(pen);
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "hosts, %s", HOST_SORT_NAMES[screen->host_sort]);
    if (*screen->host_filter)
        frame_title(&rule, INK_KEY, "/%s", screen->host_filter);
    hostlist_draw(context, pen);
    pen->y = bottom;
}

// The whole pod over time and, with room, the cores of the selected host.
static void draw_band(const ViewContext *context, Pen *pen, int height) {
    if (pen->area.width < 2 * CORES_WIDTH) {
        lanes_draw(context, pen, height);
        return;
    }
    Pen band = pen_part(pen, 0, pen->area.width, height);
    Halves halves = frame_halve(&band, CORES_WIDTH);
    lanes_draw(context, &halves.left, height);
    frame_heading(&halves.right, "%s", context->host->name);
    devices_draw(context, &halves.right, height - 1);
    frame_join(&band, &halves);
    pen->y += height;
}

static void draw_lower(const ViewContext *context, Pen *pen, bool one_job) {
    int width = pen->area.width, rows = pen_rows(pen);
    if (width < SIDE_BY_SIDE_WIDTH) {
        draw_list(context, pen);
        return;
    }
    Halves halves = frame_halve(pen, side_width(MIN(width, WIDE)));
    // A few hosts leave the graphs their rows.
    int whole_list = context->model->now.host_count + 2, band = rows - MIN(whole_list, LIST_LEAST_ROWS);
    if (one_job && band >= BAND_LEAST_ROWS)
        draw_band(context, &halves.left, MAX(MIN(band, BAND_MOST_ROWS), MIN(rows - whole_list, 2 * BAND_MOST_ROWS)));
    draw_list(context, &halves.left);
    side_draw(context, &halves.right, rows);
    frame_join(pen, &halves);
}

static void draw(const ViewContext *context, Pen *pen) {
    const JobTrack *job =
        context->job_or_last && context->job_or_last->record.host_id == NO_HOST_ID ? context->job_or_last : NULL;
    int progress = job && progress_rows(&job->record) == 2 && pen_rows(pen) > 3 ? (pen_rows(pen) >= 18 ? 3 : 1) : 0;
    draw_more_findings(context, pen);
    int left = pen_rows(pen) - progress;
    draw_map(context, pen, left >= 8 ? left / 2 - 1 : MAX(left - 1, 1));
    if (progress > 1)
        progress_draw_job(context, pen, &job->record, 2, true);
    else if (progress)
        progress_draw(context, pen, &job->record, 1, true);
    if (pen_rows(pen) >= 3)
        draw_lower(context, pen, job);
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    switch (request.kind) {
    case REQUEST_MOVE: hostlist_move(screen, context->model, request.amount); break;
    case REQUEST_OPEN:
        screen->host_chosen = true;
        screen_open(screen, context->model, VIEW_OVERVIEW);
        break;
    case REQUEST_BACK: screen_type_filter(screen, PRESS_ESCAPE); break;
    case REQUEST_SORT:
        screen->host_sort = (screen->host_sort + 1) % HOST_SORTS;
        screen->host_chosen = false;
        break;
    case REQUEST_FILTER: screen->filtering = true; break;
    default: return false;
    }
    return true;
}

const View POD_VIEW = {.name = "pod", .key = '8', .needs_many_hosts = true, .draw = draw, .take = take};
