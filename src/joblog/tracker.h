// Joins what a log's lines and bars say into one run of training.
#pragma once

#include "meters.h"
#include "pace.h"
#include "producers.h"
#include "timing.h"

enum { WORK_TOKENS, WORK_EXAMPLES, WORK_TFLOPS, WORK_COUNT };

// How a loss was tied to the run. One that is tied less well than those before it is a summary, or something else's.
typedef enum { TIE_NONE, TIE_LOOSE, TIE_NAMED, TIE_PLAIN } Tie;

typedef struct {
    Epochs epochs;
    Counter counter;
    ProgressBars meters;
    StepTimers timing;
    Pace pace;
    RecentValues rates[WORK_COUNT];
    Coverage covers[WORK_COUNT];
    double stated_total, likely_total;
    double step, loss;
    bool has_loss, trains;
    Tie tie;
    Words loose_words, odd_words; // of the lines whose loss has no step, and of the last that differed
    int loose_lines;
    bool bar_agrees; // with the lines' step
    bool summed_up;  // the run's closing summary has begun
    int64_t moves;   // of the lines, in this run
    unsigned given;  // the figures that this step has had
} Tracker;

// What a line or a frame came to.
typedef struct {
    bool recorded; // `record` is to be told
    bool advanced;
    bool evaluated;
    bool loss_broke; // it is not finite, and was before
    LogRecord record;
} LineResult;

void tracker_init(Tracker *tracker);
// Whether tracker_line may use the line, and so needs its time.
bool tracker_wants(const Fields *fields, unsigned traits);
void tracker_line(Tracker *tracker, Fields *fields, unsigned traits, const LineTime *moment, LineResult *result);
void tracker_frame(Tracker *tracker, const Frame *frame, const LineTime *moment, LineResult *result);
// The job has said, in words, that its loss is no longer finite.
void tracker_diverge(Tracker *tracker, double loss);
void tracker_skip(Tracker *tracker);
// Fills in the figures of training.
void tracker_progress(const Tracker *tracker, LogSpan span, LogProgress *progress);
