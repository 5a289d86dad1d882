// Follows a log's progress bars, and picks the one that counts the training's steps.
#pragma once

#include "bars.h"
#include "counter.h"

#define METER_LIMIT 6

// How sure it is that a bar is the training's.
typedef enum { RANK_NONE, RANK_ENDLESS, RANK_UNLABELLED, RANK_LABELLED, RANK_WITH_LOSS, RANK_STATED } Rank;

// One bar, through all the epochs in which it is drawn anew.
typedef struct {
    Rank rank;
    BarStyle style;
    Words label;
    Count count;
    double before;               // steps of its earlier rounds, or NaN
    int rounds;                  // that it has begun anew
    int64_t moves;               // in this round
    double epoch;                // of this round, or NaN
    double elapsed_s, step_s;    // of its last frame
    double moved_at_s;           // `elapsed_s` when it last moved
    double spent_s;              // in its earlier rounds
    double timed_at, timed_at_s; // where the next timing starts
    int64_t born, seen;          // in frames of all bars
    int64_t lines_seen;
    int64_t born_in, epoch_changes; // the epochs' changes at its first frame and at its last
    bool skipped;
} ProgressBar;

// Zeroed memory has seen no bar.
typedef struct {
    ProgressBar items[METER_LIMIT];
    ProgressBar *leader, *latest;
    bool skipped;
    int64_t frames;
    int64_t lines; // of progress, between the frames
} ProgressBars;

typedef struct {
    Move move;            // MOVE_STALE also for a bar that is not the training's
    bool evaluates;       // it is an evaluation's bar
    bool counts_epochs;   // its loss is the training's all the same
    double moved, took_s; // steps since it last moved, and their time, or NaN
    double step_s;        // a new timing, or NaN
    bool is_mean;
} Tick;

Tick meters_update(ProgressBars *meters, const Frame *frame, Epochs *epochs, double stated_total);
// A line with a step's loss came while the latest bar ran.
void meters_note_loss(ProgressBars *meters);
void meters_skip(ProgressBars *meters);
// Over the whole run, or NaN.
double meter_step(const ProgressBar *meter);
double meter_total(const ProgressBar *meter, const Epochs *epochs);
