// Graphs of several quantities on one time axis, each of which is called a lane. More rows bring more lanes.
#include "attempts.h"
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"

#include <stdlib.h>
#include <string.h>

#define FULL_NAMES_LEAST_WIDTH 60
#define NAME_WIDTH 10
#define SHORT_NAME_WIDTH 5
// The rank of a lane while the finding that it explains holds. Only busy time comes before it.
#define FINDING_RANK 1
#define SCALE_WIDTH 6
// A lane is never taller than this, as it would only be a taller slab. A loss has a shape, and so can use more.
#define LANE_MOST_ROWS 3
#define CURVE_MOST_ROWS 12
// Lanes of this many rows, with the clear row above each, can be kept apart.
#define SPACED_LEAST_ROWS 3
// With fewer rows than this, the lanes cannot spare one for the attempts.
#define BAND_LEAST_ROWS 5

typedef enum { OF_JOB, OF_HOST, OF_FULLEST_CORE } LaneOwner;

typedef struct {
    const char *name, *short_name;
    LaneOwner owner;
    int metric; // a JobFigure, a Signal or a Figure, by the owner
    Gradient gradient;
    ScaleKind scale;
    int rank;          // the lowest is the last to be dropped
    FindingId finding; // the finding that this lane explains
} LaneKind;

// The lanes stand in this order, from the top.
static const LaneKind KINDS[] = {
    {"busy", "busy", OF_JOB, JOB_DUTY, GRADIENT_BUSY, SCALE_PERCENT, 0, NO_FINDING},
    {"MXU", "MXU", OF_JOB, JOB_MXU, GRADIENT_MXU, SCALE_PERCENT, 5, FINDING_LOW_MXU},
    {"tokens/s", "tok/s", OF_JOB, JOB_OUTPUT_RATE, GRADIENT_PACE, SCALE_FROM_ZERO, 2, NO_FINDING},
    {"queue", "queue", OF_JOB, JOB_WAITING, GRADIENT_LOSS, SCALE_FROM_ZERO, 3, FINDING_QUEUEING},
    {"KV cache", "KV", OF_JOB, JOB_KV_CACHE, GRADIENT_HBM, SCALE_PERCENT, 4, NO_FINDING},
    {"step time", "step", OF_JOB, JOB_STEP_TIME, GRADIENT_PACE, SCALE_FROM_ZERO, 3, FINDING_SLOWDOWN},
    {"loss", "loss", OF_JOB, JOB_LOSS, GRADIENT_LOSS, SCALE_RANGE, 2, FINDING_LOSS_DIVERGED},
    {"eval loss", "eval", OF_JOB, JOB_EVAL_LOSS, GRADIENT_LOSS, SCALE_RANGE, 4, NO_FINDING},
    {"reward", "rew", OF_JOB, JOB_REWARD, GRADIENT_PACE, SCALE_RANGE, 2, NO_FINDING},
    {"HBM", "HBM", OF_FULLEST_CORE, FIGURE_HBM_USED, GRADIENT_HBM, SCALE_PERCENT, 7, FINDING_HBM_PRESSURE},
    {"bandwidth", "BW", OF_FULLEST_CORE, FIGURE_BANDWIDTH, GRADIENT_BANDWIDTH, SCALE_PERCENT, 9, FINDING_MEMORY_BOUND},
    {"input wait", "input", OF_HOST, SIGNAL_INPUT_WAIT, GRADIENT_HOST, SCALE_PERCENT, 8, FINDING_INPUT_BOUND},
    {"input read", "read", OF_HOST, SIGNAL_INPUT_READ, GRADIENT_HOST, SCALE_FROM_ZERO, 11, NO_FINDING},
    {"prefetched", "ahead", OF_HOST, SIGNAL_PREFETCH, GRADIENT_HOST, SCALE_FROM_ZERO, 12, NO_FINDING},
    {"host CPU", "CPU", OF_HOST, SIGNAL_CPU, GRADIENT_HOST, SCALE_PERCENT, 6, NO_FINDING},
    {"host RAM", "RAM", OF_HOST, SIGNAL_MEMORY_USED, GRADIENT_HOST, SCALE_FROM_ZERO, 10, FINDING_HOST_MEMORY},
};
#define KIND_COUNT COUNT_OF(KINDS)
#define LAST_RANK 12

typedef struct {
    Plot plots[KIND_COUNT]; // one of no height is left out
    Axis axis;
    int name_width;
    int core;                    // the one with the fullest HBM, or -1
    const Run *run;              // of the job, if it has had several attempts
    double *earlier[KIND_COUNT]; // what those logged
    bool *redone;
    bool has_band; // the attempts have a row above the axis
    bool spaced;   // a clear row keeps the lanes apart
} LaneLayout;

static bool is_pod(const ViewContext *context) {
    return context->screen->view == VIEW_POD;
}

static bool is_job_lane(const LaneKind *kind, JobFigure figure) {
    return kind->owner == OF_JOB && kind->metric == (int)figure;
}

static bool is_host_lane(const LaneKind *kind, Signal signal) {
    return kind->owner == OF_HOST && kind->metric == (int)signal;
}

// The core with the fullest HBM, among several jobs the selected job's, or -1. A later core must be fuller by more than
// a whole point, or noise would make the lanes hop from core to core.
static int fullest_core(const ViewContext *context) {
    const JobTrack *job = context->job_among_others;
    int fullest = -1;
    double most = -1;
    for (int i = 0; i < context->host->device_count; i++) {
        if (job && model_job_of(context->model, &context->track->devices[i]) != job)
            continue;
        double percent = fmax(floor(value_last_or_nan(device_hbm_pct(&context->host->devices[i]))), 0);
        if (percent > most + 1) {
            fullest = i;
            most = percent;
        }
    }
    return fullest;
}

static bool is_neighbours_input(const ViewContext *context, const LaneKind *kind) {
    const JobTrack *job = context->job_among_others;
    bool is_of_loader = is_host_lane(kind, SIGNAL_INPUT_WAIT) || is_host_lane(kind, SIGNAL_INPUT_READ) ||
                        is_host_lane(kind, SIGNAL_PREFETCH);
    return job && is_of_loader && !host_loader_is_of(context->host, job->record.job.id);
}

// Finds the readings for a lane. Returns false where the lane has no owner in this view.
static bool find_lane(const ViewContext *context, const LaneKind *kind, int core, Lane *lane) {
    const Graphs *host = &context->track->graphs;
    bool pod = is_pod(context);
    // Where no other job blends in, the host's busy time is shown, since it also covers the time between jobs.
    if (is_job_lane(kind, JOB_DUTY) && !context->job_among_others && !pod)
        *lane = graphs_host_lane(host, SIGNAL_MEAN_DUTY);
    else if (kind->owner == OF_JOB && context->job_or_last)
        *lane = graphs_job_lane(&context->job_or_last->graphs, (JobFigure)kind->metric);
    else if (kind->owner == OF_FULLEST_CORE && core >= 0)
        *lane = graphs_device_lane(host, core, (Figure)kind->metric);
    else if (kind->owner == OF_HOST && !is_neighbours_input(context, kind))
        *lane = graphs_host_lane(host, (Signal)kind->metric);
    else
        return false;
    return true;
}

// Whether a lane shows a memory that is running out.
static bool is_filling_up(const ViewContext *context, const LaneKind *kind, int core) {
    if (is_job_lane(kind, JOB_KV_CACHE))
        return context->job && value_or_nan(context->job->record.job.figures[JOB_KV_CACHE]) >= CACHE_NEARLY_FULL_PCT;
    if (kind->finding == FINDING_HBM_PRESSURE)
        return workers_finding_on(context->model, context->screen->host, core) == FINDING_HBM_PRESSURE;
    return kind->finding == FINDING_HOST_MEMORY &&
           workers_is_named_by(context->model, context->host_index, FINDING_HOST_MEMORY);
}

static int lane_height(int rows) {
    if (rows < 4)
        return 1;
    return rows < 16 ? 2 : SPACED_LEAST_ROWS;
}

static int rank_now(const Model *model, const LaneKind *kind) {
    bool explains_finding = kind->finding != NO_FINDING && summary_finding(model, kind->finding);
    return explains_finding ? FINDING_RANK : kind->rank;
}

// The mean over all cores in each column.
static double *means_by_column(const Model *model, const Axis *axis, Curve curve) {
    double *numbers = mem_alloc((size_t)axis->columns * sizeof *numbers);
    for (int x = 0; x < axis->columns; x++) {
        int64_t from_ms = chart_axis_start(axis) + x * axis->column_ms;
        numbers[x] = mean_of(timeline_span(&model->timeline, from_ms, from_ms + axis->column_ms).means[curve]);
    }
    return numbers;
}

// What is known of a figure before the present job began, or NULL. The job's own lane has the rest, and its gaps must
// stay gaps. The caller frees the result.
static double *earlier_attempts(const ViewContext *context, const LaneLayout *lanes, JobFigure figure) {
    const Model *model = context->model;
    const Axis *axis = &lanes->axis;
    bool has_all_cores = !context->job_among_others && (is_pod(context) || model->now.host_count == 1);
    double *numbers = NULL;
    bool is_logged = figure >= FIRST_TRACKED_FIGURE;
    if (is_logged && lanes->run)
        numbers = attempts_figure_by_column(model, lanes->run, figure, axis);
    else if (!is_logged && has_all_cores)
        numbers = means_by_column(model, axis, figure == JOB_MXU ? CURVE_MXU : CURVE_DUTY);
    for (int x = 0; numbers && x < axis->columns; x++)
        if (chart_axis_start(axis) + x * axis->column_ms >= context->job_or_last->record.first_ms)
            numbers[x] = NAN;
    return numbers;
}

// The plot of a lane. It has no height if there is nothing to show in this span.
static Plot plot_of(const ViewContext *context, LaneLayout *lanes, const LaneKind *kind, int height) {
    Plot plot = {.gradient = kind->gradient};
    if (!find_lane(context, kind, lanes->core, &plot.lane))
        return plot;
    if ((lanes->run || is_pod(context)) && kind->owner == OF_JOB) {
        double **earlier = &lanes->earlier[kind - KINDS];
        *earlier = earlier_attempts(context, lanes, (JobFigure)kind->metric);
        plot.earlier = *earlier;
        plot.shaded = kind->metric >= FIRST_TRACKED_FIGURE ? lanes->redone : NULL;
    }
    plot.scale = chart_fit(&plot, &lanes->axis, kind->scale);
    if (isnan(plot.scale.high))
        return plot;
    double memory_mib = value_last_or_nan(context->host->signals[SIGNAL_MEMORY_TOTAL]);
    if (is_host_lane(kind, SIGNAL_MEMORY_USED) && memory_mib > 0)
        plot.scale.high = memory_mib;
    plot.warn = is_filling_up(context, kind, lanes->core);
    plot.height = height;
    return plot;
}

static bool is_curve(const LaneKind *kind) {
    return kind->scale == SCALE_RANGE;
}

// Deals out rows one at a time, in order of rank, to the lanes that can use more. Curves get two for each one of the
// others'.
static void deal_out(LaneLayout *lanes, const int *taken, int count, int spare) {
    for (int round = 0; round < CURVE_MOST_ROWS; round++)
        for (int i = 0; i < count; i++) {
            Plot *plot = &lanes->plots[taken[i]];
            bool curve = is_curve(&KINDS[taken[i]]);
            int room = (curve ? CURVE_MOST_ROWS : LANE_MOST_ROWS) - plot->height;
            int more = CLAMP(MIN(room, spare), 0, curve ? 2 : 1);
            plot->height += more;
            spare -= more;
        }
}

// Takes lanes in order of rank while they fit, and then deals out the rows that are left. On a tall screen each lane
// starts with a clear row above it, and the loss with an eighth of all rows more.
static LaneLayout lay_out(const ViewContext *context, int width, int rows) {
    LaneLayout lanes = {.name_width = width >= FULL_NAMES_LEAST_WIDTH ? NAME_WIDTH : SHORT_NAME_WIDTH,
                        .core = fullest_core(context)};
    lanes.axis = chart_axis(context->model, context->screen->span, width - lanes.name_width - SCALE_WIDTH - 1);
    lanes.run = attempts_restarted_run(context->model, context->job_or_last ? &context->job_or_last->record : NULL);
    if (lanes.run)
        lanes.redone = attempts_redone_by_column(lanes.run, &lanes.axis);
    lanes.has_band =
        lanes.run && rows >= BAND_LEAST_ROWS && run_last_attempt(lanes.run)->start_ms > chart_axis_start(&lanes.axis);
    if (lanes.has_band)
        rows--;
    int ranks[KIND_COUNT];
    for (int i = 0; i < KIND_COUNT; i++)
        ranks[i] = rank_now(context->model, &KINDS[i]);

    int height = lane_height(rows);
    lanes.spaced = height >= SPACED_LEAST_ROWS;
    int clear_row = lanes.spaced ? 1 : 0;
    int spare = rows + clear_row;
    int taken[KIND_COUNT];
    int count = 0;
    for (int rank = 0; rank <= LAST_RANK; rank++)
        for (int i = 0; i < KIND_COUNT && height <= spare; i++) {
            if (ranks[i] != rank)
                continue;
            lanes.plots[i] = plot_of(context, &lanes, &KINDS[i], height - clear_row);
            if (!lanes.plots[i].height)
                continue;
            taken[count++] = i;
            spare -= height;
            int more = is_job_lane(&KINDS[i], JOB_LOSS) ? MIN(rows / 8, spare) : 0;
            lanes.plots[i].height += more;
            spare -= more;
        }
    deal_out(&lanes, taken, count, spare);
    return lanes;
}

static ShortText step_time_label(double seconds) {
    if (seconds < 0.1)
        return text_short("%.2gms", seconds * 1000);
    return seconds < 600 ? text_short("%.3gs", seconds) : units_age(seconds);
}

static ShortText amount_label(double number) {
    if (number >= 1e3 && number < 1e4)
        return text_short("%.0f", number);
    // From 999,500 on it would round to "1000k".
    if (number >= 1e4 && number < 999500)
        return text_short("%.0fk", number / 1e3);
    if (number >= 999500 && number < 1e9)
        return text_short("%.0fM", number / 1e6);
    ShortText text = text_short("%.4g", number);
    for (int digits = 3; digits > 0 && strlen(text.text) >= SCALE_WIDTH; digits--)
        text = text_short("%.*g", digits, number);
    return text;
}

// Labels an end of a lane's scale, in five columns at most.
static ShortText scale_label(const LaneKind *kind, double number) {
    if (!isfinite(number))
        return (ShortText){""};
    // A tick is a sum of steps, which can miss zero by a rounding error.
    if (fabs(number) < 1e-15)
        return text_short("0");
    if (kind->scale == SCALE_PERCENT)
        return text_short("%.0f%%", number);
    if (is_host_lane(kind, SIGNAL_MEMORY_USED))
        return number < 1024 ? text_short("%.0fM", number) : text_short("%.0fG", number / 1024);
    if (is_host_lane(kind, SIGNAL_INPUT_READ) && number < 1000)
        return text_short("%.0fM/s", ceil(number));
    if (is_job_lane(kind, JOB_STEP_TIME))
        return step_time_label(number);
    return amount_label(number);
}

// Says whose readings a lane has, where that is not the job's or the open host's own: a core's, a worker's or both.
static ShortText owner_label(const ViewContext *context, const LaneLayout *lanes, const LaneKind *kind) {
    ShortText label = {""};
    if (kind->owner == OF_JOB)
        return label;
    if (is_pod(context))
        label = workers_tag(&context->model->now, context->host_index);
    if (is_pod(context) && !*label.text)
        return text_short("selected");
    if (kind->owner == OF_FULLEST_CORE)
        TEXT_APPEND(label.text, "%score %d", *label.text ? " " : "", lanes->core);
    return label;
}

static void draw_name(const ViewContext *context, Pen pen, const LaneLayout *lanes, const LaneKind *kind,
                      const Plot *plot) {
    Ink ink = plot->warn ? INK_WARNING : grid_gradient(kind->gradient, GRADIENT_TITLE_PCT);
    pen_text(&pen, ink, lanes->name_width == NAME_WIDTH ? kind->name : kind->short_name);
    pen_newline(&pen);
    if (plot->height > 1)
        pen_left(&pen, INK_LABEL, lanes->name_width + SCALE_WIDTH, owner_label(context, lanes, kind).text);
}

// The number that labels a row of a lane, counted from the top, or NaN. Zero needs no label.
static double tick_of(const Plot *plot, int row) {
    const Scale *scale = &plot->scale;
    if (row == 0)
        return scale->high;
    if (scale->kind != SCALE_RANGE || !(scale->low < scale->high))
        return NAN;
    if (row == plot->height - 1)
        return scale->low;
    // Between the ends, as many ticks are passed over as it takes to leave a clear row beside each label.
    int steps = (int)lround((scale->high - scale->low) / scale->step);
    int stride = divide_up(2 * steps, plot->height - 1);
    if (row == 1 || row == plot->height - 2)
        return NAN;
    for (int i = stride; i < steps; i += stride)
        if (chart_row_of(plot, scale->low + i * scale->step) == row)
            return scale->low + i * scale->step;
    return NAN;
}

static void draw_scale(Pen pen, const LaneLayout *lanes, const LaneKind *kind, const Plot *plot) {
    for (int row = 0; row < plot->height; row++) {
        double tick = tick_of(plot, row);
        pen_to(&pen, lanes->name_width);
        pen_right(&pen, INK_LABEL, SCALE_WIDTH, scale_label(kind, tick).text);
        pen_to(&pen, lanes->name_width + SCALE_WIDTH);
        pen_glyph(&pen, INK_DIVIDER, isnan(tick) ? U'│' : U'┤', '|');
        pen_newline(&pen);
    }
}

static void draw_lane(const ViewContext *context, Pen *pen, const LaneLayout *lanes, int index, bool is_first) {
    Plot plot = lanes->plots[index];
    if (lanes->spaced && !is_first)
        pen->y++;
    draw_name(context, *pen, lanes, &KINDS[index], &plot);
    draw_scale(*pen, lanes, &KINDS[index], &plot);
    Pen corner = *pen;
    pen_to(&corner, lanes->name_width + SCALE_WIDTH + 1);
    chart_plot(&corner, &plot, &lanes->axis);
    pen->y += plot.height;
}

static void draw_band(const Model *model, Pen *pen, const LaneLayout *lanes) {
    pen_text(pen, grid_gradient(GRADIENT_PACE, GRADIENT_TITLE_PCT), "attempts");
    pen_to(pen, lanes->name_width + SCALE_WIDTH);
    pen_glyph(pen, INK_DIVIDER, U'│', '|');
    attempts_draw_band(model, *pen, lanes->run, &lanes->axis);
    pen_newline(pen);
}

static void free_layout(LaneLayout *lanes) {
    for (int i = 0; i < KIND_COUNT; i++)
        free(lanes->earlier[i]);
    free(lanes->redone);
}

void lanes_draw(const ViewContext *context, Pen *pen, int height) {
    // The rule and the time axis take a row each.
    int rows = height - 2;
    LaneLayout lanes = lay_out(context, pen->area.width, rows);
    const JobTrack *job = is_pod(context) ? NULL : context->job_among_others;
    if (job)
        frame_heading(pen, "%s, %s", jobs_label(&job->record).text, chart_axis_title(&lanes.axis).text);
    else
        frame_heading(pen, "%s", chart_axis_title(&lanes.axis).text);
    int top = pen->y;
    for (int i = 0; i < KIND_COUNT; i++)
        if (lanes.plots[i].height)
            draw_lane(context, pen, &lanes, i, pen->y == top);
    if (lanes.has_band)
        draw_band(context->model, pen, &lanes);
    if (pen->y == top) {
        Pen note = pen_part(pen, 0, pen->area.width, rows);
        pen_paragraph(&note, INK_LABEL,
                      "Nothing to graph: no busy time, step time or loss has been read in this span.");
        pen->y = top + rows;
    }
    pen_to(pen, lanes.name_width + SCALE_WIDTH);
    marks_draw_axis(context, pen, &lanes.axis, job);
    pen->y = top + rows + 1;
    free_layout(&lanes);
}
