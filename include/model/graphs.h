// Keeps the past values of each metric that is marked METRIC_GRAPHED, in a lane of its own, for the graphs to draw.
#pragma once

#include "model/figure.h"
#include "model/lane.h"

// The graphs of a host and its devices, or of a job. Zeroed memory is empty.
typedef struct {
    LaneSet percents, amounts;
    int64_t now_ms;
    bool thin; // less time is kept, to save memory
} Graphs;

// Moves on to `now_ms`. The latest values carry over, unless a hole lies in between.
void graphs_advance(Graphs *graphs, int64_t now_ms, bool hole);
// These note the current values of a whole table of metrics. A stale value counts as missing.
void graphs_put_host(Graphs *graphs, const Value *signals);
void graphs_put_device(Graphs *graphs, int device, int device_count, const Value *figures);
void graphs_put_job(Graphs *graphs, const Value *figures);
// These give the lane of a metric, which must be one that is graphed.
Lane graphs_host_lane(const Graphs *graphs, Signal signal);
Lane graphs_device_lane(const Graphs *graphs, int device, Figure figure);
Lane graphs_job_lane(const Graphs *graphs, JobFigure figure);
void graphs_copy(Graphs *to, const Graphs *from);
void graphs_free(Graphs *graphs);
