// Decides from a live run's first sample whether there is anything to watch.
#pragma once

#include "live/plan.h"

// False, with an error that says what to try, if there is no TPU and no source answers.
bool presence_check(const Plan *plan, const Sample *first, Error *error);
