// Stands in for a wrapped job towards whoever started tputop: signals go down to the job, and its stops come up.
// tputop has to stay the job's parent, as no other process can learn its status or hold the prompt for the report.
// The job stays in tputop's process group, so keys, pipelines and `kill %1` need no help unless it leaves.
#pragma once

#include "live/shared.h"
#include "relay.h"
#include "signal_watcher.h"

// Waits for the job to end, printing the collector's notices meanwhile, and returns its wait status.
// Every signal must be blocked, in every thread.
int job_control_wait(pid_t job, const SignalWatcher *watcher, const Relay *relay, Shared *shared);
