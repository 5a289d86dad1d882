// The jobs view: the host's runs and jobs, and under them the selected job with its processes, the host and the
// sources.
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"

#include <stdlib.h>

// The list leaves these rows for its own headings and the top of the selected job.
#define ROWS_BESIDE_LIST 9
#define LANES_LEAST_ROWS 8
// On a lower screen the runs would push out the jobs.
#define RUNS_LEAST_HEIGHT 14
#define EVENT_ROWS 12

static const char *why_none(OwnerScan scan) {
    switch (scan) {
    case SCAN_COMPLETE: return "No process holds a TPU device.";
    case SCAN_CONTAINER: return "None is seen, but a container hides the host's processes.";
    case SCAN_PARTIAL: return "None is seen, but other users' processes cannot be read. Root can see them.";
    case SCAN_PENDING: return "Looking for jobs.";
    default: return "No source shows one, and processes can be seen only on the TPU host itself.";
    }
}

static bool selected_runs(const JobList *list) {
    return list->selected < list->running;
}

// `dropped` has the figures that the job's row in the list had no room for.
static void draw_selected(const ViewContext *context, Pen *pen, const JobList *list, Strip *dropped) {
    const JobRecord *record = list->items[list->selected];
    frame_heading(pen, "%s%s", jobs_label(record).text, selected_runs(list) ? "" : ", ended");
    strip_flow(pen, dropped);
    if (dropped->count)
        pen_newline(pen);
    if (selected_runs(list))
        facts_draw_job(context, pen, context->job);
    else
        facts_draw_ended(context, pen, record);
}

// Draws the graphs of a job that runs in the rows that are left, but not in those that scrolling has freed.
static void draw_graphs(const ViewContext *context, Pen *pen, const JobList *list) {
    if (selected_runs(list) && pen_rows(pen) >= LANES_LEAST_ROWS && !context->screen->scroll)
        lanes_draw(context, pen, pen_rows(pen));
}

static void draw_surroundings(const ViewContext *context, Pen *pen, const JobList *list) {
    if (selected_runs(list))
        facts_draw_processes(context, pen, context->job);
    facts_draw_host(context, pen);
    if (marks_count(context->model, NULL))
        marks_draw_list(context, pen, NULL, EVENT_ROWS);
}

static void draw(const ViewContext *context, Pen *pen) {
    JobList list = joblist_of(context);
    int height = pen->area.height;
    int top = pen->y;
    if (list.count && height >= RUNS_LEAST_HEIGHT)
        runlist_draw(context, pen, &list, height / 4);
    height -= pen->y - top;
    if (!list.running) {
        frame_heading(pen, "jobs");
        pen_paragraph(pen, INK_TEXT, why_none(context->host->scan));
    }
    if (!list.count) {
        pen_paragraph(
            pen, INK_LABEL,
            "A job shows here as soon as it opens a TPU device. To watch a job that opens none, pass --log FILE.");
        draw_surroundings(context, pen, &list);
        return;
    }
    int least_list_rows = CLAMP(height - 2, 1, 4);
    Strip dropped = joblist_draw(context, pen, &list, MAX(height - ROWS_BESIDE_LIST, least_list_rows));
    if (pen->area.width >= TWO_COLUMNS_WIDTH) {
        Halves halves = frame_halve(pen, pen->area.width * 2 / 5);
        draw_selected(context, &halves.left, &list, &dropped);
        draw_graphs(context, &halves.left, &list);
        draw_surroundings(context, &halves.right, &list);
        frame_join(pen, &halves);
    } else {
        draw_selected(context, pen, &list, &dropped);
        draw_surroundings(context, pen, &list);
    }
    free(list.items);
}

// Moves the selection, or returns false to let the page scroll. It does so past the last job, and scrolls back before
// the selection moves up again.
static bool move(Screen *screen, const ViewContext *context, int step) {
    JobList list = joblist_of(context);
    int to = list.selected + step;
    bool moves = to >= 0 && to < list.count && !screen->scroll;
    if (moves)
        selection_choose_record(screen, context, list.items[to]);
    free(list.items);
    return moves;
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    switch (request.kind) {
    case REQUEST_MOVE: return move(screen, context, request.amount);
    case REQUEST_PAGE: screen->scroll = MAX(screen->scroll + request.amount * screen_page(screen), 0); return true;
    case REQUEST_OPEN: screen_open(screen, context->model, VIEW_OVERVIEW); return true;
    default: return false;
    }
}

const View JOBS_VIEW = {
    .name = "jobs", .key = '4', .wants = WANT_PROCESSES, .subject = OF_JOB_ON_HOST, .draw = draw, .take = take};
