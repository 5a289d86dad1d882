// Gathers what this host's jobs say of themselves, in their output and on their metrics pages. This is the folder's
// only entry: it keeps a log reader for each job, and runs on the collector's thread.
#pragma once

#include "../shared/polling.h"

typedef struct JobOutputs JobOutputs;

JobOutputs *outputs_open(const Polling *polling);
// Starts to follow the jobs that the host lists, and notices those that have ended.
void outputs_follow(JobOutputs *outputs, const Host *host);
// Does the work that is due, and returns when it next has to run, on the steady clock.
int64_t outputs_step(JobOutputs *outputs);
// Whether a first snapshot should wait for a log or a page. That is never for long.
bool outputs_starting(const JobOutputs *outputs);
// Adds what the jobs say to the host's jobs, and lists those that have just ended or hold no chip.
void outputs_fill(JobOutputs *outputs, Host *host);
// Gives the last lines of a job that runs or has lately ended. `lines` must be empty, and is left alone if no such job
// is known.
void outputs_lines(JobOutputs *outputs, OutputRequest request, OutputLines *lines);
// Waits a moment for the jobs' last lines, when the run ends. Returns whether they hold a step that no sample has
// shown.
bool outputs_finish(JobOutputs *outputs, bool command_ended);
void outputs_close(JobOutputs *outputs);
// Whether no job is on its way out of the samples.
bool outputs_none_ending(const JobOutputs *outputs);
