// The view of a whole pod: its job's progress, its cores, its workers, and below them the graphs and the side column.
#include "frame.h"
#include "host_order.h"
#include "jobs.h"
#include "panels.h"

#include <stdlib.h>

// A pod with more cores than this has a heat map in place of their gauges.
#define MOST_GAUGES 32
#define SIDE_BY_SIDE_WIDTH 72
// The side column grows no further beside the list of a fleet on a screen that is wider than this.
#define SIDE_GROWS_UP_TO 150
// The graphs need these rows to be worth showing, and would like those that show four lanes.
#define LOWER_LEAST_ROWS 5
#define LOWER_ROWS 10
// The list has its rule, its titles and four workers in these rows.
#define LIST_LEAST_ROWS 6
// The side column keeps these rows under the selected worker's cores.
#define SIDE_LEAST_ROWS 12
// From this height on, the pod's job gets a rule and all its rows.
#define FULL_PROGRESS_FROM 16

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

// The job that spans the pod, or NULL.
static const JobRecord *pod_job(const ViewContext *context) {
    const JobTrack *job = context->job_or_last;
    return job && jobs_spans_pod(&job->record) ? &job->record : NULL;
}

// The rows that the pod's job gets: a rule and all its figures, or one bare row of them, or none.
static int job_rows(const Model *model, const JobRecord *job, int rows) {
    if (!job || !progress_rows(model, job) || rows <= 3)
        return 0;
    if (rows < FULL_PROGRESS_FROM)
        return progress_has_figures(job) ? 1 : 0;
    return 1 + progress_rows(model, job);
}

// The rows in which every core has a gauge, or 0 for the map. It takes the first layout that fits, from the most
// generous down.
static int gauge_rows(const ViewContext *context, const Pen *pen) {
    const Model *model = context->model;
    int cores = summary_now(model).devices;
    if (!cores || cores > MOST_GAUGES || context->screen->heat_metric)
        return 0;
    int list = hostlist_rows(model, pen->area.width);
    const struct {
        int rows_left;
        bool compact;
    } layouts[] = {{list + 2 * LOWER_ROWS, false},
                   {list + LOWER_LEAST_ROWS, false},
                   {list + LOWER_LEAST_ROWS, true},
                   {list, false},
                   {list, true},
                   {MIN(list, LIST_LEAST_ROWS - 2), true}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        int rows = pod_cores_rows(model, pen->area.width, pen_rows(pen) - layouts[i].rows_left, layouts[i].compact);
        if (rows)
            return rows;
    }
    return 0;
}

// The list is whole if that leaves the graphs enough. Else it takes two fifths, as its odd workers come first anyway.
static int list_rows(const Model *model, const Pen *pen) {
    int rows = pen_rows(pen);
    int whole = hostlist_rows(model, pen->area.width);
    bool is_short = whole <= 2 * LIST_LEAST_ROWS;
    if (whole + LOWER_ROWS <= rows || (is_short && whole <= rows))
        return whole;
    if (rows <= LIST_LEAST_ROWS + LOWER_LEAST_ROWS)
        return MIN(whole, rows);
    return MIN(whole, MAX(rows * 2 / 5, LIST_LEAST_ROWS));
}

// Under a map, a tall column starts with the gauges of the selected worker.
static void draw_side(const ViewContext *context, Pen *pen, bool under_map) {
    int core_rows = 1 + context->host->device_count;
    bool has_figures = host_has(context->host, FIGURE_DUTY);
    if (under_map && has_figures && pen_rows(pen) >= core_rows + SIDE_LEAST_ROWS)
        devices_draw(context, pen, core_rows);
    side_draw(context, pen, pen_rows(pen));
}

static void draw_lower(const ViewContext *context, Pen *pen, bool under_map) {
    if (pen_rows(pen) < LOWER_LEAST_ROWS - 1 || pen->area.width < SIDE_BY_SIDE_WIDTH) {
        side_draw(context, pen, pen_rows(pen));
        return;
    }
    Halves halves = frame_halve(pen, side_width(pen->area.width));
    lanes_draw(context, &halves.left, pen_rows(pen));
    draw_side(context, &halves.right, under_map);
    frame_join(pen, &halves);
}

// Hosts that share no job have no graphs of the whole, so their list stands beside the side column, unless it needs
// the width.
static void draw_fleet(const ViewContext *context, Pen *pen, bool under_map) {
    int whole = hostlist_rows(context->model, pen->area.width);
    if (pen->area.width < SIDE_BY_SIDE_WIDTH || hostlist_has_jobs(context->model)) {
        hostlist_draw(context, pen, MIN(whole, pen_rows(pen)));
        draw_side(context, pen, under_map);
        return;
    }
    Halves halves = frame_halve(pen, side_width(MIN(pen->area.width, SIDE_GROWS_UP_TO)));
    hostlist_draw(context, &halves.left, pen_rows(pen));
    draw_side(context, &halves.right, under_map);
    frame_join(pen, &halves);
}

static void draw(const ViewContext *context, Pen *pen) {
    const JobRecord *job = pod_job(context);
    int progress = job_rows(context->model, job, pen_rows(pen));
    draw_more_findings(context, pen);
    if (progress > 1)
        progress_draw_job(context, pen, job, progress - 1, pen_rows(pen) < 2 * LOWER_ROWS);
    else if (progress)
        progress_draw(context, pen, job, 1, true);
    int gauges = gauge_rows(context, pen);
    // With its rule, the map takes at most half of the rest, or on a low screen all of it.
    int rest = pen_rows(pen);
    if (gauges)
        pod_cores_draw(context, pen, gauges);
    else
        map_draw(context, pen, rest >= 8 ? rest / 2 - 1 : MAX(rest - 1, 1));
    if (pen_rows(pen) < 3)
        return;
    if (context->model->now.scope != SCOPE_POD) {
        draw_fleet(context, pen, !gauges);
        return;
    }
    hostlist_draw(context, pen, list_rows(context->model, pen));
    draw_lower(context, pen, !gauges);
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    switch (request.kind) {
    case REQUEST_MOVE: host_order_move(screen, context->model, request.amount); break;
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
