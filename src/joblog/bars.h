// Follows a log's progress bars, and picks the one that counts the training's steps.
#pragma once

#include "counter.h"

#define BAR_LIMIT 6

// How sure it is that a bar is the training's.
typedef enum { RANK_NONE, RANK_ENDLESS, RANK_UNLABELLED, RANK_LABELLED, RANK_WITH_LOSS, RANK_STATED } BarRank;

typedef enum { UNIT_UNSEEN, UNIT_EXAMPLES, UNIT_STEPS } BarUnit;

// One bar, through all the rounds in which it is drawn anew. What is not known is NaN.
typedef struct {
    BarRank rank;
    BarRole role;
    const char *format;
    bool has_means;  // as Keras's has: its step time is the mean of the epoch so far, and headings name its epochs
    bool spans_run;  // it is not drawn anew for each epoch
    bool had_loss;   // a loss has been printed since it was first drawn
    bool proven;     // though it has no label, losses come with it
    bool has_rival;  // something else in its epoch may be the training: a second round, an older bar or lines of losses
    bool has_waited; // another bar or an evaluation has come since its timing began
    bool skipped;    // some of its frames were not read
    BarUnit unit;    // as its moves suggest
    double count, total;
    double before; // the steps of its earlier rounds
    int rounds;
    int64_t moves; // in this round
    double epoch;
    double elapsed_s, step_s;   // of its last frame
    double moved_at_s, spent_s; // its clock when it last moved, and its time in earlier rounds
    double arrival_s;           // of its last frame
    double paused_s;            // between the end of the last round's steps and its last frame, as for validation
    double timing_from_count, timing_from_s;    // where the next timing starts
    int64_t born, seen;                         // in frames of all bars
    int64_t first_epoch_changes, epoch_changes; // the epochs' changes at its first frame and at its last
} ProgressBar;

// Zeroed memory has seen no bar.
typedef struct {
    ProgressBar items[BAR_LIMIT];
    ProgressBar *leader, *latest;
    bool skipped;
    int64_t frames; // a line with a loss or an epoch counts as one too
} ProgressBars;

// What one frame came to.
typedef struct {
    Move move;            // MOVE_STALE also for a bar that is not the training's
    bool evaluates;       // it is an evaluation's bar
    bool counts_epochs;   // its loss is the training's all the same
    double moved, took_s; // steps since it last moved, and their time
    double step_s;        // a new timing
    bool is_mean;
} BarNews;

BarNews bars_update(ProgressBars *bars, const LineEvent *frame, Epochs *epochs, double stated_total,
                    int64_t arrival_ms);
// A line with the training's loss has come, which tells that the bar beside it is the training's.
// `last_epoch` is the one that the loss before it named.
void bars_note_loss(ProgressBars *bars, const LineEvent *line, double last_epoch);
// The run's closing means have come, so the bar before them was of the whole run.
void bars_note_summary(ProgressBars *bars);
void bars_skip(ProgressBars *bars);
// Whether it has only ever moved by whole batches, as after tqdm's update(64).
bool bar_counts_examples(const ProgressBar *bar);
// Whether the log shows that the bar counts the training's steps, and not epochs, examples or an evaluation's batches.
bool bar_counts_steps(const ProgressBar *bar, const Epochs *epochs, bool is_live);
// These are over the whole run, or NaN.
double bar_step(const ProgressBar *bar);
double bar_total(const ProgressBar *bar, const Epochs *epochs);
