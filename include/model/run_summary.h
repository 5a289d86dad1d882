// What a table of runs says of one run. It holds no pointer, so it outlives its model and can be stored as it is.
#pragma once

#include "model/model.h"

#define RUN_CURVE_POINTS 12
// So many runs on either side count as nearby, which takes in a sweep and leaves out last month's.
#define NEARBY_RUNS 20

// What is not known is NaN, 0 or "".
typedef struct {
    char name[RUN_NAME_SIZE];  // as the user gave it
    char title[RUN_NAME_SIZE]; // what it is called: by that name, by its arguments or by its script
    char script[SCRIPT_SIZE];
    char settings[JOB_SETTINGS_SIZE];
    int64_t start_ms, end_ms, start_wall_ms; // the wall time only where it is a real one
    Outcome outcome;
    int attempts;
    bool simulated, guessed;
    double from_step, last_step;
    Value loss; // the last, which may itself be NaN
    double best_loss, step_s, mfu_pct;
    float curve[RUN_CURVE_POINTS]; // the loss from the first step to the last
    double duration_s, goodput_pct, usd;
    bool usd_is_upper_bound;
    ShortText goodput_words, usd_words; // as a table shows them
    ShortText cost_scope;               // as summary_cost_scope gives it
} RunSummary;

// The last of its jobs that logged a step, or else its last. It is NULL if that has been dropped.
const JobRecord *run_summary_main_record(const Model *model, const Run *run);
// Whether so much of the run's time is unknown that its goodput may well be more.
bool run_goodput_is_lower_bound(const Goodput *goodput);
// "78%", or "78%+" for a lower bound, or "".
ShortText run_spell_goodput(const Goodput *goodput);
RunSummary run_summarize(const Model *model, const Run *run);
// One of the run's logged figures as a table shows it: with "~" before a guess, and "" if it is not known.
ShortText run_summary_spell(const RunSummary *run, JobFigure figure, Value value);
// Its outcome as a table shows it, such as "finished" or "likely failed".
const char *run_summary_outcome_words(const RunSummary *run);
// Gives those settings of `runs[index]` that differ from a nearby run's of the same script. `differing` has
// JOB_SETTINGS_SIZE bytes. The runs must be in order of time.
void run_summary_differing_settings(const RunSummary *const *runs, int count, int index, char *differing);
