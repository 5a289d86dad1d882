// The heat map of a pod or a fleet, with a cell for each core or for whole hosts.
#include "frame.h"
#include "panels.h"

#include <string.h>

// With more rows than this, labels would cost the map its one glance.
#define TAGGED_MOST_ROWS 4
#define LEGEND_LEAST_WIDTH 15

enum { HEAT_BUSY, HEAT_MXU, HEAT_HBM };
static const struct {
    const char *title;
    const char *worst; // the word for the core that a cell of whole hosts shows
    Gradient gradient;
} HEATS[HEAT_METRICS] = {
    [HEAT_BUSY] = {"busy", "lowest", GRADIENT_BUSY},
    [HEAT_MXU] = {"MXU", "lowest", GRADIENT_MXU},
    [HEAT_HBM] = {"HBM", "highest", GRADIENT_HBM},
};

// The map is made of groups. A group is a host with a cell for each core, or on a large pod one cell for whole hosts.
typedef struct {
    int cores_per_host; // or 0 when a cell stands for whole hosts
    int hosts_per_cell;
    int tag_width;   // of the label before each group, with its space; or 0
    int group_width; // with its label and the gap after it
    int groups_per_row, rows;
} HeatMap;

static int widest_tag(const Sample *now) {
    int widest = 0;
    for (int i = 0; i < now->host_count; i++)
        widest = MAX(widest, (int)strlen(workers_tag(now, i).text));
    return widest;
}

// Labels the groups, if there is room for that. A row then has a power of two of them, as a pod has of workers.
static bool add_tags(HeatMap *map, const Sample *now, int width, int most_rows) {
    int tag_width = widest_tag(now) + 1;
    int least_width = tag_width + map->cores_per_host + 1;
    int per_row = 1;
    while (2 * per_row * least_width <= width + 1 && per_row < now->host_count)
        per_row *= 2;
    bool has_tags = tag_width > 1;
    bool fits = least_width <= width && per_row * MIN(most_rows, TAGGED_MOST_ROWS) >= now->host_count;
    if (!has_tags || !fits)
        return false;
    map->tag_width = tag_width;
    map->groups_per_row = per_row;
    map->group_width = MIN((width + 1) / per_row, least_width + 3);
    return true;
}

static HeatMap lay_out(const Sample *now, int width, int most_rows) {
    HeatMap map = {.cores_per_host = 1, .hosts_per_cell = 1};
    for (int i = 0; i < now->host_count; i++)
        map.cores_per_host = MAX(map.cores_per_host, now->hosts[i].device_count);
    if (!add_tags(&map, now, width, most_rows)) {
        map.group_width = map.cores_per_host + 1;
        map.groups_per_row = (width + 1) / map.group_width;
    }
    if (map.groups_per_row * most_rows < now->host_count) {
        map.cores_per_host = 0;
        map.group_width = 1;
        map.groups_per_row = width;
        map.hosts_per_cell = divide_up(now->host_count, width * most_rows);
    }
    int groups = divide_up(now->host_count, map.hosts_per_cell);
    map.rows = MAX(divide_up(groups, map.groups_per_row), 1);
    return map;
}

// The percentage that the map shows for one core, or NaN.
static double heat_of(const ViewContext *context, int host, int index) {
    const Device *device = &context->model->now.hosts[host].devices[index];
    if (context->screen->heat_metric == HEAT_HBM)
        return value_or_nan(device_hbm_pct(device));
    if (context->screen->heat_metric == HEAT_MXU)
        return value_last_or_nan(device->figures[FIGURE_MXU]);
    return context->model->tracks[host].devices[index].suspect ? NAN : value_or_nan(device->figures[FIGURE_DUTY]);
}

// The size of a cell says roughly what its colour does, for a screen without colour. The colour is never the gradient's
// brightest, since a wall of healthy cores must not outshine the one that is not.
static void draw_heat(Pen *pen, Gradient gradient, double percent) {
    Ink ink = grid_gradient(gradient, percent / 2);
    if (percent >= 65)
        pen_glyph(pen, ink, U'■', '#');
    else if (percent >= 25)
        pen_glyph(pen, ink, U'▪', '+');
    else if (percent > 0)
        pen_glyph(pen, ink, U'·', '.');
    else
        pen_glyph(pen, ink, '_', '_');
}

// What one cell of the map stands for.
typedef struct {
    Tone unseen, flagged; // the worst among its hosts that cannot be seen, and among its other odd ones
    double worst;         // or NaN
} HeatCell;

// A finding that names one core of a host marks only that one. Any other marks them all.
static bool is_flagged(const Model *model, const WorkerNews *news, int host, int device) {
    if (news->oddity > ODD_FLAGGED)
        return false;
    for (int i = 0; i < model->now.hosts[host].device_count; i++)
        if (news->finding != NO_FINDING && workers_finding_on(model, host, i) == news->finding)
            return workers_finding_on(model, host, device) == news->finding;
    return true;
}

// Adds one core of a host to a cell, or with ANY_DEVICE all of them.
static void add_host(const ViewContext *context, HeatCell *cell, int index, int device) {
    const Host *host = &context->model->now.hosts[index];
    WorkerNews news = workers_news(context->model, index);
    if (news.oddity == ODD_UNSEEN)
        cell->unseen = MAX(cell->unseen, news.tone);
    else if (is_flagged(context->model, &news, index, device))
        cell->flagged = MAX(cell->flagged, news.tone);
    int end = device == ANY_DEVICE ? host->device_count : MIN(device + 1, host->device_count);
    for (int i = MAX(device, 0); i < end; i++) {
        double heat = heat_of(context, index, i);
        cell->worst = context->screen->heat_metric == HEAT_HBM ? fmax(cell->worst, heat) : fmin(cell->worst, heat);
    }
}

// Draws the cell of one core, or with ANY_DEVICE that of the worst core of some hosts.
static void draw_cell(const ViewContext *context, Pen *pen, int first_host, int hosts, int device) {
    const Screen *screen = context->screen;
    HeatCell cell = {.worst = NAN};
    for (int host = first_host; host < MIN(first_host + hosts, context->model->now.host_count); host++)
        add_host(context, &cell, host, device);
    Pen start = *pen;
    pen->selected = screen->host_chosen && screen->host >= first_host && screen->host < first_host + hosts;
    if (cell.unseen == TONE_CRITICAL || cell.flagged == TONE_CRITICAL)
        pen_glyph(pen, INK_CRITICAL_BAND, U'×', 'X');
    else if (cell.unseen == TONE_WARNING)
        pen_glyph(pen, INK_WARNING_BAND, '?', '?');
    else if (cell.flagged)
        pen_glyph(pen, INK_WARNING_BAND, U'▲', '!');
    else if (isnan(cell.worst))
        pen_glyph(pen, INK_LABEL, '?', '?');
    else
        draw_heat(pen, HEATS[screen->heat_metric].gradient, cell.worst);
    pen_target(&start, 1, TARGET_HOST, first_host);
}

static void draw_group(const ViewContext *context, Pen *pen, const HeatMap *map, int first_host) {
    if (!map->cores_per_host) {
        draw_cell(context, pen, first_host, map->hosts_per_cell, ANY_DEVICE);
        return;
    }
    if (map->tag_width) {
        pen_right(pen, INK_LABEL, map->tag_width - 1, workers_tag(&context->model->now, first_host).text);
        pen->x++;
    }
    // A host that has told of no cores is drawn at full width, so that its silence shows.
    int count = context->model->now.hosts[first_host].device_count;
    if (!count)
        count = map->cores_per_host;
    for (int device = 0; device < count; device++)
        draw_cell(context, pen, first_host, 1, device);
}

static double oldest_mxu_s(const Model *model) {
    double oldest_s = 0;
    for (int i = 0; i < model->now.host_count; i++) {
        const Host *host = &model->now.hosts[i];
        if (workers_last_mean(host, 1, FIGURE_MXU).quality)
            oldest_s = fmax(oldest_s, summary_age_s(model, host->origins[FIGURE_MXU].read_ms));
    }
    return oldest_s;
}

static Value pod_mean(const Sample *now, const Summary *summary, int metric) {
    if (metric == HEAT_MXU)
        return workers_last_mean(now->hosts, now->host_count, FIGURE_MXU);
    return value_of(metric == HEAT_BUSY ? summary->duty_pct : summary->hbm_pct);
}

// Gives the pod's mean, how many hosts answer, and what a cell stands for.
static void draw_map_titles(const ViewContext *context, Pen rule, const HeatMap *map) {
    const Sample *now = &context->model->now;
    Summary summary = summary_now(context->model);
    int metric = context->screen->heat_metric;
    Value mean = pod_mean(now, &summary, metric);
    if (mean.quality == QUALITY_STALE)
        frame_title(&rule, INK_HEADING, "MXU ~%s, up to %s old", units_percent(mean.number).text,
                    units_age(oldest_mxu_s(context->model)).text);
    else
        frame_title(&rule, INK_HEADING, "%s %s", HEATS[metric].title, units_percent(value_or_nan(mean)).text);
    frame_title_right(&rule, INK_LABEL, text_short("%d of %d answer", summary.answering_hosts, now->host_count).text);
    if (pen_room(&rule) < LEGEND_LEAST_WIDTH)
        return;
    if (metric == HEAT_MXU && !mean.quality && now->host_count)
        frame_title(&rule, INK_LABEL, "%s", summary_mxu_gap(&now->hosts[0]));
    else if (map->cores_per_host)
        frame_title(&rule, INK_LABEL, "a cell a core");
    else if (map->hosts_per_cell == 1)
        frame_title(&rule, INK_LABEL, "a cell a host, its %s", HEATS[metric].worst);
    else
        frame_title(&rule, INK_LABEL, "a cell: the %s of %d hosts", HEATS[metric].worst, map->hosts_per_cell);
}

void map_draw(const ViewContext *context, Pen *pen, int most_rows) {
    const Sample *now = &context->model->now;
    HeatMap map = lay_out(now, pen->area.width, most_rows);
    draw_map_titles(context, frame_rule(pen), &map);
    for (int group = 0; group * map.hosts_per_cell < now->host_count; group++) {
        Pen cells = *pen;
        cells.y += group / map.groups_per_row;
        pen_to(&cells, group % map.groups_per_row * map.group_width);
        draw_group(context, &cells, &map, group * map.hosts_per_cell);
    }
    pen->y += map.rows;
}
