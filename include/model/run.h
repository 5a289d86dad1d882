// A run is the attempts that continue one another. The model works runs out from its jobs, so a live run, a recording,
// the history and a saved log all have them. Every job is an attempt of some run.
#pragma once

#include "model/cause.h"
#include "model/job.h"

// Past these limits the oldest run is dropped, and a run's oldest attempt stays only in its sums.
#define RUN_LIMIT 1024
#define ATTEMPT_LIMIT 4096

// What a run's time went on.
typedef enum {
    SPENT_PRODUCTIVE, // steps that were kept
    SPENT_REDONE,     // steps that a later attempt had to do again
    SPENT_DOWN,       // between two attempts
    SPENT_STARTING,
    SPENT_PAUSED, // saves, evaluations and stalls
    SPENT_UNKNOWN,
    SPENT_COUNT
} Spent;
extern const char *const SPENT_NAMES[SPENT_COUNT];

// Time, chip time and dollars by what they went on. What is not known is NaN.
typedef struct {
    double seconds[SPENT_COUNT], chip_s[SPENT_COUNT], usd[SPENT_COUNT];
    double steps_redone;
} TimeSplit;

// One launch of a run's program. Steps and losses are NaN where they are not known.
typedef struct {
    int job;                                 // the serial of its job. A job whose step falls goes on as another attempt
    int64_t start_ms, end_ms, start_wall_ms; // `end_ms` is the present while it runs
    Outcome outcome;
    Cause cause; // of its failure

    double first_step, last_step;      // that it logged
    double from_step;                  // the last step that was done before it began
    double checkpoint_step;            // the run's last durable one, as of `end_ms`
    double kept_step;                  // a later attempt went back to this step; else NaN
    int64_t stepping_ms, last_step_ms; // when its start-up was over, and when it last logged a step; or 0
    int64_t redone_ms;                 // from here to `end_ms` its work was lost; or 0

    double chips, price_usd;     // NaN where not known
    double seconds[SPENT_COUNT]; // these add up to the time from the end of the attempt before to `end_ms`
    double down_with_tpu_s;      // the part of the time before it in which the TPU was seen to exist
    double steps_redone;
    double usd_at_risk;    // as its job gives it
    double step_s;         // the mean of its productive steps
    double unlogged_s;     // the time after its last line in which it will have gone on stepping
    double tpu_seen_s;     // RunList.tpu_seen_s at `end_ms`
    int failures_in_a_row; // of the attempts just before it, that ended at the checkpoint that it began from
    bool seen_ending;      // else tputop lost sight of it, or it still runs
} RunAttempt;

typedef struct {
    int serial;           // from 1, in order of appearance, with gaps
    uint64_t stamp;       // changes when an attempt other than the last does
    RunAttempt *attempts; // oldest first. There is at least one
    int attempt_count, dropped_attempts;

    char name[RUN_NAME_SIZE];                        // as the user gave it, or ""
    char program[32], script[SCRIPT_SIZE], user[36]; // each "" where not known
    int host_id;                                     // of its last attempt
    int64_t start_ms, start_wall_ms;

    // These are NaN where they are not known.
    double first_step, last_step, total_steps, steps_a_line;
    double loss, best_loss;
    double checkpoint_step; // the last durable one
    int64_t checkpoint_ms;  // about when it took that step, or 0
    int saves;              // the durable checkpoints that it was seen to make
    double save_gap_s;      // the work between the last two of them
    double save_s;          // for which its last save blocked it
    double save_lag_s;      // for which it worked on before its last save was durable

    int interruptions;     // attempts before the last that did not finish
    int preemptions;       // those of them that are known to have been preempted
    TimeSplit before_last; // of all attempts but the last
} Run;

// Zeroed memory is empty.
typedef struct {
    Run *items; // in order of appearance
    int count, dropped, serials;
    double tpu_seen_s; // for which a TPU was seen to exist
    Timing timing;     // of the samples
} RunList;

typedef struct {
    TimeSplit split;
    double duration_s; // the six times add up to this
    double pct;        // the productive share of it
    double chip_s, usd;
    double lost_usd;             // on steps done twice, on being down, and on starting again
    double best_save_interval_s; // that would lose least, by the run's own saves and interruptions
} Goodput;

// The work that an interruption would lose now. All is NaN for a run that has ended, or whose saves cannot be seen.
typedef struct {
    double checkpoint_step, steps, seconds, usd;
} WorkAtRisk;

static inline const RunAttempt *run_last_attempt(const Run *run) {
    return &run->attempts[run->attempt_count - 1];
}

// With those that are no longer listed.
static inline int run_attempt_total(const Run *run) {
    return run->attempt_count + run->dropped_attempts;
}

// The run with this serial, as JobRecord.run gives it, or NULL.
const Run *runs_find(const RunList *list, int serial);
// Its name, else its script's, else its program's. It may be "".
const char *run_title(const Run *run);
// How many attempts in a row have failed at the run's present checkpoint. One that still runs is not counted, and once
// it has got past that checkpoint this is 0.
int run_failures_in_a_row(const Run *run);

// What is not known is NaN. A log without stamps tells nothing of the time between its attempts, so it has no `pct`.
Goodput run_goodput(const RunList *list, const Run *run);
WorkAtRisk run_work_at_risk(const Run *run);

void runs_copy(RunList *to, const RunList *from);
size_t runs_bytes(const RunList *list);
void runs_free(RunList *list);
