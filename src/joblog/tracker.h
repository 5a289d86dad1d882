// Joins what a log's lines and bars say into one run of training.
#pragma once

#include "bars.h"
#include "timing.h"

// How a loss was tied to the run. One that is tied less well than those before it is a summary, or something else's.
typedef enum { TIE_NONE, TIE_LOOSE, TIE_TO_EPOCH, TIE_PART_TO_STEP, TIE_TO_STEP } LossTie;

// A rate's mean since the start, as it stood at some time.
typedef struct {
    double per_s, elapsed_s;
} RunningMean;

// The number of steps that a run's settings give, or 0.
typedef struct {
    double sure, likely;
} StatedTotals;

// What is not known is NaN.
typedef struct {
    Epochs epochs;
    Counter counter;
    ProgressBars bars;
    StepTimers timing;
    Pace pace;
    RecentValues rates[WORK_RATE_COUNT];
    Coverage covers[WORK_RATE_COUNT];
    RunningMean running_means[WORK_RATE_COUNT];
    double examples_per_epoch; // where the log states it
    StatedTotals totals, next_totals;
    double step, loss, eval_loss, reward;
    double final_step;            // as the job's last line gives it
    double first_step, best_loss; // of this run
    bool has_skipped;  // lines were passed over in this run, so the first step that was read may not be its first
    double loss_epoch; // that the last loss named
    bool has_loss, trains;
    const char *step_format, *loss_format; // NULL for a guess
    LossTie tie;
    bool bar_agrees;               // with the lines' step
    bool overrun;                  // its bar has gone past its total, so it counts something other than steps
    bool lines_give_loss;          // with their step, by a format
    bool evaluating;               // the log has said so since its last step
    bool is_timed_by_summary;      // nothing but its closing mean gave a step time
    bool is_live;                  // lines arrive as they are written
    int64_t overrun_epoch_changes; // at the last frame of a bar that counts no steps
    int64_t moves;                 // of the lines, in this run
    unsigned given;                // the figures that this step has had
} Tracker;

// What a line came to.
typedef struct {
    bool recorded; // `record` is to be told
    bool advanced;
    bool evaluated;
    bool loss_broke; // it is not finite, and was before
    LogRecord record;
} LineResult;

// A record that knows nothing.
extern const LogRecord EMPTY_RECORD;

void tracker_init(Tracker *tracker);
// `result` starts zeroed.
void tracker_take(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result);
void tracker_skip(Tracker *tracker);
// The step that the job is at just now. It is NaN where the job may have taken more since its last line.
double tracker_present_step(const Tracker *tracker);
// Fills in the figures of training.
void tracker_progress(const Tracker *tracker, LogSpan span, LogProgress *progress);
