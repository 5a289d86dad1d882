#include "model/graphs.h"

// A table's lanes in one of the two histories start at `first`. A host's own come first, then each device's.
typedef struct {
    int first, total;
} LaneSpan;

static bool is_wide(const Metric *metric) {
    return metric->unit != UNIT_PERCENT && !(metric->traits & METRIC_GRAPHED_AS_SHARE);
}

static int lanes_among(const Metric *table, int count, bool wide) {
    int lanes = 0;
    for (int i = 0; i < count; i++)
        lanes += table[i].traits & METRIC_GRAPHED && is_wide(&table[i]) == wide;
    return lanes;
}

static int first_device_lane(int device, bool wide) {
    // The tables never change, and this runs for every device of every sample.
    static _Thread_local int known[2][2];
    if (!known[0][0])
        for (int kind = 0; kind < 2; kind++) {
            known[kind][0] = lanes_among(SIGNALS, SIGNAL_COUNT, kind);
            known[kind][1] = lanes_among(FIGURES, FIGURE_COUNT, kind);
        }
    return known[wide][0] + device * known[wide][1];
}

void graphs_advance(Graphs *graphs, int64_t now_ms, bool hole) {
    graphs->now_ms = now_ms;
    lane_set_advance(&graphs->percents, now_ms, hole);
    lane_set_advance(&graphs->amounts, now_ms, hole);
}

// Room is made only once there is something to keep.
static void put_table(Graphs *graphs, const Metric *table, int count, const Value *values, LaneSpan spans[2]) {
    for (int i = 0; i < count; i++) {
        if (!(table[i].traits & METRIC_GRAPHED))
            continue;
        bool wide = is_wide(&table[i]), good = value_good(values[i]);
        LaneSet *set = wide ? &graphs->amounts : &graphs->percents;
        int lane = spans[wide].first++;
        if (good && lane >= set->lanes) {
            set->wide = wide;
            lane_set_grow(set, spans[wide].total, graphs->thin, graphs->now_ms);
        }
        lane_set_put(set, lane, !good ? NAN : isfinite(values[i].number) ? values[i].number : INFINITY);
    }
}

void graphs_put_host(Graphs *graphs, const Value *signals) {
    put_table(graphs, SIGNALS, SIGNAL_COUNT, signals,
              (LaneSpan[]){{0, first_device_lane(0, false)}, {0, first_device_lane(0, true)}});
}

void graphs_put_device(Graphs *graphs, int device, int device_count, const Value *figures) {
    put_table(graphs, FIGURES, FIGURE_COUNT, figures,
              (LaneSpan[]){{first_device_lane(device, false), first_device_lane(device_count, false)},
                           {first_device_lane(device, true), first_device_lane(device_count, true)}});
}

void graphs_put_job(Graphs *graphs, const Value *figures) {
    put_table(graphs, JOB_FIGURES, JOB_FIGURE_COUNT, figures,
              (LaneSpan[]){{0, lanes_among(JOB_FIGURES, JOB_FIGURE_COUNT, false)},
                           {0, lanes_among(JOB_FIGURES, JOB_FIGURE_COUNT, true)}});
}

static Lane lane_of(const Graphs *graphs, const Metric *table, int index, int first) {
    bool wide = is_wide(&table[index]);
    return (Lane){wide ? &graphs->amounts : &graphs->percents, first + lanes_among(table, index, wide)};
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
