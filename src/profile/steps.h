// Works out how long a core's step is. The job's own marks say, or else the runs of the program that takes most time.
#pragma once

#include "tally.h"

// Adds a run of the program whose text id is `name`, or for 0 a step that the job marked.
void steps_add(TraceTally *tally, CoreOps *core, int name, const TraceTime *when);
// Sets the core's step time, its number of steps and when its work began. The core's sweep must have ended.
void steps_finish(const TraceTally *tally, CoreOps *core);
// Frees the runs, and keeps what steps_finish made of them.
void steps_free(CoreOps *core);
