// The one place that decides how a job ended. Findings, hooks, the screen and reports all go by its answer.
#pragma once

#include "model/model.h"

// A shell's status for a process that a signal ended is this plus the signal.
#define SIGNAL_STATUS 128

// Weighs the job's own status, its log, its last step and the status of the command that ran it.
Outcome outcome_decide(const Model *model, const JobRecord *record);
// Weighs that answer for an attempt against the verdict on its workers.
Outcome outcome_of_attempt(const Model *model, const JobRecord *record);
// What a wrapped command's status says by itself.
Outcome outcome_of_status(int status);
// The kernel's kill for want of memory that came just before the job's end, or NULL.
const PastEvent *outcome_oom_kill(const Model *model, const JobRecord *record);
// The cause that a log's ending stands for, where nothing says more.
Cause outcome_cause_of_ending(EventKind ending, int signal);
// Whether a log says only that its slice has stopped, as it may when the workers of a finished job exit one by one.
bool outcome_may_be_teardown(const LogFailure *log);

// Notes that a job has ended while its worker was out of sight, so that the end of its output was never read.
void outcome_note_unseen_end(JobRecord *record);
bool outcome_end_was_unseen(const JobRecord *record);

bool outcome_is_failure(Outcome outcome);
// Words that begin a sentence, such as "Finished" or "Likely failed".
const char *outcome_title(Outcome outcome);
// The word for JSON: "running", "finished", "failed" or "ended".
const char *outcome_key(Outcome outcome);
