// Fills in those figures of a profile that come from the cores' timelines: busy and idle time, gaps and steps.
#pragma once

#include "tally.h"

// Lists the profile's devices, and sets its means over them. The tally must have a core.
void core_figures_fill(const TraceTally *tally);
