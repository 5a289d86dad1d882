// The collector's loop. Ticks come at a fixed pace. Each starts the polls that are due, waits a moment for their
// answers, and takes a sample, which goes to the backlog, the model, the hooks and the front end.
#pragma once

#include "live/collector.h"

// Runs until it is stopped or has done what was asked, and closes the recording.
bool rounds_run(Collector *collector, Error *error);
