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
    map_draw(context, pen, rest >= 8 ? rest / 2 - 1 : MAX(rest - 1, 1));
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
