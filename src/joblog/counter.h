// Follows the step that a log's lines print, across epochs, workers and restarts.
#pragma once

#include "fields.h"

// What any line or bar has said of epochs. What is not known is NaN.
typedef struct {
    double last, total, steps_each;
    bool from_zero;
    int64_t changes;
} Epochs;

typedef enum {
    MOVE_STALE, // behind what is known, as a slow worker's line is
    MOVE_SAME,
    MOVE_ON,
    MOVE_NEW_RUN,
} Move;

typedef enum { SCOPE_UNSURE, SCOPE_RUN, SCOPE_EPOCH } StepScope;

// Zeroed memory has seen no step.
typedef struct {
    bool begun;
    StepScope scope;
    Count count; // as printed
    Words key;
    double first, stride;
    double moved;       // by the last MOVE_ON, or NaN
    double epoch;       // in which it is, or NaN
    double epochs_done; // or NaN
    double epoch_steps; // as seen, or NaN
    bool has_epochs;
    int64_t epoch_changes; // at its last move
    double fallen_to;      // the last step behind it
    int falls;             // how many of those have risen in a row
} Counter;

void epochs_clear(Epochs *epochs);
void epochs_note(Epochs *epochs, Count epoch);

Move counter_update(Counter *counter, const Fields *fields, bool in_epoch, const Epochs *epochs);
// Over the whole run, or NaN.
double counter_step(const Counter *counter, const Epochs *epochs);
double counter_total(const Counter *counter, const Epochs *epochs);
// Some lines were not read.
void counter_skip(Counter *counter);
