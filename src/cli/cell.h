// Lets a notebook's `%%tputop` cell stand for a wrapped command. python/tputop/recorder.py starts `tputop record` with
// the kernel's pid in a variable. When the cell ends, it writes "SECONDS STATUS" to tputop's input.
#pragma once

#include "live/collector.h"

// The pid of the kernel whose cell is being recorded, or 0. Call it once, before any thread starts.
int cell_take_kernel(void);
// Gives the collector the cell's outcome, once the input is readable. A kernel that has died leaves none.
void cell_read_outcome(Collector *collector);
