// One device: tall graphs on one time axis, and every figure with its source and, once old, its age.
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

static ShortText origin_of(const ViewContext *context, const Device *device, Figure figure, bool brief) {
    const FigureOrigin *origin = &context->host->origins[figure];
    if (!device->figures[figure].quality || !origin->kind)
        return (ShortText){""};
    return text_short("%s%s", SOURCE_KINDS[origin->kind],
                      times_notable_age(context->model, origin->read_ms, brief ? " " : ", ", brief ? "" : " old").text);
}

static void draw_identity(const ViewContext *context, Pen *pen, const Device *device) {
    int index = context->screen->device;
    const DeviceTrack *track = &context->track->devices[index];
    frame_heading(pen, "core %d of %d: %s%s", index, context->host->device_count, STATE_NAMES[track->state],
                  track->suspect ? ", busy gauge suspect" : "");
    const struct {
        const char *label;
        ShortText value;
    } facts[] = {{"chip", text_short("%d", device->chip)},
                 {"PCI", text_short("%s", *device->pci ? device->pci : "--")},
                 {"node", text_short("%s", *device->node ? device->node : "--")},
                 {"NUMA", chart_format_value(device->numa_node, UNIT_COUNT)},
                 {"id", chart_format_value(device->runtime_id, UNIT_COUNT)},
                 {"pid", device->pid ? text_short("%d", device->pid) : text_short("--")}};
    for (int i = 0; i < COUNT_OF(facts); i++)
        pen_flow(pen, facts[i].label, INK_TEXT, facts[i].value.text);
    pen_newline(pen);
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
        Figure figure = graphs[i].figure;
        ShortText value = chart_format_value(device->figures[figure], FIGURES[figure].unit);
        if (figure == FIGURE_HBM_USED && device->figures[FIGURE_HBM_TOTAL].quality)
            TEXT_APPEND(value.text, " / %s", chart_format_value(device->figures[FIGURE_HBM_TOTAL], UNIT_BYTES).text);
        Pen rule = frame_rule(pen);
        frame_title(&rule, grid_gradient(graphs[i].gradient, 70), "%s %s", FIGURES[figure].title, value.text);
        frame_title(&rule, INK_LABEL, "%s",
                    device->figures[figure].quality ? origin_of(context, device, figure, false).text
                    : figure == FIGURE_DUTY
                        ? summary_duty_gap(context->host, context->host->jobs_listed ? device->job : 0)
                    : figure == FIGURE_MXU ? summary_mxu_gap(context->host)
                                           : "no source gives it");
        if (!i)
            frame_title_right(&rule, INK_LABEL, chart_axis_title(&axis).text);
        chart_scaled(pen, graphs_device_lane(&context->track->graphs, context->screen->device, figure), &axis,
                     graphs[i].gradient, height);
    }
    pen_to(pen, CHART_SCALE_WIDTH - 1);
    marks_draw_axis(context, pen, &axis,
                    model_job_of(context->model, &context->track->devices[context->screen->device]));
}

static void draw_programs(const ViewContext *context, Pen *pen, const Device *device, int columns) {
    int width = pen->area.width / columns, rows = PROGRAM_FIGURES / columns;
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
            pen_text(&row, INK_LABEL, origin_of(context, device, figure, pen_room(&row) < 18).text);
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

// `rows` has the graphs' rules and their time axis.
static int graph_height(int rows) {
    return CLAMP((rows - 1) / GRAPH_COUNT - 1, 2, GRAPH_MOST_ROWS);
}

static void draw_wide(const ViewContext *context, Pen *pen, const Device *device) {
    Halves halves = frame_halve(pen, MAX(side_width(pen->area.width), 48));
    draw_graphs(context, &halves.left, device, graph_height(pen->area.height));
    draw_identity(context, &halves.right, device);
    draw_session(context, &halves.right);
    draw_programs(context, &halves.right, device, 1);
    int count = context->host->device_count, rows = MIN(pen_rows(&halves.right), 1 + count);
    if (count > 1 && rows > 2 && !context->screen->scroll)
        devices_draw(context, &halves.right, rows);
    const JobTrack *job = model_job_of(context->model, &context->track->devices[context->screen->device]);
    if (job && progress_rows(&job->record) && pen_rows(&halves.left) >= 3 && !context->screen->scroll)
        progress_draw_job(context, &halves.left, &job->record, progress_rows(&job->record), true);
    if (marks_count(context->model, job) && pen_rows(&halves.right) > 1 && !context->screen->scroll) {
        marks_draw_list(context, &halves.right, job, pen_rows(&halves.right) - 1);
    }
    frame_join(pen, &halves);
}

static void draw(const ViewContext *context, Pen *pen) {
    if (!context->host->device_count) {
        frame_heading(pen, "device");
        table_empty(pen, "No cores are known yet.",
                    context->model->now.timing == TIMING_WATCHED
                        ? "To see what this machine lacks, run:"
                        : "A job's output has no figures of the TPU. To have both, record while it runs:",
                    context->model->now.timing == TIMING_WATCHED ? "tputop doctor"
                                                                 : "tputop record run.jsonl.zst -- python3 train.py");
        return;
    }
    const Device *device = &context->host->devices[context->screen->device];
    if (pen->area.width >= TWO_COLUMNS_WIDTH) {
        draw_wide(context, pen, device);
        return;
    }
    int columns = pen->area.width >= 76 ? 2 : 1;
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

const View DEVICE_VIEW = {
    .name = "device", .key = '3', .seldom_wanted = 1, .wants = WANT_DEVICE, .draw = draw, .take = take};
