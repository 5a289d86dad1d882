// Graphs of several quantities on one time axis. More rows bring more of them.
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"

#include <string.h>

#define WIDE 60
#define SCALE_WIDTH 6

typedef enum { OF_JOB, OF_HOST, OF_FULLEST_CORE } LaneOwner;

typedef struct {
    const char *name, *short_name;
    LaneOwner owner;
    int metric;
    Gradient gradient;
    ScaleKind scale;
    int rank;          // the lowest is the last to be dropped
    FindingId finding; // while this holds, it is kept before the rest
} LaneKind;

// In the order in which they stand.
static const LaneKind KINDS[] = {
    {"busy", "busy", OF_JOB, JOB_DUTY, GRADIENT_BUSY, SCALE_PERCENT, 0, NO_FINDING},
    {"MXU", "MXU", OF_JOB, JOB_MXU, GRADIENT_MXU, SCALE_PERCENT, 5, FINDING_LOW_MXU},
    {"tokens/s", "tok/s", OF_JOB, JOB_OUTPUT_RATE, GRADIENT_PACE, SCALE_FROM_ZERO, 2, NO_FINDING},
    {"queue", "queue", OF_JOB, JOB_WAITING, GRADIENT_LOSS, SCALE_FROM_ZERO, 3, FINDING_QUEUEING},
    {"KV cache", "KV", OF_JOB, JOB_KV_CACHE, GRADIENT_HBM, SCALE_PERCENT, 4, NO_FINDING},
    {"step time", "step", OF_JOB, JOB_STEP_TIME, GRADIENT_PACE, SCALE_FROM_ZERO, 3, FINDING_SLOWDOWN},
    {"loss", "loss", OF_JOB, JOB_LOSS, GRADIENT_LOSS, SCALE_RANGE, 2, NO_FINDING},
    {"HBM", "HBM", OF_FULLEST_CORE, FIGURE_HBM_USED, GRADIENT_HBM, SCALE_PERCENT, 7, FINDING_HBM_PRESSURE},
    {"bandwidth", "BW", OF_FULLEST_CORE, FIGURE_BANDWIDTH, GRADIENT_BANDWIDTH, SCALE_PERCENT, 9, FINDING_MEMORY_BOUND},
    {"input wait", "input", OF_HOST, SIGNAL_INPUT_WAIT, GRADIENT_HOST, SCALE_PERCENT, 8, FINDING_INPUT_BOUND},
    {"host CPU", "CPU", OF_HOST, SIGNAL_CPU, GRADIENT_HOST, SCALE_PERCENT, 6, NO_FINDING},
    {"host RAM", "RAM", OF_HOST, SIGNAL_MEMORY_USED, GRADIENT_HOST, SCALE_FROM_ZERO, 10, FINDING_HOST_MEMORY},
};
#define KIND_COUNT COUNT_OF(KINDS)
#define LAST_RANK 10

typedef struct {
    Plot plots[KIND_COUNT]; // one of no height is left out
    Axis axis;
    int name_width, core;
    bool spaced; // a clear row keeps them apart
} LaneLayout;

static bool is_pod(const ViewContext *context) {
    return context->screen->view == VIEW_POD;
}

// In whole points, or noise would make the lanes hop from core to core. -1 for none.
static int fullest_core(const ViewContext *context) {
    int fullest = -1;
    double most = -1;
    for (int i = 0; i < context->host->device_count; i++) {
        double percent = fmax(floor(value_last_or_nan(device_hbm_pct(&context->host->devices[i]))), 0);
        if (percent > most + 1 &&
            (!context->job_among_others ||
             model_job_of(context->model, &context->track->devices[i]) == context->job_among_others)) {
            fullest = i;
            most = percent;
        }
    }
    return fullest;
}

static bool find_lane(const ViewContext *context, const LaneKind *kind, int core, Lane *lane) {
    const Graphs *host = &context->track->graphs;
    bool pod = is_pod(context);
    if (kind == KINDS && !context->job_among_others && !pod)
        *lane = graphs_host_lane(host, SIGNAL_MEAN_DUTY);
    else if (kind->owner == OF_JOB && context->job_or_last)
        *lane = graphs_job_lane(&context->job_or_last->graphs, (JobFigure)kind->metric);
    else if (kind->owner == OF_FULLEST_CORE && core >= 0 && !pod)
        *lane = graphs_device_lane(host, core, (Figure)kind->metric);
    else if (kind->owner == OF_HOST && !pod)
        *lane = graphs_host_lane(host, (Signal)kind->metric);
    else
        return false;
    bool neighbours_loader = kind->owner == OF_HOST && kind->metric == SIGNAL_INPUT_WAIT && context->job_among_others &&
                             !host_loader_is_of(context->host, context->job_among_others->record.job.id);
    return !neighbours_loader;
}

static bool is_filling_up(const ViewContext *context, const LaneKind *kind, int core) {
    if (kind->owner == OF_JOB && kind->metric == JOB_KV_CACHE)
        return context->job && value_or_nan(context->job->record.job.figures[JOB_KV_CACHE]) >= CACHE_NEARLY_FULL_PCT;
    if (kind->finding == FINDING_HBM_PRESSURE)
        return hostlist_finding_on(context->model, context->screen->host, core) == FINDING_HBM_PRESSURE;
    return kind->finding == FINDING_HOST_MEMORY && context->model->now.host_count == 1 &&
           summary_finding(context->model, FINDING_HOST_MEMORY);
}

static LaneLayout lay_out(const ViewContext *context, int width, int rows) {
    LaneLayout lanes = {.name_width = width >= WIDE ? 10 : 5, .core = fullest_core(context)};
    int height = rows < 2 ? 1 : rows < 12 ? 2 : rows < 32 ? 3 : 4, count = 0, order[KIND_COUNT], ranks[KIND_COUNT];
    double memory_mib = value_last_or_nan(context->host->signals[SIGNAL_MEMORY_TOTAL]);
    lanes.axis = chart_axis(context->model, context->screen->span, width - lanes.name_width - SCALE_WIDTH - 1);
    for (int i = 0; i < KIND_COUNT; i++)
        ranks[i] =
            KINDS[i].finding != NO_FINDING && summary_finding(context->model, KINDS[i].finding) ? 1 : KINDS[i].rank;
    for (int rank = 0; rank <= LAST_RANK; rank++)
        for (int i = 0; i < KIND_COUNT && (count + 1) * height <= rows; i++) {
            Plot plot = {.gradient = KINDS[i].gradient, .height = height};
            if (ranks[i] != rank || !find_lane(context, &KINDS[i], lanes.core, &plot.lane))
                continue;
            plot.scale = chart_fit(plot.lane, &lanes.axis, KINDS[i].scale);
            if (!isnan(plot.scale.high)) {
                if (KINDS[i].owner == OF_HOST && KINDS[i].metric == SIGNAL_MEMORY_USED && memory_mib > 0)
                    plot.scale.high = memory_mib;
                plot.warn = is_filling_up(context, &KINDS[i], lanes.core);
                lanes.plots[i] = plot;
                order[count++] = i;
            }
        }
    for (int i = 0; count && i < rows - count * height; i++)
        lanes.plots[order[i % count]].height++;
    lanes.spaced = rows >= 4 * count;
    return lanes;
}

// In five columns at most.
static ShortText scale_label(const LaneKind *kind, double number) {
    if (!isfinite(number))
        return (ShortText){""};
    if (number == 0 || kind->scale == SCALE_PERCENT)
        return text_short(number == 0 ? "0" : "%.0f%%", number);
    if (kind->owner == OF_HOST)
        return text_short(number < 1024 ? "%.0fM" : "%.0fG", number < 1024 ? number : number / 1024);
    if (kind->metric == JOB_STEP_TIME)
        return number < 0.1   ? text_short("%.2gms", number * 1000)
               : number < 600 ? text_short("%.3gs", number)
                              : units_age(number);
    if (number >= 1e3 && number < 1e4)
        return text_short("%.0f", number);
    if (number >= 1e4 && number < 1e9)
        return text_short(number < 999500 ? "%.0fk" : "%.0fM", number / (number < 999500 ? 1e3 : 1e6));
    ShortText text = {""};
    for (int digits = 4; digits && (!*text.text || strlen(text.text) >= SCALE_WIDTH); digits--)
        text = text_short("%.*g", digits, number);
    return text;
}

static void draw_lane(Pen *pen, const LaneLayout *lanes, int index, int top_y) {
    const LaneKind *kind = &KINDS[index];
    Plot plot = lanes->plots[index];
    Pen gutter = *pen;
    pen->y += plot.height;
    plot.height -= lanes->spaced && gutter.y > top_y;
    gutter.y = pen->y - plot.height;
    Pen corner = gutter;
    // Without a clear row, a zero would be taken for the top of the next.
    bool has_floor = plot.scale.low < plot.scale.high && (kind->scale == SCALE_RANGE || lanes->spaced);
    for (int row = 0; row < plot.height; row++, pen_newline(&gutter)) {
        bool top = !row, bottom = row == plot.height - 1;
        if (top)
            pen_text(&gutter, plot.warn ? INK_WARNING : grid_gradient(kind->gradient, 70),
                     lanes->name_width > 5 ? kind->name : kind->short_name);
        else if (row == 1 && kind->owner == OF_FULLEST_CORE)
            pen_format(&gutter, INK_LABEL, "core %d", lanes->core);
        pen_to(&gutter, lanes->name_width);
        if (top || (bottom && has_floor))
            pen_right(&gutter, INK_LABEL, SCALE_WIDTH, scale_label(kind, top ? plot.scale.high : plot.scale.low).text);
        pen_to(&gutter, lanes->name_width + SCALE_WIDTH);
        pen_glyph(&gutter, INK_DIVIDER, top || (bottom && has_floor) ? U'┤' : U'│', '|');
    }
    pen_to(&corner, lanes->name_width + SCALE_WIDTH + 1);
    chart_plot(&corner, &plot, &lanes->axis);
}

void lanes_draw(const ViewContext *context, Pen *pen, int height) {
    LaneLayout lanes = lay_out(context, pen->area.width, height - 2);
    const JobTrack *job_among_others = is_pod(context) ? NULL : context->job_among_others;
    int top = pen->y;
    frame_heading(pen, "%s%s%s", job_among_others ? jobs_label(&job_among_others->record).text : "",
                  job_among_others ? ", " : "", chart_axis_title(&lanes.axis).text);
    for (int i = 0; i < KIND_COUNT; i++)
        if (lanes.plots[i].height)
            draw_lane(pen, &lanes, i, top + 1);
    if (pen->y == top + 1) {
        Pen note = pen_part(pen, 0, pen->area.width, height - 2);
        pen_paragraph(&note, INK_LABEL,
                      "Nothing to graph: no busy time, step time or loss has been read in this span.");
    }
    pen->y = top + height - 1;
    pen_to(pen, lanes.name_width + SCALE_WIDTH);
    marks_draw_axis(context, pen, &lanes.axis, job_among_others);
}
