// The input view: what the data loader Grain and the checkpointer Orbax report, under busy time on the same time axis.
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "table.h"

#include <string.h>

// Among several jobs, this is the one whose Grain or Orbax reports, or else the selected one. Otherwise it is NULL.
static const JobTrack *loader_job(const ViewContext *context) {
    const Job *loading = context->job_among_others ? host_job(context->host, context->host->loader_job) : NULL;
    return loading ? &context->model->jobs[loading->track - 1] : context->job_among_others;
}

// Draws the mean busy time of a job, or for NULL of the whole host.
static void draw_busy(const ViewContext *context, Pen *pen, const JobTrack *job, const Axis *axis, int height) {
    Lane lane;
    if (job) {
        frame_heading(pen, "mean busy of %s, %s", jobs_label(&job->record).text, chart_axis_title(axis).text);
        lane = graphs_job_lane(&job->graphs, JOB_DUTY);
    } else {
        frame_heading(pen, "mean busy, %s", chart_axis_title(axis).text);
        lane = graphs_host_lane(&context->track->graphs, SIGNAL_MEAN_DUTY);
    }
    chart_scaled(pen, lane, axis, GRADIENT_BUSY, height);
}

typedef struct {
    Signal titled;  // its latest value stands in the title
    Signal graphed; // this differs for a total, whose growth is what matters
    const char *unit;
    Gradient gradient;
} InputGraph;

static const InputGraph GRAPHS[] = {
    {SIGNAL_INPUT_WAIT, SIGNAL_INPUT_WAIT, "%", GRADIENT_HOST},
    {SIGNAL_INPUT_READ, SIGNAL_INPUT_READ, " MiB/s", GRADIENT_BANDWIDTH},
    {SIGNAL_PREFETCH, SIGNAL_PREFETCH, " elements", GRADIENT_HOST},
    {SIGNAL_CHECKPOINT_BLOCKED, SIGNAL_CHECKPOINT_GROWTH, " s in all", GRADIENT_PACE},
};

// Draws nothing for a signal that has no reading, now or in the span.
static void draw_graph(const ViewContext *context, Pen *pen, const InputGraph *graph, const Axis *axis, int height) {
    Value value = context->host->signals[graph->titled];
    Lane lane = graphs_host_lane(&context->track->graphs, graph->graphed);
    if (!value.quality && isnan(lane_range(lane, chart_axis_start(axis), axis->end_ms).high))
        return;
    const char *title = SIGNALS[graph->titled].title;
    if (value_good(value))
        frame_heading(pen, "%s: %s%s", title, units_count(value.number).text, graph->unit);
    else
        frame_heading(pen, "%s: --", title);
    if (SIGNALS[graph->graphed].unit == UNIT_PERCENT)
        chart_scaled(pen, lane, axis, graph->gradient, height);
    else
        chart_amounts(pen, lane, axis, graph->gradient, height);
}

static void draw_graphs(const ViewContext *context, Pen *pen) {
    const JobTrack *job = loader_job(context);
    Axis axis = chart_axis(context->model, context->screen->span, pen->area.width - CHART_SCALE_WIDTH);
    int height = CLAMP(pen->area.height / 10, 2, 4);
    draw_busy(context, pen, job, &axis, height);
    for (int i = 0; i < COUNT_OF(GRAPHS); i++)
        draw_graph(context, pen, &GRAPHS[i], &axis, height);
    pen_to(pen, CHART_SCALE_WIDTH - 1);
    marks_draw_axis(context, pen, &axis, job);
}

// The seconds in a family's unit, or 0 where its numbers are not times.
static double unit_s_of(const char *name) {
    if (text_ends(name, "_ns") || text_ends(name, "_iterator_get_next"))
        return 1e-9;
    bool is_in_seconds = text_ends(name, "_secs") || text_ends(name, "_seconds") || text_ends(name, "_sec");
    return is_in_seconds ? 1 : 0;
}

// One point of a family, with what is needed to say how it has changed.
typedef struct {
    const char *family;
    const Point *now;
    const Point *before; // the same point at an earlier reading, or NULL
    double seconds;      // between the two
} PointReadings;

// Draws a distribution since the job began and, if it can be told, since the earlier reading.
static void draw_distribution(Pen *pen, const PointReadings *point, const char *label) {
    double unit_s = unit_s_of(point->family);
    table_times(pen, INK_TEXT, *label ? label : "all", point->now, LOADER_PERCENTILES, unit_s);
    if (!point->before)
        return;
    Point recent = {0};
    if (distribution_add(&recent, point->now) && distribution_subtract(&recent, point->before)) {
        ShortText period = text_short(" last %s", units_duration(point->seconds).text);
        table_times(pen, INK_LABEL, period.text, &recent, LOADER_PERCENTILES, unit_s);
    }
    point_free(&recent);
}

// Draws a gauge's value, or a counter's with its rate.
static void draw_number(Pen *pen, const PointReadings *point, const char *label) {
    bool is_bytes = strstr(point->family, "_bytes") && !strstr(point->family, "_per_");
    double value = point->now->value;
    ShortText text = is_bytes && isfinite(value) ? units_bytes(value) : chart_format_value(value_of(value), UNIT_COUNT);
    pen_pair(pen, "", INK_TEXT, text.text);
    // A counter that has fallen has restarted, and has no rate.
    if (point->now->kind == POINT_COUNTER && point->before && value >= point->before->value) {
        double rate = (value - point->before->value) / point->seconds;
        ShortText amount = is_bytes ? units_bytes(rate) : units_count(rate);
        pen_pair(pen, "rate", INK_TEXT, text_short("%s/s", amount.text).text);
    }
    pen_text(pen, INK_LABEL, label);
    pen_newline(pen);
}

static void draw_point(Pen *pen, const PointReadings *point) {
    char label[256] = "";
    for (int i = 0; i < point->now->label_count; i++)
        TEXT_APPEND(label, "%s%s=%s", i ? " " : "", point->now->labels[i].key, point->now->labels[i].value);
    if (point_has_buckets(point->now))
        draw_distribution(pen, point, label);
    else
        draw_number(pen, point, label);
}

static void draw_family(const ViewContext *context, Pen *pen, const Series *series) {
    const Family *family = series->family;
    table_heading(context, pen, family->name, series);
    const Series *earlier = table_earlier(context, pen, series);
    if (family->point_count && point_has_buckets(&family->points[0]))
        table_distribution_titles(pen, "", LOADER_PERCENTILES);
    for (int i = 0; i < family->point_count; i++) {
        PointReadings point = {.family = family->name, .now = &family->points[i]};
        if (earlier) {
            point.before = family_find_point(earlier->family, point.now);
            point.seconds = (double)(series->read_ms - earlier->read_ms) / 1000;
        }
        draw_point(pen, &point);
    }
}

static void draw_how_to_enable(Pen *pen) {
    frame_heading(pen, "Grain and Orbax");
    pen_paragraph(pen, INK_TEXT, "They report nothing, so waiting for input cannot be told from other waiting.");
    pen_paragraph(pen, INK_LABEL, "To turn them on, install prometheus_client and start the job with:");
    pen_paragraph(pen, INK_KEY, "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY=true");
    pen_paragraph(pen, INK_KEY, "ENABLE_ORBAX_PROMETHEUS_TELEMETRY=true");
    pen_paragraph(pen, INK_KEY, "PROMETHEUS_MULTIPROC_DIR=(an empty folder)");
}

static void draw(const ViewContext *context, Pen *pen) {
    const Host *host = context->host;
    bool anything_reports =
        host->signals[SIGNAL_INPUT_WAIT].quality || host->signals[SIGNAL_CHECKPOINT_BLOCKED].quality;
    draw_graphs(context, pen);
    for (int i = 0; i < host->series.count; i++)
        if (family_is_loader(host->series.items[i].family->name)) {
            draw_family(context, pen, &host->series.items[i]);
            anything_reports = true;
        }
    if (!anything_reports)
        draw_how_to_enable(pen);
}

const View INPUT_VIEW = {
    .name = "input", .key = '7', .seldom_wanted = 2, .wants = WANT_INPUT, .subject = OF_HOST_ALONE, .draw = draw};
