// The recorder's side of `%%tputop`, whose cell stands for a wrapped command. python/tputop/recorder.py is the other.
// It names its kernel in a variable, and when the cell ends it writes "SECONDS STATUS" to the recorder's input.
#pragma once

#include "live/collector.h"

// The kernel whose cell is being recorded, or 0. Call it once, before any thread starts.
int cell_take_kernel(void);
// Gives the collector the cell's outcome, once the input is readable. A kernel that has died leaves none.
void cell_read_outcome(Collector *collector);
