// A lane of history for each metric whose row asks for one.
#pragma once

#include "model/figure.h"
#include "model/lane.h"

// Those of a host and its devices, or of a job. Zeroed memory is empty.
typedef struct {
    LaneSet percents, amounts;
    int64_t now_ms;
    bool thin;
} Graphs;

void graphs_advance(Graphs *graphs, int64_t now_ms, bool hole);
// Each notes the values of its table as of now. A stale one counts as none.
void graphs_put_host(Graphs *graphs, const Value *signals);
void graphs_put_device(Graphs *graphs, int device, int device_count, const Value *figures);
void graphs_put_job(Graphs *graphs, const Value *figures);
// The metric must be one that is graphed.
Lane graphs_host_lane(const Graphs *graphs, Signal signal);
Lane graphs_device_lane(const Graphs *graphs, int device, Figure figure);
Lane graphs_job_lane(const Graphs *graphs, JobFigure figure);
void graphs_copy(Graphs *to, const Graphs *from);
void graphs_free(Graphs *graphs);
