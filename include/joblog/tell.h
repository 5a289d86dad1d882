// Puts what a log says into a sample.
#pragma once

#include "joblog/joblog.h"
#include "model/sample.h"

// Sets a job's stated figures, its kind if it has none, and all of `log` but how the output is read.
void joblog_tell(const LogProgress *progress, const LogFacts *facts, Job *job);
// `step` is the job's last when it was logged. The caller sets `job` and `age_s`.
Event joblog_event(const LogEvent *event, double step);
