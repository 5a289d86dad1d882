// Tells when a job's training loss has left its earlier level for good. It works on the loss's logarithm, so that a
// step of one size means the same factor at any level.
#pragma once

#include "model/figure.h"

#include <stdint.h>

// Zeroed memory has seen no loss.
typedef struct {
    int64_t count;            // of the readings that were not high
    double step, steps_apart; // of the last loss, and between the last two that differed
    double first, last;       // of those readings
    double mean, swing;       // running means of the logarithm, and of its change from one reading to the next
    double level;             // the lowest mean loss at which it has been steady or falling, or 0
    int rises;                // how many of those readings in a row have risen
    int high_readings;        // how many in a row have been far above that
    double high_sums[2];      // of their logarithms: the earlier half, and the later
    double since_step;        // of the first of them, or NaN
    bool has_no_level;        // the loss is of a kind that hovers around 0, as in reinforcement learning
    bool holds;
    bool recovered; // it did hold, but the loss has come back
} Divergence;

// Takes note of a job's new figures.
void divergence_observe(Divergence *divergence, const Value *was, const Value *is);
// The level that the loss has left, or NaN if it has not diverged. `is_over` says that no more losses will come.
double divergence_level(const Divergence *divergence, const Value *figures, bool is_over);
