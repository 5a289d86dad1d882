// What the model keeps of a job: its clocks, windows, stops, totals and findings.
#pragma once

#include "base/clock.h"
#include "model/attempt_clock.h"
#include "model/divergence.h"
#include "model/failure.h"
#include "model/finding.h"
#include "model/graphs.h"
#include "model/level.h"
#include "model/progress_history.h"
#include "model/silence.h"
#include "model/totals.h"

// The rules can look back over this many windows.
#define RECENT_WINDOWS 24 // 2 min
// A job's usual duty cycle and speed are medians over this many windows, in which it worked or logged.
#define DUTY_BLOCK 60 // 5 min
#define SPEED_BLOCK 20
#define STOP_LIMIT 256
#define PAST_JOB_LIMIT 1024
// JobTrack.host has this value for a job that spans a pod, which is an attempt.
#define EVERY_HOST (-1)

// A span in which a running job's work stopped on all its devices.
typedef struct {
    int64_t from_ms;
    float seconds;
    float checkpoint_s; // for which Orbax says that it blocked the job
    EventKind cause;    // by the job's log
    bool early;         // so soon after work began that it may be start-up
} Stop;

// A job's stops so far, and what is needed to notice the next.
typedef struct {
    Stop *items; // the latest, oldest first
    int count;
    int64_t open_since_ms;    // when the current stop began, which counts only if it ends; or 0
    int64_t quiet_since_ms;   // since when a job that has worked shows no work, or 0
    double open_checkpoint_s; // Orbax's part in the current stop
    double worked_s;          // in all
    double longest_s;         // of its stops
    bool worked_since_stop;
    bool found_working; // it was already at work when first seen
    bool started;       // its start-up is over
    bool computing;     // one of its devices works now
} Stops;

// The means over a job's working devices at the end of a window; NaN where missing.
typedef struct {
    float duty, mxu, bandwidth, input_wait_pct;
    float median_duty;
} JobWindow;

// How a job ended, as model/outcome.c decides it.
typedef enum {
    OUTCOME_RUNNING, // when it was last seen
    OUTCOME_FINISHED,
    OUTCOME_FAILED,
    OUTCOME_LIKELY_FAILED, // it ended with no error in its log, as a killed job does
    OUTCOME_INTERRUPTED,   // by Ctrl-C, or by a request to end that it logged
    OUTCOME_ENDED_EARLY,   // short of its total, but after a save or an evaluation
    OUTCOME_ENDED,         // nothing says how
    OUTCOME_COUNT
} Outcome;

// What a job's run knows, and the job alone does not.
typedef struct {
    Value checkpoint_step;
    Value time_factor, cost_factor; // by which preemptions have stretched the time and the cost of the run's steps
} RunFigures;

// What a report says of a job, also long after it has ended.
typedef struct {
    int serial;        // from 1, in order of appearance
    int host_id;       // NO_HOST_ID for a job across a pod
    Job job;           // as last seen, with the derived figures
    DeviceSet devices; // all that it has had, where it has one host
    int64_t first_ms, last_ms, first_wall_ms;
    bool ended, seen_starting;
    bool holders_seen;            // its processes could be seen, on a pod those of every worker
    bool whole;                   // it has no devices on hosts that are not watched
    const Generation *generation; // or NULL
    Value exit_status;            // known only of a wrapped command
    int run;                      // the serial of its run, which changes when it is found to continue an earlier one
    RunFigures from_run;
    Outcome outcome;
    Failure failure;       // an attempt can have one before it has ended, while its workers wait at a barrier
    double steps, steps_s; // the steps that it was seen to take, and their time
    ProgressHistory progress_history;
    Silence silence;
    Divergence divergence;
    double run_s;                       // since its own start where that is known, else since it was first seen
    double price_usd;                   // of a chip-hour, or NaN
    Totals totals;                      // without dollars
    FindingSum findings[FINDING_COUNT]; // of the episodes that have ended
} JobRecord;

// A job that runs or has lately ended: its record, and what the graphs and the rules need besides.
typedef struct {
    Graphs graphs;
    Stops stops;
    ActiveFindings active_findings;
    JobRecord record;
    AttemptClock clock;
    bool run_is_settled; // it is known whether it continues an earlier run, and from which step
    int host;            // its place in the sample, or EVERY_HOST
    double chips;        // that it has now
    int64_t held_ms;     // when it last had any chips
    bool output_unseen;  // the worker that prints its progress is out of sight
    JobWindow windows[RECENT_WINDOWS];
    Level duty, speed;         // its usual and its recent level while it works
    JobFigure speed_unit;      // the figure that `speed` goes by
    double windowed_logged_at; // JOB_LOGGED_AT as of the last window
    int64_t queued_since_ms;   // since when requests have waited, or 0
} JobTrack;

// The jobs that no longer have a track. When the list is full, the job that took the least chip time is dropped.
typedef struct {
    JobRecord *items;
    int count, dropped;
    uint64_t stamp; // changes with the list, so that an unchanged list need not be copied
} PastJobs;

// Names a job as "python3 (pid 4242)", or by as much of that as is known.
ShortText job_title(const Job *job);
// Whether it has given up its chips, and stays listed only while its log is read to the end.
static inline bool job_has_let_go(const JobTrack *job) {
    return job->record.totals.most_devices && job->chips == 0;
}
// What chip time costs at the job's price, or NaN.
static inline double job_usd(const JobRecord *record, double chip_s) {
    return chip_s * record->price_usd / 3600;
}
