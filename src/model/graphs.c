#include "model/graphs.h"

// Where a table's values go in one of the two sets of lanes.
typedef struct {
    int next;  // the lane for the next value
    int total; // how many lanes the set needs in all
} LaneSpan;

// Percentages fit in a byte, and go into the narrow set. All else goes into the wide one.
static bool is_wide(const Metric *metric) {
    return metric->unit != UNIT_PERCENT && !(metric->traits & METRIC_GRAPHED_AS_SHARE);
}

// How many of a table's first `count` metrics have a lane in the wide set, or in the narrow one.
static int lanes_among(const Metric *table, int count, bool wide) {
    int lanes = 0;
    for (int i = 0; i < count; i++)
        if ((table[i].traits & METRIC_GRAPHED) && is_wide(&table[i]) == wide)
            lanes++;
    return lanes;
}

// In a host's sets its own lanes come first, and then those of each device.
static int first_device_lane(int device, bool wide) {
    // The counts are kept because the tables never change, and this runs for every device of every sample.
    static _Thread_local struct {
        bool counted;
        int of_host, of_device;
    } lanes[2];
    if (!lanes[wide].counted) {
        lanes[wide].of_host = lanes_among(SIGNALS, SIGNAL_COUNT, wide);
        lanes[wide].of_device = lanes_among(FIGURES, FIGURE_COUNT, wide);
        lanes[wide].counted = true;
    }
    return lanes[wide].of_host + device * lanes[wide].of_device;
}

void graphs_advance(Graphs *graphs, int64_t now_ms, bool hole) {
    graphs->now_ms = now_ms;
    lane_set_advance(&graphs->percents, now_ms, hole);
    lane_set_advance(&graphs->amounts, now_ms, hole);
}

// In a lane NaN stands for no reading, so a reading that is itself NaN, as a loss can be, is kept as infinite.
static double lane_number(Value value) {
    if (!value_good(value))
        return NAN;
    return isfinite(value.number) ? value.number : INFINITY;
}

static void put_table(Graphs *graphs, const Metric *table, int count, const Value *values, LaneSpan percents,
                      LaneSpan amounts) {
    for (int i = 0; i < count; i++) {
        if (!(table[i].traits & METRIC_GRAPHED))
            continue;
        bool wide = is_wide(&table[i]);
        LaneSet *set = wide ? &graphs->amounts : &graphs->percents;
        LaneSpan *span = wide ? &amounts : &percents;
        // A set takes memory only once there is something to keep.
        if (value_good(values[i]) && span->next >= set->lanes) {
            set->wide = wide;
            lane_set_grow(set, span->total, graphs->thin, graphs->now_ms);
        }
        lane_set_put(set, span->next, lane_number(values[i]));
        span->next++;
    }
}

void graphs_put_host(Graphs *graphs, const Value *signals) {
    LaneSpan percents = {.total = first_device_lane(0, false)};
    LaneSpan amounts = {.total = first_device_lane(0, true)};
    put_table(graphs, SIGNALS, SIGNAL_COUNT, signals, percents, amounts);
}

void graphs_put_device(Graphs *graphs, int device, int device_count, const Value *figures) {
    LaneSpan percents = {.next = first_device_lane(device, false), .total = first_device_lane(device_count, false)};
    LaneSpan amounts = {.next = first_device_lane(device, true), .total = first_device_lane(device_count, true)};
    put_table(graphs, FIGURES, FIGURE_COUNT, figures, percents, amounts);
}

void graphs_put_job(Graphs *graphs, const Value *figures) {
    LaneSpan percents = {.total = lanes_among(JOB_FIGURES, JOB_FIGURE_COUNT, false)};
    LaneSpan amounts = {.total = lanes_among(JOB_FIGURES, JOB_FIGURE_COUNT, true)};
    put_table(graphs, JOB_FIGURES, JOB_FIGURE_COUNT, figures, percents, amounts);
}

// The lane of row `index` of a table whose lanes start at `first`.
static Lane lane_of(const Graphs *graphs, const Metric *table, int index, int first) {
    bool wide = is_wide(&table[index]);
    return (Lane){.set = wide ? &graphs->amounts : &graphs->percents, .index = first + lanes_among(table, index, wide)};
}

Lane graphs_host_lane(const Graphs *graphs, Signal signal) {
    return lane_of(graphs, SIGNALS, (int)signal, 0);
}

Lane graphs_device_lane(const Graphs *graphs, int device, Figure figure) {
    return lane_of(graphs, FIGURES, (int)figure, first_device_lane(device, is_wide(&FIGURES[figure])));
}

Lane graphs_job_lane(const Graphs *graphs, JobFigure figure) {
    return lane_of(graphs, JOB_FIGURES, (int)figure, 0);
}

void graphs_copy(Graphs *to, const Graphs *from) {
    lane_set_copy(&to->percents, &from->percents);
    lane_set_copy(&to->amounts, &from->amounts);
    to->now_ms = from->now_ms;
    to->thin = from->thin;
}

void graphs_free(Graphs *graphs) {
    lane_set_free(&graphs->percents);
    lane_set_free(&graphs->amounts);
}
