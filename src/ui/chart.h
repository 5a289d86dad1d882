// Gauges, graphs and figures. Zero, a tiny value, a stale value and no value all look different, without colour too.
#pragma once

#include "model/model.h"
#include "pen.h"
#include "ui/screen.h"

// Time along a graph. Its columns end on multiples of their length, so that the picture scrolls without shimmering.
typedef struct {
    int64_t end_ms, column_ms;
    int columns;
    bool whole;
} Axis;

// The first span starts short, and widens with the run until a column is half a minute.
Axis chart_axis(const Model *model, int span, int columns);
// The same for a sparkline, which widens only until a column is one reading.
Axis chart_spark_axis(const Model *model, int span, int columns);
// "last 2m 30s".
ShortText chart_axis_title(const Axis *axis);
static inline int64_t chart_axis_start(const Axis *axis) {
    return axis->end_ms - axis->columns * axis->column_ms;
}

// SCALE_REST draws what a percentage leaves of 100.
typedef enum { SCALE_PERCENT, SCALE_REST, SCALE_FROM_ZERO, SCALE_RANGE } ScaleKind;
// What the bottom and the top of a graph stand for. NaN where it has nothing to show.
typedef struct {
    double low, high;
    ScaleKind kind;
} Scale;
Scale chart_fit(Lane lane, const Axis *axis, ScaleKind kind);

typedef struct {
    Lane lane;
    Gradient gradient;
    Scale scale;
    int height;
    bool warn; // in the colour of a warning
} Plot;
// From the pen's position. A column of several readings shows their mean, in which no burst or stop vanishes.
void chart_plot(const Pen *pen, const Plot *plot, const Axis *axis);

// A cell filled from its bottom by 1 to 8 eighths, `count` times.
void chart_eighths(Pen *pen, Ink ink, int eighths, int count);
// One column of a bar that is `height` rows tall, from the pen's row down. NaN leaves it blank.
void chart_bar(Pen *pen, Gradient gradient, double percent, int height);
// A lane of percentages, from the pen's position.
void chart_graph(const Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);
// The same across the pen's area with a scale on its left. It moves the pen below it.
#define CHART_SCALE_WIDTH 6
void chart_scaled(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);
// The same for a lane of amounts, scaled to its peak.
void chart_amounts(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);

// How much of a job is done.
void chart_progress_bar(Pen *pen, double percent, int width);
void chart_gauge(Pen *pen, Gradient gradient, Value percent, int width);
// "52%", "~52%" when stale, "--" when missing; right-aligned.
void chart_percent(Pen *pen, Value percent, int width);
// The same two for what may be wrong, and is then in the colour of a warning.
void chart_alarm_gauge(Pen *pen, Gradient gradient, Value percent, int width, bool warn);
void chart_alarm_percent(Pen *pen, Value percent, int width, bool warn);
// A figure in full, marked the same way.
ShortText chart_format_value(Value value, Unit unit);
Ink chart_ink(Value value);
// The histogram of idle time, of either kind, filling the pen's area.
void chart_histogram(Pen *pen, const Totals *totals, bool spells);
const char *chart_histogram_title(bool spells);
