// The two axes of a graph: which time each column covers, and what its bottom and top stand for.
#include "chart.h"

#include "base/mem.h"
#include "base/units.h"

#define LONGEST_GROWING_COLUMN_MS (30 * SECOND_MS)
#define LEAST_READINGS 3
// A steady amount stands below the top of its graph, where it can be seen to rise.
#define HEADROOM 1.2
// A range is at least this share of its size, or the noise on a plateau would look like a crisis.
#define LEAST_RANGE_SHARE 0.1
// A curve's opening is the first of this many parts of it.
#define OPENING_PARTS 10
// A range spans about this many steps between ticks at most, before its ends are rounded.
#define MOST_STEPS 6

// The length of a column in a graph that grows with the run. A young run gets the shortest round span that holds it,
// in which a reading can be several columns wide, so that the first minute fills the graph.
static int64_t growing_column_ms(int64_t age_ms, int columns, int64_t longest_ms) {
    static const int spans_s[] = {15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 420, 600, 900, 1200};
    int64_t span_limit_ms = MIN(2 * WINDOW_MS, longest_ms) * columns;
    for (int i = 0; i < COUNT_OF(spans_s); i++) {
        int64_t span_ms = spans_s[i] * SECOND_MS;
        if (span_ms >= age_ms && span_ms < span_limit_ms)
            return (span_ms + columns - 1) / columns;
    }
    int64_t readings_per_column = (age_ms / WINDOW_MS + columns - 1) / columns;
    return MIN(readings_per_column * WINDOW_MS, longest_ms);
}

// The whole number of readings that comes nearest to a column's share of a fixed span.
static int64_t fixed_column_ms(int span, int columns) {
    static const int64_t spans_ms[SPAN_COUNT - 1] = {0, 15 * MINUTE_MS, HOUR_MS, 6 * HOUR_MS};
    return MAX((spans_ms[span] / WINDOW_MS + columns / 2) / columns, 1) * WINDOW_MS;
}

static Axis axis_of(const Model *model, int span, int columns, int64_t longest_ms) {
    bool is_first_span = span == 0;
    // Someone who opens a log by itself wants to see all of it.
    bool is_log_alone = model->now.timing != TIMING_WATCHED;
    Axis axis = {.columns = MAX(columns, 1), .whole_run = span == SPAN_COUNT - 1 || (is_first_span && is_log_alone)};
    int64_t now_ms = model->now.at_ms;
    int64_t readings = now_ms / WINDOW_MS - model->start_ms / WINDOW_MS + 1;
    if (axis.whole_run && readings > axis.columns)
        axis.column_ms = (readings / MAX(columns - 1, 1) + 1) * WINDOW_MS;
    else if (axis.whole_run || is_first_span)
        axis.column_ms = growing_column_ms(MAX(readings, LEAST_READINGS) * WINDOW_MS, axis.columns, longest_ms);
    else
        axis.column_ms = fixed_column_ms(span, axis.columns);
    int64_t scroll_step_ms = MAX(axis.column_ms, WINDOW_MS);
    axis.end_ms = (now_ms / scroll_step_ms + 1) * scroll_step_ms;
    return axis;
}

Axis chart_axis(const Model *model, int span, int columns) {
    return axis_of(model, span, columns, LONGEST_GROWING_COLUMN_MS);
}

Axis chart_spark_axis(const Model *model, int span, int columns) {
    return axis_of(model, span, columns, WINDOW_MS);
}

ShortText chart_axis_title(const Axis *axis) {
    if (axis->whole_run)
        return text_short("whole run");
    double seconds = (double)(axis->column_ms * axis->columns) / 1000;
    double rounding_s = seconds < 300 ? 5 : 60;
    return text_short("last %s", units_duration(rounding_s * round(seconds / rounding_s)).text);
}

// A column that is narrower than a reading shows the one at its middle.
static LaneRange lane_column(Lane lane, int64_t from_ms, int64_t length_ms) {
    if (length_ms >= WINDOW_MS)
        return lane_range(lane, from_ms, from_ms + length_ms);
    int64_t middle_ms = from_ms + length_ms / 2;
    return lane_range(lane, middle_ms, middle_ms + 1);
}

LaneRange chart_column(const Plot *plot, const Axis *axis, int64_t from_ms, int64_t length_ms) {
    LaneRange range = lane_column(plot->lane, from_ms, length_ms);
    if (!isnan(range.mean) || !plot->earlier)
        return range;
    double number = plot->earlier[(from_ms - chart_axis_start(axis)) / axis->column_ms];
    return (LaneRange){number, number, number};
}

// The next number up that makes a short label.
static double round_up(double number) {
    static const double steps[] = {1, 1.5, 2, 3, 4, 5, 6, 8};
    double unit = pow(10, floor(log10(number)));
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] * unit >= number)
            return steps[i] * unit;
    return 10 * unit;
}

// The first of 1, 2, 5, 10, 20 and so on, or of their fractions, that is not below a number.
static double round_step(double number) {
    static const double steps[] = {1, 2, 5};
    double unit = pow(10, floor(log10(number)));
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] * unit >= number)
            return steps[i] * unit;
    return 10 * unit;
}

// The lowest and the highest of a lane's finite columns from one on, and how many there are.
typedef struct {
    double low, high;
    int count;
} ColumnRange;

static ColumnRange range_after(const Plot *plot, const Axis *axis, int skipped) {
    ColumnRange range = {NAN, NAN, 0};
    for (int64_t at_ms = chart_axis_start(axis); at_ms < axis->end_ms; at_ms += axis->column_ms) {
        double mean = chart_column(plot, axis, at_ms, axis->column_ms).mean;
        if (!isfinite(mean))
            continue;
        range.count++;
        if (range.count <= skipped)
            continue;
        range.low = fmin(range.low, mean);
        range.high = fmax(range.high, mean);
    }
    return range;
}

static Scale fit_range(const Plot *plot, const Axis *axis) {
    ColumnRange range = range_after(plot, axis, 0);
    // A loss that has diverged has no finite column, but its graph must still be shown.
    if (!range.count)
        return (Scale){.low = INFINITY, .high = INFINITY, .kind = SCALE_RANGE};
    // A loss falls so steeply at first that all the rest would lie flat. A later spike is never cut off.
    double later_high = range_after(plot, axis, range.count / OPENING_PARTS).high;
    if (range.high - later_high > (later_high - range.low) / 2)
        range.high = later_high;
    double margin = fmax(LEAST_RANGE_SHARE * fabs(range.high) - (range.high - range.low), 0) / 2;
    double low = range.low - margin;
    double high = range.high + margin;
    if (high <= low)
        return (Scale){.low = low, .high = high, .kind = SCALE_RANGE};
    double step = round_step((high - low) / MOST_STEPS);
    return (Scale){floor(low / step) * step, ceil(high / step) * step, SCALE_RANGE, step};
}

Scale chart_fit(const Plot *plot, const Axis *axis, ScaleKind kind) {
    double peak = lane_range(plot->lane, chart_axis_start(axis), axis->end_ms).high;
    for (int x = 0; plot->earlier && x < axis->columns; x++)
        peak = fmax(peak, plot->earlier[x]);
    if (isnan(peak))
        return (Scale){.low = NAN, .high = NAN, .kind = kind};
    if (kind == SCALE_RANGE)
        return fit_range(plot, axis);
    if (kind != SCALE_FROM_ZERO)
        return (Scale){.high = 100, .kind = kind};
    bool has_peak = peak > 0 && isfinite(peak);
    return (Scale){.high = has_peak ? round_up(peak * HEADROOM) : 1, .kind = kind};
}
