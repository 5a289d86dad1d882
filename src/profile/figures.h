// Turns a tally into the figures of its profile, and withholds those that it cannot support.
#pragma once

#include "model/generation.h"
#include "tally.h"

// `generation` gives the peaks to a trace that does not name its chip. It may be NULL.
void figures_fill(TraceTally *tally, const Generation *generation);
