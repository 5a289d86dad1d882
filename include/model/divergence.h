// Tells when a job's training loss has left its earlier level for good.
#pragma once

#include "model/figure.h"

#define LOSS_READINGS 6

// Zeroed memory has seen no loss.
typedef struct {
    float losses[LOSS_READINGS]; // the latest, oldest first
    int count;
    double step, steps_apart; // of the last loss, and between the last two that differed
    double first;             // the run's first loss
    double level;             // the lowest at which it has been steady or falling, or 0
    int high_readings;        // how many in a row have been far above that
    double since_step;        // of the first of those, or NaN
    bool has_no_level;        // the loss is of a kind that hovers around 0, as in reinforcement learning
    bool holds;
} Divergence;

// Takes note of a job's new figures.
void divergence_observe(Divergence *divergence, const Value *was, const Value *is);
// The level that the loss has left, or NaN if it has not diverged. `is_over` says that no more losses will come.
double divergence_level(const Divergence *divergence, const Value *figures, bool is_over);
