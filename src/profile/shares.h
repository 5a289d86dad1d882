// Adds the ops up by name, by category and by source line.
#pragma once

#include "tally.h"

// The sums over some ops, on all devices.
typedef struct {
    double ps, runs, flops, flows[FLOW_COUNT], output_bytes, padded_bytes;
    // These are parts of `ps`.
    double waiting_ps, collective_ps, feeding_ps, sending_ps;
    double moving_ps;   // in ops of any of those four kinds
    double unknown_ps;  // in custom or unnamed ops that report no FLOPs
    double unnamed_ps;  // in ops whose names are lost
    double sourced_ps;  // in ops that have a source line
    double flowless_ps; // in ops that do not say which memory they use

    double impossible_flops; // of custom calls that claim more than the peak
} OpTotals;

// Fills in the profile's lists of ops, categories and source lines, and gives the sums over all ops.
OpTotals shares_list(const TraceTally *tally);
// Whether the trace says which memory the bytes are in. If not, they are only the most that HBM can have moved.
bool shares_know_memories(const OpTotals *work);
// Which of compute and the memories is nearest its peak.
Bound shares_bound(const TraceTally *tally, const OpTotals *work);
