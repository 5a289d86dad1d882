// The view of a whole pod: a heat map, its graphs, the hosts and the side column.
#include "frame.h"
#include "jobs.h"
#include "panels.h"

#include <stdlib.h>

#define SIDE_BY_SIDE_WIDTH 72
// The side column grows no further on a screen that is wider than this.
#define SIDE_GROWS_UP_TO 150
#define GRAPHS_LEAST_ROWS 6
#define GRAPHS_USUAL_ROWS 12
#define LIST_LEAST_ROWS 16
#define CORES_WIDTH 56
// From this height on, the pod's job gets a rule and two rows.
#define FULL_PROGRESS_FROM 18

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
    int groups_per_row, rows;
} HeatMap;

static HeatMap lay_out(const Sample *now, int width, int most_rows) {
    HeatMap map = {.cores_per_host = 1, .hosts_per_cell = 1};
    for (int i = 0; i < now->host_count; i++)
        map.cores_per_host = MAX(map.cores_per_host, now->hosts[i].device_count);
    map.groups_per_row = (width + 1) / (map.cores_per_host + 1);
    if (map.groups_per_row * most_rows < now->host_count) {
        map.cores_per_host = 0;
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
    bool failing, flagged;
    double worst; // or NaN
} HeatCell;

// Adds one core of a host to a cell, or with ANY_DEVICE all of them.
static void add_host(const ViewContext *context, HeatCell *cell, int index, int device) {
    const Host *host = &context->model->now.hosts[index];
    if (summary_host_failing(host))
        cell->failing = true;
    if (hostlist_is_flagged(context->model, index, device))
        cell->flagged = true;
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
    if (cell.failing)
        pen_glyph(pen, INK_CRITICAL_BAND, U'×', 'X');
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
        if (hostlist_last_mxu(host, 1).quality)
            oldest_s = fmax(oldest_s, summary_age_s(model, host->origins[FIGURE_MXU].read_ms));
    }
    return oldest_s;
}

static Value pod_mean(const Sample *now, const Summary *summary, int metric) {
    if (metric == HEAT_MXU)
        return hostlist_last_mxu(now->hosts, now->host_count);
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
    if (metric == HEAT_MXU && !mean.quality && now->host_count)
        frame_title(&rule, INK_LABEL, "%s", summary_mxu_gap(&now->hosts[0]));
    else if (map->cores_per_host)
        frame_title(&rule, INK_LABEL, "a cell a core");
    else if (map->hosts_per_cell == 1)
        frame_title(&rule, INK_LABEL, "a cell a host, its %s", HEATS[metric].worst);
    else
        frame_title(&rule, INK_LABEL, "a cell: the %s of %d hosts", HEATS[metric].worst, map->hosts_per_cell);
}

static void draw_map(const ViewContext *context, Pen *pen, int most_rows) {
    const Sample *now = &context->model->now;
    HeatMap map = lay_out(now, pen->area.width, most_rows);
    draw_map_titles(context, frame_rule(pen), &map);
    for (int group = 0; group * map.hosts_per_cell < now->host_count; group++) {
        Pen cells = *pen;
        cells.y += group / map.groups_per_row;
        pen_to(&cells, group % map.groups_per_row * (map.cores_per_host + 1));
        draw_group(context, &cells, &map, group * map.hosts_per_cell);
    }
    pen->y += map.rows;
}

// Lists the findings after the first, which is the verdict. Each takes a row, so only a tall screen has them.
static void draw_more_findings(const ViewContext *context, Pen *pen) {
    FindingList findings = summary_findings(context->model);
    for (int i = 1; i < MIN(findings.count, pen->area.height / 6); i++) {
        Tone tone = summary_tone(findings.items[i]->severity);
        frame_sign(pen, tone);
        pen_phrases(pen, tone == TONE_INFO ? INK_TEXT : frame_tone_ink(tone), findings.items[i]->summary);
        pen_newline(pen);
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

// Draws the whole pod over time and, with room, the cores of the selected host beside that.
static void draw_graphs(const ViewContext *context, Pen *pen, int height) {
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

// The graphs get their usual rows if the list keeps its least. They grow beyond that only once every host is listed.
static int graph_rows(int rows, int host_count) {
    int whole_list = host_count + 2;
    int spare = rows - MIN(whole_list, LIST_LEAST_ROWS);
    if (spare < GRAPHS_LEAST_ROWS)
        return 0;
    return MAX(MIN(spare, GRAPHS_USUAL_ROWS), MIN(rows - whole_list, 2 * GRAPHS_USUAL_ROWS));
}

// Only a pod that runs one job has graphs of the whole.
static void draw_lower(const ViewContext *context, Pen *pen, bool has_one_job) {
    if (pen->area.width < SIDE_BY_SIDE_WIDTH) {
        draw_list(context, pen);
        return;
    }
    Halves halves = frame_halve(pen, side_width(MIN(pen->area.width, SIDE_GROWS_UP_TO)));
    int graphs = graph_rows(pen_rows(pen), context->model->now.host_count);
    if (has_one_job && graphs)
        draw_graphs(context, &halves.left, graphs);
    draw_list(context, &halves.left);
    side_draw(context, &halves.right, pen_rows(pen));
    frame_join(pen, &halves);
}

// The job that spans the pod, or NULL.
static const JobRecord *pod_job(const ViewContext *context) {
    const JobTrack *job = context->job_or_last;
    return job && jobs_spans_pod(&job->record) ? &job->record : NULL;
}

// The rows that the pod's job gets: a rule and two, or a bare one, or none.
static int job_rows(const JobRecord *job, int rows) {
    if (!job || !progress_has_figures(job) || rows <= 3)
        return 0;
    return rows >= FULL_PROGRESS_FROM ? 3 : 1;
}

static void draw(const ViewContext *context, Pen *pen) {
    const JobRecord *job = pod_job(context);
    int progress = job_rows(job, pen_rows(pen));
    draw_more_findings(context, pen);
    // With its rule, the map takes at most half of the rest, or on a low screen all of it.
    int rest = pen_rows(pen) - progress;
    draw_map(context, pen, rest >= 8 ? rest / 2 - 1 : MAX(rest - 1, 1));
    if (progress > 1)
        progress_draw_job(context, pen, job, progress - 1, true);
    else if (progress)
        progress_draw(context, pen, job, 1, true);
    if (pen_rows(pen) >= 3)
        draw_lower(context, pen, job != NULL);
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
