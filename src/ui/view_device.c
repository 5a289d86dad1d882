// The view of one device: tall graphs on one time axis, and every figure with its source and, once old, its age.
#include "frame.h"
#include "marks.h"
#include "panels.h"
#include "table.h"
#include "times.h"

#define FIGURE_TITLE_WIDTH 14
#define FIGURE_WIDTH 12
#define PROGRAM_FIGURES (FIGURE_COUNT - MAIN_FIGURE_COUNT)
#define GRAPH_COUNT 4
#define GRAPH_MOST_ROWS 8
#define RIGHT_LEAST_WIDTH 48
#define PROGRAMS_ABREAST_LEAST_WIDTH 76
#define FULL_ORIGIN_WIDTH 18

// Names a figure's source and, once it is old, its age: "agent, 40s old", or in brief "agent 40s".
static ShortText origin_of(const ViewContext *context, const Device *device, Figure figure, bool brief) {
    const FigureOrigin *origin = &context->host->origins[figure];
    if (!device->figures[figure].quality || !origin->kind)
        return (ShortText){""};
    ShortText age = brief ? times_notable_age(context->model, origin->read_ms, " ", "")
                          : times_notable_age(context->model, origin->read_ms, ", ", " old");
    return text_short("%s%s", SOURCE_KINDS[origin->kind], age.text);
}

// The job that holds the selected device, or NULL.
static const JobTrack *holder_of(const ViewContext *context) {
    return model_job_of(context->model, &context->track->devices[context->screen->device]);
}

static void draw_identity(const ViewContext *context, Pen *pen, const Device *device) {
    int index = context->screen->device;
    const DeviceTrack *track = &context->track->devices[index];
    frame_heading(pen, "core %d of %d: %s%s", index, context->host->device_count, STATE_NAMES[track->state],
                  track->suspect ? ", busy gauge suspect" : "");
    pen_flow(pen, "chip", INK_TEXT, text_short("%d", device->chip).text);
    pen_flow(pen, "PCI", INK_TEXT, *device->pci ? device->pci : "--");
    pen_flow(pen, "node", INK_TEXT, *device->node ? device->node : "--");
    pen_flow(pen, "NUMA", INK_TEXT, chart_format_value(device->numa_node, UNIT_COUNT).text);
    pen_flow(pen, "id", INK_TEXT, chart_format_value(device->runtime_id, UNIT_COUNT).text);
    pen_flow(pen, "pid", INK_TEXT, device->pid ? text_short("%d", device->pid).text : "--");
    pen_newline(pen);
}

static const char *why_missing(const Host *host, const Device *device, Figure figure) {
    if (figure == FIGURE_DUTY)
        return summary_duty_gap(host, host->jobs_listed ? device->job : 0);
    return figure == FIGURE_MXU ? summary_mxu_gap(host) : "no source gives it";
}

// Titles a graph with its latest value, and with where that came from or why there is none.
static void draw_graph_title(const ViewContext *context, Pen *rule, const Device *device, Figure figure,
                             Gradient gradient) {
    ShortText value = chart_format_value(device->figures[figure], FIGURES[figure].unit);
    if (figure == FIGURE_HBM_USED && device->figures[FIGURE_HBM_TOTAL].quality)
        TEXT_APPEND(value.text, " / %s", chart_format_value(device->figures[FIGURE_HBM_TOTAL], UNIT_BYTES).text);
    frame_title(rule, grid_gradient(gradient, GRADIENT_TITLE_PCT), "%s %s", FIGURES[figure].title, value.text);
    if (device->figures[figure].quality)
        frame_title(rule, INK_LABEL, "%s", origin_of(context, device, figure, false).text);
    else
        frame_title(rule, INK_LABEL, "%s", why_missing(context->host, device, figure));
}

static void draw_graphs(const ViewContext *context, Pen *pen, const Device *device, int height) {
    static const struct {
        Figure figure;
        Gradient gradient;
    } graphs[GRAPH_COUNT] = {{FIGURE_DUTY, GRADIENT_BUSY},
                             {FIGURE_MXU, GRADIENT_MXU},
                             {FIGURE_HBM_USED, GRADIENT_HBM},
                             {FIGURE_BANDWIDTH, GRADIENT_BANDWIDTH}};
    Axis axis = chart_axis(context->model, context->screen->span, pen->area.width - CHART_SCALE_WIDTH);
    for (int i = 0; i < COUNT_OF(graphs); i++) {
        Pen rule = frame_rule(pen);
        draw_graph_title(context, &rule, device, graphs[i].figure, graphs[i].gradient);
        if (i == 0)
            frame_title_right(&rule, INK_LABEL, chart_axis_title(&axis).text);
        Lane lane = graphs_device_lane(&context->track->graphs, context->screen->device, graphs[i].figure);
        chart_scaled(pen, lane, &axis, graphs[i].gradient, height);
    }
    pen_to(pen, CHART_SCALE_WIDTH - 1);
    marks_draw_axis(context, pen, &axis, holder_of(context));
}

// Lists the figures about the programs that the device runs, which have no graphs.
static void draw_programs(const ViewContext *context, Pen *pen, const Device *device, int columns) {
    int width = pen->area.width / columns;
    int rows = PROGRAM_FIGURES / columns;
    // The first figure's source stands in the title, and another's only where it differs.
    ShortText usual = {""};
    for (Figure figure = MAIN_FIGURE_COUNT; figure < FIGURE_COUNT && !*usual.text; figure++)
        usual = origin_of(context, device, figure, false);
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "programs");
    frame_title(&rule, INK_LABEL, "%s", usual.text);
    for (int i = 0; i < PROGRAM_FIGURES; i++) {
        Figure figure = (Figure)(MAIN_FIGURE_COUNT + i);
        Pen row = *pen;
        row.y += i % rows;
        row = pen_part(&row, i / rows * width, width, 1);
        pen_left(&row, INK_LABEL, FIGURE_TITLE_WIDTH, FIGURES[figure].title);
        ShortText value = chart_format_value(device->figures[figure], FIGURES[figure].unit);
        pen_right(&row, chart_ink(device->figures[figure]), MAX(FIGURE_WIDTH, pen_width(&row, value.text)), value.text);
        row.x++;
        if (!text_equal(origin_of(context, device, figure, false).text, usual.text))
            pen_text(&row, INK_LABEL, origin_of(context, device, figure, pen_room(&row) < FULL_ORIGIN_WIDTH).text);
    }
    pen->y += rows;
}

static void draw_session(const ViewContext *context, Pen *pen) {
    const DeviceTotals *totals = &context->track->devices[context->screen->device].totals;
    frame_heading(pen, "this core, %s", times_of_totals(context->scene));
    pen_flow(pen, "busy", INK_TEXT, units_percent(mean_of(totals->duty)).text);
    pen_flow(pen, "MXU", INK_TEXT, units_percent(mean_of(totals->mxu)).text);
    pen_flow(pen, "HBM peak", INK_TEXT, totals->hbm_peak_bytes > 0 ? units_bytes(totals->hbm_peak_bytes).text : "--");
    pen_newline(pen);
}

// The height of each graph when all of them, with their rules and one time axis, share `rows`.
static int graph_height(int rows) {
    return CLAMP((rows - 1) / GRAPH_COUNT - 1, 2, GRAPH_MOST_ROWS);
}

// Spends the rows that two columns have left on the other cores, the job's progress and its events.
static void fill_spare_rows(const ViewContext *context, Halves *halves) {
    int count = context->host->device_count;
    int core_rows = MIN(pen_rows(&halves->right), 1 + count);
    if (count > 1 && core_rows > 2)
        devices_draw(context, &halves->right, core_rows);
    const JobTrack *job = holder_of(context);
    int job_rows = job ? progress_rows(context->model, &job->record) : 0;
    if (job_rows && pen_rows(&halves->left) > job_rows)
        progress_draw_job(context, &halves->left, &job->record, job_rows, true);
    if (marks_count(context->model, job) && pen_rows(&halves->right) > 1)
        marks_draw_list(context, &halves->right, job, pen_rows(&halves->right) - 1);
}

static void draw_wide(const ViewContext *context, Pen *pen, const Device *device) {
    Halves halves = frame_halve(pen, MAX(side_width(pen->area.width), RIGHT_LEAST_WIDTH));
    draw_graphs(context, &halves.left, device, graph_height(pen->area.height));
    draw_identity(context, &halves.right, device);
    draw_session(context, &halves.right);
    draw_programs(context, &halves.right, device, 1);
    // Scrolling frees rows too, and filling those would make the page endless.
    if (!context->screen->scroll)
        fill_spare_rows(context, &halves);
    frame_join(pen, &halves);
}

static void draw_empty(const Model *model, Pen *pen) {
    const char *why = "No cores are known yet.";
    frame_heading(pen, "device");
    if (model->now.timing == TIMING_WATCHED)
        table_empty(pen, why, "To see what this machine lacks, run:", "tputop doctor");
    else
        table_empty(pen, why, "A job's output has no figures of the TPU. To have both, record while it runs:",
                    "tputop record run.jsonl.zst -- python3 train.py");
}

static void draw(const ViewContext *context, Pen *pen) {
    if (!context->host->device_count) {
        draw_empty(context->model, pen);
        return;
    }
    const Device *device = &context->host->devices[context->screen->device];
    if (pen->area.width >= TWO_COLUMNS_WIDTH) {
        draw_wide(context, pen, device);
        return;
    }
    int columns = pen->area.width >= PROGRAMS_ABREAST_LEAST_WIDTH ? 2 : 1;
    draw_identity(context, pen, device);
    draw_graphs(context, pen, device, graph_height(pen->area.height - 3 - PROGRAM_FIGURES / columns));
    draw_programs(context, pen, device, columns);
}

static bool take(Screen *screen, const ViewContext *context, KeyRequest request) {
    (void)context;
    if (request.kind != REQUEST_NEIGHBOUR)
        return false;
    screen->device += request.amount;
    return true;
}

const View DEVICE_VIEW = {.name = "device",
                          .key = '3',
                          .seldom_wanted = 1,
                          .wants = WANT_DEVICE,
                          .subject = OF_HOST_ALONE,
                          .draw = draw,
                          .take = take};
