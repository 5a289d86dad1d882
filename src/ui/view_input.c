// Grain's and Orbax's series, under duty on the same time axis.
#include "view.h"

#include <string.h>

// Among several jobs, the one whose Grain or Orbax reports, else the selected one.
static const JobTrack *loader_job(const ViewContext *context) {
    const Job *loading = context->job_among_others ? host_job(context->host, context->host->loader_job) : NULL;
    return loading ? &context->model->jobs[loading->track - 1] : context->job_among_others;
}

static void draw_graphs(const ViewContext *context, Pen *pen) {
    static const struct {
        Signal signal, graphed;
        const char *unit;
        Gradient gradient;
    } graphs[] = {
        {SIGNAL_INPUT_WAIT, SIGNAL_INPUT_WAIT, "%", GRADIENT_HOST},
        {SIGNAL_INPUT_READ, SIGNAL_INPUT_READ, " MiB/s", GRADIENT_BANDWIDTH},
        {SIGNAL_PREFETCH, SIGNAL_PREFETCH, " elements", GRADIENT_HOST},
        {SIGNAL_CHECKPOINT_BLOCKED, SIGNAL_CHECKPOINT_GROWTH, " s in all", GRADIENT_PACE},
    };
    Axis axis = chart_axis(context->model, context->screen->span, pen->area.width - CHART_SCALE_WIDTH);
    int height = CLAMP(pen->area.height / 10, 2, 4);
    jobs_draw_busy(context, pen, loader_job(context), height);
    for (int i = 0; i < COUNT_OF(graphs); i++) {
        Value value = context->host->signals[graphs[i].signal];
        Lane lane = graphs_host_lane(&context->track->graphs, graphs[i].graphed);
        if (!value.quality && isnan(lane_range(lane, axis.end_ms - axis.columns * axis.column_ms, axis.end_ms).high))
            continue;
        frame_heading(pen, "%s: %s%s", SIGNALS[graphs[i].signal].title,
                      value_good(value) ? units_count(value.number).text : "--",
                      value_good(value) ? graphs[i].unit : "");
        if (SIGNALS[graphs[i].graphed].unit == UNIT_PERCENT)
            chart_scaled(pen, lane, &axis, graphs[i].gradient, height);
        else
            chart_amounts(pen, lane, &axis, graphs[i].gradient, height);
    }
    pen_to(pen, CHART_SCALE_WIDTH - 1);
    pen_glyph(pen, INK_DIVIDER, U'└', '+');
    marks_draw_axis(context, pen, &axis, loader_job(context));
}

// The seconds in a family's unit, or 0 where its numbers are not times.
static double unit_s_of(const char *name) {
    if (text_ends(name, "_ns") || text_ends(name, "_iterator_get_next"))
        return 1e-9;
    return text_ends(name, "_secs") || text_ends(name, "_seconds") || text_ends(name, "_sec");
}

static void draw_point(Pen *pen, const char *name, const Point *point, const Point *before, double seconds) {
    ShortText (*spell)(double) = strstr(name, "_bytes") && !strstr(name, "_per_") ? units_bytes : units_count;
    char label[256] = "";
    for (int i = 0; i < point->label_count; i++)
        TEXT_APPEND(label, "%s%s=%s", i ? " " : "", point->labels[i].key, point->labels[i].value);
    if (point_has_buckets(point)) {
        table_times(pen, INK_TEXT, *label ? label : "all", point, LOADER_PERCENTILES, unit_s_of(name));
        Point recent = {0};
        if (before && distribution_add(&recent, point) && distribution_subtract(&recent, before))
            table_times(pen, INK_LABEL, text_short(" last %s", units_duration(seconds).text).text, &recent,
                        LOADER_PERCENTILES, unit_s_of(name));
        point_free(&recent);
        return;
    }
    pen_pair(pen, "", INK_TEXT,
             (spell == units_bytes && isfinite(point->value) ? units_bytes(point->value)
                                                             : chart_format_value(value_of(point->value), UNIT_COUNT))
                 .text);
    // A counter that has fallen has restarted, and has no rate.
    if (point->kind == POINT_COUNTER && before && point->value >= before->value)
        pen_pair(pen, "rate", INK_TEXT, text_short("%s/s", spell((point->value - before->value) / seconds).text).text);
    pen_text(pen, INK_LABEL, label);
    pen_newline(pen);
}

static void draw_family(const ViewContext *context, Pen *pen, const Series *series) {
    const Family *family = series->family;
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%s", family->name);
    frame_title_right(&rule, INK_LABEL, table_series_age(context, series).text);
    const Series *earlier = table_earlier(context, pen, series);
    double seconds = earlier ? (double)(series->read_ms - earlier->read_ms) / 1000 : 0;
    if (family->point_count && point_has_buckets(family->points))
        table_distribution_titles(pen, "", LOADER_PERCENTILES);
    for (int i = 0; i < family->point_count; i++)
        draw_point(pen, family->name, &family->points[i],
                   earlier ? family_find_point(earlier->family, &family->points[i]) : NULL, seconds);
}

static void draw(const ViewContext *context, Pen *pen) {
    const SeriesList *list = &context->host->series;
    bool any = false;
    draw_graphs(context, pen);
    for (int i = 0; i < list->count; i++)
        if (family_is_loader(list->items[i].family->name)) {
            draw_family(context, pen, &list->items[i]);
            any = true;
        }
    if (any || context->host->signals[SIGNAL_INPUT_WAIT].quality ||
        context->host->signals[SIGNAL_CHECKPOINT_BLOCKED].quality)
        return;
    frame_heading(pen, "Grain and Orbax");
    pen_paragraph(pen, INK_TEXT, "They report nothing, so waiting for input cannot be told from other waiting.");
    pen_paragraph(pen, INK_LABEL, "To turn them on, install prometheus_client and start the job with:");
    pen_paragraph(pen, INK_KEY, "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY=true");
    pen_paragraph(pen, INK_KEY, "ENABLE_ORBAX_PROMETHEUS_TELEMETRY=true");
    pen_paragraph(pen, INK_KEY, "PROMETHEUS_MULTIPROC_DIR=(an empty folder)");
}

const View INPUT_VIEW = {"input", draw, WANT_INPUT, NULL};
