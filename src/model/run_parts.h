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

// run_join.c
// Joins a job's run, which has that one attempt, to an earlier run if it continues one. Returns whether that question
// is settled. It may move runs in the list.
bool run_join(Model *model, JobTrack *job);

// goodput.c
// Adds an attempt's time to a sum, or with a `sign` of -1 takes it out.
void time_split_add(TimeSplit *sum, const RunAttempt *attempt, int sign);
// Notes that a later attempt began from `step`, so that the work of the attempts before the last is lost beyond it.
void run_go_back_to(Run *run, double step);
