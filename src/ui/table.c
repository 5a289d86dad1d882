#include "table.h"

#include "frame.h"
#include "times.h"

#define CELL_WIDTH 11
#define COUNT_WIDTH 7
#define SHAPE_LEAST_WIDTH 16
#define LABEL_LEAST_WIDTH 12
#define LABEL_MOST_WIDTH 24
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

// Why a view that asks for more has nothing yet.
static const char *table_absence(const ViewContext *context, const char *otherwise) {
    const Source *runtime = host_source(context->host, SOURCE_RUNTIME);
    if (context->scene->replay || context->scene->in_past)
        return "Nothing of this was collected at this moment.";
    return runtime && runtime->health == HEALTH_OK ? otherwise
                                                   : "This comes from the job's runtime, which does not answer.";
}

void table_empty(Pen *pen, const char *why, const char *how, const char *code) {
    pen_paragraph(pen, INK_TEXT, why);
    pen_paragraph(pen, INK_LABEL, how);
    if (code)
        pen_paragraph(pen, INK_KEY, code);
}

void table_runtime_empty(const ViewContext *context, Pen *pen, const char *otherwise, const char *purpose) {
    const char *why = table_absence(context, otherwise);
    if (why == otherwise)
        table_empty(pen, why, purpose, NULL);
    else if (context->scene->replay || context->scene->in_past)
        table_empty(pen, why, "It is asked for only while this view is open live, and a recording holds only that.",
                    NULL);
    else
        table_empty(pen, why,
                    "It answers while a job runs. If one does, find what is in the way with:", "tputop doctor");
}

// On a narrow screen the label has a row of its own.
static void draw_label(Pen *pen, Ink ink, const char *label) {
    int width = MIN(pen->area.width - FIGURES_WIDTH, LABEL_MOST_WIDTH);
    if (width < LABEL_LEAST_WIDTH || pen_width(pen, label) > width) {
        pen_paragraph(pen, ink, label);
        label = "";
    }
    pen_left(pen, ink, width < LABEL_LEAST_WIDTH ? 0 : width, label);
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

static ShortText spell(double number, double unit_s) {
    if (isnan(number))
        return text_short("--");
    if (unit_s > 0)
        return number > 0 && number * unit_s < 1e-6 ? text_short("%.3g ns", number * unit_s * 1e9)
                                                    : units_microseconds(number * unit_s * 1e6);
    return fabs(number) < 1e7 && (number == 0 || fabs(number) >= 0.01) ? text_short("%.2f", number)
                                                                       : units_count(number);
}

// The counts of its buckets, from the first that has any.
static void draw_shape(Pen *pen, const Point *point) {
    int first = 0, last = point->bucket_count - 1;
    double most = 0;
    while (first < last && !(point->buckets[first].count > 0))
        first++;
    while (last > first && !(point->buckets[last].count > 0))
        last--;
    for (int i = first; i <= last; i++)
        most = fmax(most, point->buckets[i].count);
    pen->x += 3;
    int width = pen_room(pen) / MAX(last - first + 1, 1);
    for (int i = first; point->kind != POINT_SUMMARY && most > 0 && i <= last; i++)
        for (int column = 0; column < MIN(width, 2); column++)
            chart_bar(pen, GRADIENT_PACE, 100 * point->buckets[i].count / most, 1);
}

void table_times(Pen *pen, Ink ink, const char *label, const Point *point, const Percentile *percentiles,
                 double unit_s) {
    draw_label(pen, ink, label);
    if (point && point->count > 0) {
        pen_right(pen, ink, COUNT_WIDTH, units_count(point->count).text);
        draw_cell(pen, ink, spell(distribution_mean(point), unit_s).text);
        for (int i = 0; i < PERCENTILE_COUNT; i++)
            draw_cell(pen, ink, spell(distribution_percentile(point, percentiles[i].rank), unit_s).text);
        if (ink != INK_LABEL && pen_room(pen) >= SHAPE_LEAST_WIDTH)
            draw_shape(pen, point);
    } else {
        pen_right(pen, INK_LABEL, COUNT_WIDTH, "no data");
    }
    pen_newline(pen);
}
