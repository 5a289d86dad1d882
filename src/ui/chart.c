#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

// Readings in one column that differ by this much of the scale hold a burst or a stop.
#define STRIKING_SHARE 0.3
#define GRAPH_TONE_PCT 10
// A steady amount stands below the top of its graph, where it can be seen to rise.
#define HEADROOM 1.2
// A range is at least this share of its size, or the noise on a plateau would look like a crisis.
#define LEAST_RANGE_SHARE 0.1

// A reading can be several columns wide, so that the first minute fills a graph.
static int64_t widened(int64_t age_ms, int columns, int64_t most_ms) {
    static const int spans_s[] = {15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 900, 1200};
    for (int i = 0; i < COUNT_OF(spans_s); i++)
        if (spans_s[i] * SECOND_MS >= age_ms && spans_s[i] * SECOND_MS < MIN(2 * WINDOW_MS, most_ms) * columns)
            return (spans_s[i] * SECOND_MS + columns - 1) / columns;
    return MIN((age_ms / WINDOW_MS + columns - 1) / columns * WINDOW_MS, most_ms);
}

static Axis axis_of(const Model *model, int span, int columns, int64_t most_ms) {
    static const int64_t spans_ms[SPAN_COUNT - 1] = {0, 15 * MINUTE_MS, HOUR_MS, 6 * HOUR_MS};
    // A job's output that is read alone is about its whole course.
    Axis axis = {.columns = MAX(columns, 1),
                 .whole = span == SPAN_COUNT - 1 || (!span && model->now.timing != TIMING_WATCHED)};
    int64_t now_ms = model->now.at_ms, windows = now_ms / WINDOW_MS - model->start_ms / WINDOW_MS + 1;
    if (axis.whole && windows > axis.columns)
        axis.column_ms = (windows / MAX(columns - 1, 1) + 1) * WINDOW_MS;
    else if (axis.whole || !span)
        axis.column_ms = widened(MAX(windows, 3) * WINDOW_MS, axis.columns, most_ms);
    else
        axis.column_ms = MAX((spans_ms[span] / WINDOW_MS + axis.columns / 2) / axis.columns, 1) * WINDOW_MS;
    int64_t pace_ms = MAX(axis.column_ms, WINDOW_MS);
    axis.end_ms = (now_ms / pace_ms + 1) * pace_ms;
    return axis;
}

Axis chart_axis(const Model *model, int span, int columns) {
    return axis_of(model, span, columns, 30 * SECOND_MS);
}

Axis chart_spark_axis(const Model *model, int span, int columns) {
    return axis_of(model, span, columns, WINDOW_MS);
}

ShortText chart_axis_title(const Axis *axis) {
    double seconds = (double)(axis->column_ms * axis->columns) / 1000;
    if (axis->whole)
        return text_short("whole run");
    return text_short("last %s",
                      units_duration(seconds < 300 ? 5 * round(seconds / 5) : 60 * round(seconds / 60)).text);
}

static double round_up(double number) {
    double unit = pow(10, floor(log10(number)));
    static const double steps[] = {1, 1.5, 2, 3, 4, 5, 6, 8};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] * unit >= number)
            return steps[i] * unit;
    return 10 * unit;
}

// A column that is narrower than a reading shows the one at its middle.
static LaneRange range_in(Lane lane, int64_t from_ms, int64_t length_ms) {
    int64_t middle_ms = from_ms + length_ms / 2;
    return length_ms < WINDOW_MS ? lane_range(lane, middle_ms, middle_ms + 1)
                                 : lane_range(lane, from_ms, from_ms + length_ms);
}

Scale chart_fit(Lane lane, const Axis *axis, ScaleKind kind) {
    LaneRange all = lane_range(lane, chart_axis_start(axis), axis->end_ms);
    if (isnan(all.mean))
        return (Scale){NAN, NAN, kind};
    if (kind == SCALE_PERCENT)
        return (Scale){0, 100, kind};
    if (kind == SCALE_FROM_ZERO)
        return (Scale){0, all.high > 0 && isfinite(all.high) ? round_up(all.high * HEADROOM) : 1, kind};
    Scale scale = {NAN, NAN, kind};
    for (int64_t at_ms = chart_axis_start(axis); at_ms < axis->end_ms; at_ms += axis->column_ms) {
        double mean = range_in(lane, at_ms, axis->column_ms).mean;
        scale.low = isfinite(mean) ? fmin(scale.low, mean) : scale.low;
        scale.high = isfinite(mean) ? fmax(scale.high, mean) : scale.high;
    }
    if (isnan(scale.low))
        return (Scale){INFINITY, INFINITY, kind};
    double margin = fmax(LEAST_RANGE_SHARE * fabs(scale.high) - (scale.high - scale.low), 0) / 2;
    return (Scale){scale.low - margin, scale.high + margin, kind};
}

// A graph's top eighth stays clear, so that full graphs on neighbouring rows do not run together.
static int bar_eighths(double percent, int height) {
    return percent > 0 ? (int)MAX(lround(MIN(percent, 100) / 100 * (8 * height - 1)), 1) : 0;
}

// A graph is one calm colour: it must not outshine a warning, and each change of colour costs the terminal bytes.
static Ink bar_ink(Gradient gradient) {
    return grid_gradient(gradient, GRAPH_TONE_PCT);
}

void chart_eighths(Pen *pen, Ink ink, int eighths, int count) {
    pen_repeat(pen, ink, U'▁' + (uint32_t)eighths - 1, ".::-=+##"[eighths - 1], count);
}

static void block_bar(Pen *pen, Ink ink, double percent, int height) {
    Pen cell = *pen;
    int eighths = bar_eighths(percent, height);
    for (int row = 0; !isnan(percent) && row < height && (!row || eighths > 8 * row); row++) {
        int filled = MIN(eighths - 8 * row, 8);
        cell.x = pen->x;
        cell.y = pen->y + height - 1 - row;
        if (filled)
            chart_eighths(&cell, ink, filled, 1);
        else
            pen_glyph(&cell, INK_FAINT, '_', '_');
    }
    pen->x++;
}

void chart_bar(Pen *pen, Gradient gradient, double percent, int height) {
    block_bar(pen, bar_ink(gradient), percent, height);
}

static void braille_bar(Pen *pen, Ink ink, const double percents[2], int height) {
    static const uint8_t dots[2][5] = {{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xa0, 0xb0, 0xb8}};
    Pen cell = *pen;
    for (int row = 0; row < height; row++) {
        uint32_t pattern = 0;
        for (int side = 0; side < 2; side++)
            pattern |= dots[side][CLAMP((bar_eighths(percents[side], height) + 1) / 2 - 4 * row, 0, 4)];
        cell.x = pen->x;
        cell.y = pen->y + height - 1 - row;
        if (pattern)
            pen_glyph(&cell, ink, 0x2800 + pattern, ':');
    }
    pen->x++;
}

// The mean, but a step away from its neighbours where it would round a short stop or burst away.
static double telling_mean(LaneRange range, double step) {
    if (range.high - range.mean < step)
        return range.mean - step;
    return range.low > 0 && range.mean - range.low < step ? range.mean + step : range.mean;
}

// As a share of the graph's height. A range starts above the bottom, where its lowest would pass for zero.
static double percent_in(const Plot *plot, int64_t from_ms, int64_t length_ms) {
    LaneRange range = range_in(plot->lane, from_ms, length_ms);
    double span = plot->scale.high - plot->scale.low;
    if (!isfinite(range.mean))
        return range.mean;
    if (plot->scale.kind == SCALE_RANGE)
        return span > 0 ? 10 + 90 * CLAMP((range.mean - plot->scale.low) / span, 0, 1) : 0;
    if (plot->scale.kind == SCALE_REST)
        range = (LaneRange){100 - range.high, 100 - range.mean, 100 - range.low};
    bool striking = range.high - range.low >= STRIKING_SHARE * span;
    return 100 * (striking ? telling_mean(range, span / (8 * plot->height - 1)) : range.mean) / span;
}

void chart_plot(const Pen *pen, const Plot *plot, const Axis *axis) {
    Pen column = *pen;
    Ink ink = plot->warn ? INK_WARNING : bar_ink(plot->gradient);
    int64_t half_ms = axis->column_ms / 2, from_ms = chart_axis_start(axis);
    for (int i = 0; i < axis->columns; i++, from_ms += axis->column_ms) {
        double percent = percent_in(plot, from_ms, axis->column_ms);
        if (isinf(percent))
            pen_glyph(&column, INK_CRITICAL, U'×', 'X');
        else if (pen->grid->braille && !pen->grid->ascii && percent > 0)
            braille_bar(&column, ink,
                        (double[]){percent_in(plot, from_ms, half_ms), percent_in(plot, from_ms + half_ms, half_ms)},
                        plot->height);
        else
            block_bar(&column, ink, percent, plot->height);
    }
}

void chart_graph(const Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    chart_plot(pen, &(Plot){lane, gradient, {0, 100, SCALE_PERCENT}, .height = height}, axis);
}

// Leaves the pen at the top left of the plot.
static void draw_scale(Pen *pen, const char *top, int height) {
    Pen scale = *pen;
    for (int row = 0; row < height; row++, pen_newline(&scale)) {
        const char *label = !row ? top : row == height - 1 ? "0" : "";
        pen_right(&scale, INK_LABEL, CHART_SCALE_WIDTH - 1, label);
        pen_glyph(&scale, INK_DIVIDER, *label ? U'┤' : U'│', '|');
    }
    pen_to(pen, CHART_SCALE_WIDTH);
}

void chart_scaled(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    draw_scale(pen, "100%", height);
    chart_graph(pen, lane, axis, gradient, height);
    pen_to(pen, 0);
    pen->y += height;
}

void chart_amounts(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    int64_t from_ms = axis->end_ms - axis->columns * axis->column_ms;
    double peak = lane_range(lane, from_ms, axis->end_ms).high, full = 1;
    for (int step = 0; full < peak; step++)
        full *= step % 3 == 1 ? 2.5 : 2;
    draw_scale(pen, (full < 1e4 ? text_short("%.0f", full) : text_short("%.0fk", full / 1000)).text, height);
    chart_plot(pen, &(Plot){lane, gradient, {0, full, SCALE_FROM_ZERO}, .height = height}, axis);
    pen_to(pen, 0);
    pen->y += height;
}
