// What the files that work out runs share. It is private to this folder.
#pragma once

#include "model/model.h"

// run.c
Run *runs_find_to_change(RunList *list, int serial);
void runs_remove(RunList *list, Run *run);

static inline RunAttempt *run_last_to_change(Run *run) {
    return &run->attempts[run->attempt_count - 1];
}

// run_attempt.c
// Begins the attempt that a job is now in. `not_before_ms` is the end of the job's attempt before, or 0.
RunAttempt run_attempt_begin(const Model *model, const JobRecord *record, int64_t not_before_ms);
// Brings the last attempt of a run, which is this job's, up to the current sample.
void run_attempt_update(const Model *model, JobTrack *job, Run *run);

// run_match.c
// Where a job began.
typedef enum { ORIGIN_UNDECIDED, ORIGIN_FRESH, ORIGIN_RESUMED } OriginKind;
typedef struct {
    OriginKind kind;
    double least_step, most_step; // the bounds on the last step that was done before it
    double likely_step;           // for want of a checkpoint between them
} AttemptOrigin;

// `own` is the job's run so far.
// `earlier_stride` is the number of steps between two lines of the run that the job may continue.
AttemptOrigin run_origin_of(const Model *model, const JobTrack *job, const Run *own, double earlier_stride);
// The earlier run that the job continues, or NULL.
Run *run_find_earlier(Model *model, const JobTrack *job, const Run *own);
// Whether `between` is only a launch of the same program that died before its first step, after `run` and before `own`.
bool run_is_failed_launch(const Run *between, const Run *run, const Run *own);

// run_join.c
// Joins a job's run, which has that one attempt, to an earlier run if it continues one. Returns whether that question
// is settled. It may move runs in the list.
bool run_join(Model *model, JobTrack *job);

// goodput.c
// Adds an attempt's time to a sum, or with a `sign` of -1 takes it out.
void time_split_add(TimeSplit *sum, const RunAttempt *attempt, int sign);
// Notes that a later attempt began from `step`, so that the work of the attempts before the last is lost beyond it.
void run_go_back_to(Run *run, double step);
