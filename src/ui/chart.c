// Graphs over time, drawn a column at a time in blocks or in braille.
#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

// Readings in one column that differ by this much of the scale hold a burst or a stop.
#define STRIKING_SHARE 0.3
#define GRAPH_TONE_PCT 10
// A range's lowest value stands this many eighths of a row high, since at the very bottom it would pass for zero.
#define RANGE_FLOOR_EIGHTHS 1.0
#define ROUNDING_PCT 0.01
#define BRAILLE_BLANK 0x2800
#define BRAILLE_ROWS 4

// A bar's height in eighths of a cell. The top eighth stays clear, so that full graphs on neighbouring rows do not run
// together, and any value above zero gets at least one.
static int bar_eighths(double percent, int height) {
    if (percent > 0)
        return (int)MAX(lround(MIN(percent, 100) / 100 * (8 * height - 1)), 1);
    return 0;
}

// A graph is one calm colour: it must not outshine a warning, and each change of colour costs the terminal bytes.
static Ink bar_ink(Gradient gradient) {
    return grid_gradient(gradient, GRAPH_TONE_PCT);
}

void chart_eighths(Pen *pen, Ink ink, int eighths, int count) {
    pen_repeat(pen, ink, U'▁' + (uint32_t)eighths - 1, ".::-=+##"[eighths - 1], count);
}

int chart_block(Pen pen, Ink ink, int eighths, int width) {
    int left = pen.x;
    for (; eighths > 0; eighths -= 8) {
        pen.x = left;
        chart_eighths(&pen, ink, MIN(eighths, 8), width);
        pen.y--;
    }
    return pen.y;
}

// Zero is a faint line, so that it differs from no reading.
static void block_bar(Pen *pen, Ink ink, double percent, int height) {
    Pen bottom = *pen;
    bottom.y += height - 1;
    pen->x++;
    if (isnan(percent) || height < 1)
        return;
    if (percent > 0)
        chart_block(bottom, ink, bar_eighths(percent, height), 1);
    else
        pen_glyph(&bottom, INK_FAINT, '_', '_');
}

void chart_bar(Pen *pen, Gradient gradient, double percent, int height) {
    block_bar(pen, bar_ink(gradient), percent, height);
}

// A braille cell is two dots wide, so one column shows two bars.
static void braille_bar(Pen *pen, Ink ink, const double percents[2], int height) {
    // These are the bits of 0 to 4 dots from the bottom, on the left and on the right.
    static const uint8_t dot_bits[2][BRAILLE_ROWS + 1] = {{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xa0, 0xb0, 0xb8}};
    Pen cell = *pen;
    for (int row = 0; row < height; row++) {
        uint32_t pattern = 0;
        for (int side = 0; side < 2; side++) {
            int dots = (bar_eighths(percents[side], height) + 1) / 2;
            pattern |= dot_bits[side][CLAMP(dots - BRAILLE_ROWS * row, 0, BRAILLE_ROWS)];
        }
        cell.x = pen->x;
        cell.y = pen->y + height - 1 - row;
        if (pattern)
            pen_glyph(&cell, ink, BRAILLE_BLANK + pattern, ':');
    }
    pen->x++;
}

// A short stop or burst can move a column's mean by less than the graph's smallest step. The column is then moved by a
// whole step, so that it stands out from its neighbours.
static double mean_made_visible(LaneRange range, double step) {
    bool hides_stop = range.high - range.mean < step;
    if (hides_stop)
        return range.mean - step;
    bool hides_burst = range.low > 0 && range.mean - range.low < step;
    return hides_burst ? range.mean + step : range.mean;
}

// It is over 100 for a value above the range.
static double range_percent(const Plot *plot, double value) {
    double floor_pct = 100 * RANGE_FLOOR_EIGHTHS / (8 * plot->height - 1);
    double share = (value - plot->scale.low) / (plot->scale.high - plot->scale.low);
    return floor_pct + (100 - floor_pct) * fmax(share, 0);
}

int chart_row_of(const Plot *plot, double value) {
    return plot->height - 1 - (bar_eighths(range_percent(plot, value), plot->height) - 1) / 8;
}

// A column's bar as a share of the graph's height. It is NaN for no reading, and infinite for a reading that is.
static double column_percent(const Plot *plot, const Axis *axis, int64_t from_ms, int64_t length_ms) {
    LaneRange range = chart_column(plot, axis, from_ms, length_ms);
    if (!isfinite(range.mean))
        return range.mean;
    double span = plot->scale.high - plot->scale.low;
    if (plot->scale.kind == SCALE_RANGE)
        return span > 0 ? range_percent(plot, range.mean) : 0;
    if (plot->scale.kind == SCALE_REST)
        range = (LaneRange){.low = 100 - range.high, .mean = 100 - range.mean, .high = 100 - range.low};
    double value = range.mean;
    if (range.high - range.low >= STRIKING_SHARE * span)
        value = mean_made_visible(range, span / (8 * plot->height - 1));
    return 100 * value / span;
}

// A bar that goes past the top of its scale fades out there.
static void cut_bar(Pen *pen, Ink ink, int height) {
    Pen bottom = *pen;
    bottom.y += height - 1;
    chart_block(bottom, ink, 8 * (height - 1), 1);
    pen_glyph(pen, ink, U'▒', '^');
}

void chart_plot(const Pen *pen, const Plot *plot, const Axis *axis) {
    Pen column = *pen;
    Ink usual_ink = plot->warn ? INK_WARNING : bar_ink(plot->gradient);
    bool in_braille = pen->grid->braille && !pen->grid->ascii;
    int64_t half_ms = axis->column_ms / 2;
    for (int i = 0; i < axis->columns; i++) {
        int64_t from_ms = chart_axis_start(axis) + i * axis->column_ms;
        double percent = column_percent(plot, axis, from_ms, axis->column_ms);
        Ink ink = plot->shaded && plot->shaded[i] ? INK_FAINT : usual_ink;
        if (isinf(percent)) {
            pen_glyph(&column, INK_CRITICAL, U'×', 'X');
        } else if (plot->scale.kind == SCALE_RANGE && percent > 100 + ROUNDING_PCT) {
            cut_bar(&column, ink, plot->height);
        } else if (in_braille && percent > 0) {
            double halves[] = {column_percent(plot, axis, from_ms, half_ms),
                               column_percent(plot, axis, from_ms + half_ms, half_ms)};
            braille_bar(&column, ink, halves, plot->height);
        } else {
            block_bar(&column, ink, percent, plot->height);
        }
    }
}

void chart_graph(const Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    Plot plot = {.lane = lane, .gradient = gradient, .scale = {.high = 100, .kind = SCALE_PERCENT}, .height = height};
    chart_plot(pen, &plot, axis);
}

// Labels the top and the bottom of a graph, and leaves the pen at the top left of the plot.
static void draw_scale(Pen *pen, const char *top, int height) {
    Pen scale = *pen;
    for (int row = 0; row < height; row++) {
        const char *label = "";
        if (row == 0)
            label = top;
        else if (row == height - 1)
            label = "0";
        pen_right(&scale, INK_LABEL, CHART_SCALE_WIDTH - 1, label);
        pen_glyph(&scale, INK_DIVIDER, *label ? U'┤' : U'│', '|');
        pen_newline(&scale);
    }
    pen_to(pen, CHART_SCALE_WIDTH);
}

void chart_scaled(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    draw_scale(pen, "100%", height);
    chart_graph(pen, lane, axis, gradient, height);
    pen_to(pen, 0);
    pen->y += height;
}

// The first of 1, 2, 5, 10, 20, 50 and so on that is not below the peak.
static double top_above(double peak) {
    static const double factors[] = {2, 2.5, 2};
    double top = 1;
    for (int step = 0; top < peak; step++)
        top *= factors[step % COUNT_OF(factors)];
    return top;
}

void chart_amounts(Pen *pen, Lane lane, const Axis *axis, Gradient gradient, int height) {
    double top = top_above(lane_range(lane, chart_axis_start(axis), axis->end_ms).high);
    ShortText label = top < 1e4 ? text_short("%.0f", top) : text_short("%.0fk", top / 1000);
    Plot plot = {.lane = lane, .gradient = gradient, .scale = {.high = top, .kind = SCALE_FROM_ZERO}, .height = height};
    draw_scale(pen, label.text, height);
    chart_plot(pen, &plot, axis);
    pen_to(pen, 0);
    pen->y += height;
}
