// Gauges, graphs and figures. Zero, a tiny value, a stale value and no value all look different, without colour too.
#pragma once

#include "model/model.h"
#include "pen.h"
#include "ui/screen.h"

// Time along a graph. Its columns end on multiples of their length, so that the picture scrolls without shimmering.
typedef struct {
    int64_t end_ms, column_ms;
    int columns;
    bool whole_run;
} Axis;

// The axis of a graph for one of the screen's spans. The first span starts short, and widens with the run until a
// column is half a minute.
Axis chart_axis(const Model *model, int span, int columns);
// The axis of a sparkline, whose first span widens only until a column is one reading.
Axis chart_spark_axis(const Model *model, int span, int columns);
// Says what an axis covers, such as "last 2m 30s".
ShortText chart_axis_title(const Axis *axis);
static inline int64_t chart_axis_start(const Axis *axis) {
    return axis->end_ms - axis->columns * axis->column_ms;
}

typedef enum {
    SCALE_PERCENT,
    SCALE_REST,      // draws what a percentage leaves of 100
    SCALE_FROM_ZERO, // up to a round number above the peak
    SCALE_RANGE,     // between round numbers around its columns, but for a steep fall at its start
} ScaleKind;
// What the bottom and the top of a graph stand for. Both are NaN where it has nothing to show.
typedef struct {
    double low, high;
    ScaleKind kind;
    double step; // between the round ticks of a range, whose ends are two of them
} Scale;

typedef struct {
    Lane lane;
    Gradient gradient;
    Scale scale;
    int height;
    bool warn; // it is drawn in the colour of a warning
    // Each of these two is NULL, or has an item for every column of the axis.
    const double *earlier; // stands in where the lane has no reading
    const bool *shaded;    // the column is drawn dim
} Plot;
// What a plot holds in a column, or in a part of one.
LaneRange chart_column(const Plot *plot, const Axis *axis, int64_t from_ms, int64_t length_ms);
// The scale of this kind that holds what a plot has along an axis.
Scale chart_fit(const Plot *plot, const Axis *axis, ScaleKind kind);
// Draws a graph from the pen's position. A column of several readings shows their mean, adjusted so that no burst or
// stop vanishes in it.
void chart_plot(const Pen *pen, const Plot *plot, const Axis *axis);

// The row of a range's graph, from its top, in which a bar of this value ends.
int chart_row_of(const Plot *plot, double value);

// Draws `count` cells that are filled from their bottom by 1 to 8 eighths.
void chart_eighths(Pen *pen, Ink ink, int eighths, int count);
// Draws a block that is `eighths` of a cell tall, from the pen's row up. Returns the row above its top.
int chart_block(Pen pen, Ink ink, int eighths, int width);
// Draws one column of a bar that is `height` rows tall, from the pen's row down. NaN leaves it blank.
void chart_bar(Pen *pen, Gradient gradient, double percent, int height);
// Draws a lane of percentages from the pen's position.
void chart_graph(const Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);
// Draws a lane of percentages with a scale on its left, and moves the pen below it.
void chart_scaled(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);
// Draws a lane of amounts in the same way, scaled to its peak.
void chart_amounts(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height);
#define CHART_SCALE_WIDTH 6

void chart_progress_bar(Pen *pen, double percent, int width);
void chart_gauge(Pen *pen, Gradient gradient, Value percent, int width);
// Writes "52%", or "~52%" when stale, or "--" when missing, aligned to the right.
void chart_percent(Pen *pen, Value percent, int width);
// These two do the same, but with `warn` they give a fresh value the colour of a warning.
void chart_alarm_gauge(Pen *pen, Gradient gradient, Value percent, int width, bool warn);
void chart_alarm_percent(Pen *pen, Value percent, int width, bool warn);
// A figure with its decimals and its unit, marked in the same way when stale or missing.
ShortText chart_format_value(Value value, Unit unit);
// The ink of a figure, which is dim unless the figure is fresh.
Ink chart_ink(Value value);

// Fills the pen's area with the histogram of idle share, or of idle spells.
void chart_histogram(Pen *pen, const Totals *totals, bool spells);
const char *chart_histogram_title(bool spells);
