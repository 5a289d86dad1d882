#include "table.h"

#include "frame.h"
#include "times.h"

#define CELL_WIDTH 11
#define COUNT_WIDTH 7
#define SHAPE_LEAST_WIDTH 16
#define LABEL_LEAST_WIDTH 12
#define LABEL_MOST_WIDTH 24
// The count, the mean and the percentiles.
#define FIGURES_WIDTH (COUNT_WIDTH + (1 + PERCENTILE_COUNT) * CELL_WIDTH)

void table_heading(const ViewContext *context, Pen *pen, const char *title, const Series *series) {
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%s", title);
    if (series)
        frame_title_right(&rule, INK_LABEL, times_notable_age(context->model, series->read_ms, "read ", " ago").text);
}

const Series *table_earlier(const ViewContext *context, Pen *pen, const Series *series) {
    if (model_series_fell(context->track, series->family->name)) {
        pen_paragraph(pen, INK_LABEL, "A count has fallen in this job, so the figures are shown only as read.");
        return NULL;
    }
    const Series *earlier = series_find(&context->track->earlier, series->family->name);
    return earlier && earlier->read_ms < series->read_ms ? earlier : NULL;
}

void table_empty(Pen *pen, const char *why, const char *how, const char *code) {
    pen_paragraph(pen, INK_TEXT, why);
    pen_paragraph(pen, INK_LABEL, how);
    if (code)
        pen_paragraph(pen, INK_KEY, code);
}

void table_runtime_empty(const ViewContext *context, Pen *pen, const char *why, const char *purpose) {
    const Source *runtime = host_source(context->host, SOURCE_RUNTIME);
    if (context->scene->replay || context->scene->in_past)
        table_empty(pen, "Nothing of this was collected at this moment.",
                    "These figures are collected and recorded only while this view is open live.", NULL);
    else if (runtime && runtime->health == HEALTH_OK)
        table_empty(pen, why, purpose, NULL);
    else
        table_empty(pen, "This comes from the job's runtime, which does not answer.",
                    "It answers while a job runs. If a job is running, find what is in the way with:", "tputop doctor");
}

// A label that has no room beside the figures gets a row of its own.
static void draw_label(Pen *pen, Ink ink, const char *label) {
    int width = MIN(pen->area.width - FIGURES_WIDTH, LABEL_MOST_WIDTH);
    if (width < LABEL_LEAST_WIDTH) {
        pen_paragraph(pen, ink, label);
    } else if (pen_width(pen, label) > width) {
        pen_paragraph(pen, ink, label);
        pen->x += width;
    } else {
        pen_left(pen, ink, width, label);
    }
}

static void draw_cell(Pen *pen, Ink ink, const char *text) {
    if (pen_room(pen) < CELL_WIDTH)
        pen_newline(pen);
    pen_right(pen, ink, CELL_WIDTH, text);
}

void table_distribution_titles(Pen *pen, const char *label, const Percentile *percentiles) {
    draw_label(pen, INK_LABEL, label);
    pen_right(pen, INK_LABEL, COUNT_WIDTH, "count");
    draw_cell(pen, INK_LABEL, "mean");
    for (int i = 0; i < PERCENTILE_COUNT; i++)
        draw_cell(pen, INK_LABEL, percentiles[i].title);
    pen_newline(pen);
}

static ShortText format_time(double number, double unit_s) {
    bool is_under_microsecond = number > 0 && number * unit_s < 1e-6;
    if (is_under_microsecond)
        return text_short("%.3g ns", number * unit_s * 1e9);
    return units_microseconds(number * unit_s * 1e6);
}

// With a unit of 0 the number is not a time.
static ShortText format_number(double number, double unit_s) {
    if (isnan(number))
        return text_short("--");
    if (unit_s > 0)
        return format_time(number, unit_s);
    bool suits_two_decimals = number == 0 || (fabs(number) >= 0.01 && fabs(number) < 1e7);
    return suits_two_decimals ? text_short("%.2f", number) : units_count(number);
}

static bool has_count(const Point *point, int bucket) {
    return point->buckets[bucket].count > 0;
}

// Draws a small histogram of the buckets, without the empty ones at its ends. A summary has quantiles and not counts in
// its buckets, so it has no shape.
static void draw_shape(Pen *pen, const Point *point) {
    if (point->kind == POINT_SUMMARY)
        return;
    int first = 0, last = point->bucket_count - 1;
    while (first < last && !has_count(point, first))
        first++;
    while (last > first && !has_count(point, last))
        last--;
    double most = 0;
    for (int i = first; i <= last; i++)
        most = fmax(most, point->buckets[i].count);
    if (most == 0)
        return;
    pen->x += 3;
    int bar_width = MIN(pen_room(pen) / (last - first + 1), 2);
    for (int i = first; i <= last; i++)
        for (int column = 0; column < bar_width; column++)
            chart_bar(pen, GRADIENT_PACE, 100 * point->buckets[i].count / most, 1);
}

void table_times(Pen *pen, Ink ink, const char *label, const Point *point, const Percentile *percentiles,
                 double unit_s) {
    draw_label(pen, ink, label);
    if (point && point->count > 0) {
        pen_right(pen, ink, COUNT_WIDTH, units_count(point->count).text);
        draw_cell(pen, ink, format_number(distribution_mean(point), unit_s).text);
        for (int i = 0; i < PERCENTILE_COUNT; i++)
            draw_cell(pen, ink, format_number(distribution_percentile(point, percentiles[i].rank), unit_s).text);
        bool is_main_row = ink != INK_LABEL;
        if (is_main_row && pen_room(pen) >= SHAPE_LEAST_WIDTH)
            draw_shape(pen, point);
    } else {
        pen_right(pen, INK_LABEL, COUNT_WIDTH, "no data");
    }
    pen_newline(pen);
}
