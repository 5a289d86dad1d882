// Follows the step that a log's lines print, across epochs, workers and restarts.
#pragma once

#include "joblog/line_event.h"

// What any line or bar has said of epochs. What is not known is NaN.
typedef struct {
    double last, total, steps_each;
    bool total_is_printed; // beside the epoch, and not as a setting
    bool from_zero;
    bool has_base;   // it is known whether they count from 0 or from 1, which a resumed run may not show
    int64_t changes; // how often `last` has changed
} Epochs;

typedef enum {
    MOVE_STALE, // behind what is known, as a slow worker's line is
    MOVE_SAME,
    MOVE_ON,
    MOVE_NEW_RUN,
} Move;

// Whether the printed step counts over the whole run, or starts again with each epoch.
typedef enum { SCOPE_UNSURE, SCOPE_RUN, SCOPE_EPOCH } StepScope;

// Zeroed memory has seen no step. What is not known is NaN.
typedef struct {
    bool begun;
    StepScope scope;
    double step, total; // as printed
    double first, stride, longest_stride;
    double moved; // by the last MOVE_ON
    double epoch, epochs_done;
    double epoch_steps; // as counted
    bool has_epochs;
    int64_t epoch_changes;  // at its last move
    double fell_to;         // the first of the steps behind it that have risen in a row
    double fallen_to;       // the last step behind it
    double fallen_to_epoch; // and its epoch
    int falls;              // how many of those have risen in a row
    bool expects_fall;      // the job has said that it starts again, so one step behind is enough
    double missed;          // how far the steps had risen by the time that they were taken for a new run
} Counter;

// Whether a count that moves by so much is more likely of examples than of steps. A batch holds a multiple of 16, and a
// loop that reports many steps at once takes a round number of them.
static inline bool is_whole_batches(double moved) {
    return moved > 0 && fmod(moved, 16) == 0 && fmod(moved, 1000) != 0;
}

// Takes the event's epoch, if it has one.
void epochs_note(Epochs *epochs, const LineEvent *event);
// How many epochs lie before this one.
double epochs_before(const Epochs *epochs, double epoch);

Move counter_update(Counter *counter, const LineEvent *event, const Epochs *epochs);
// These are over the whole run, or NaN.
double counter_step(const Counter *counter, const Epochs *epochs);
double counter_total(const Counter *counter, const Epochs *epochs);
// Some lines were not read.
void counter_skip(Counter *counter);
