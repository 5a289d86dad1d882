// Sweeps through a core's ops in order of time. Each moment goes to the innermost op that runs in it, or to a gap.
#pragma once

#include "tally.h"

// Gives the time of an event on the core's timeline, by the device's clock if the event has that.
Interval core_place(CoreOps *core, const TraceTime *when);
// Adds one run of an op. `flops` counts only if it is above 0, which means that the event has its own.
void core_add_op(TraceTally *tally, CoreOps *core, int op, const TraceTime *when, double flops);
// Adds a time for which the profiler dropped events.
void core_add_drop(TraceTally *tally, CoreOps *core, const TraceTime *when);
// Brings the tally's count of the core's memory up to date, after it has grown or shrunk.
void core_count_memory(TraceTally *tally, CoreOps *core);
// Sweeps the ops that are still held back, and frees the sweep's memory. No op may be added after it.
void core_end_sweep(TraceTally *tally, CoreOps *core);
// Ends the sweep if need be, and then takes the time of dropped events out of the core's gaps.
void core_finish(TraceTally *tally, CoreOps *core);
// Frees the core, whose steps must have been freed already.
void core_free(CoreOps *core);
