// Works out what the host did while a core had nothing to run.
#pragma once

#include "tally.h"

// Shares out the gaps of these cores among the activities in the tally's host events, and then keeps only the longest.
void blame_gaps(TraceTally *tally, CoreOps **cores, int count);
