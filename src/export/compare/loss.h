// Whether two runs have a different loss at the same steps.
#pragma once

#include "model/job.h"

// Writes a clause of a verdict, or "" where the losses are alike or the jobs have no steps in common.
void loss_say_difference(const JobRecord *before, const JobRecord *after, char *clause, size_t size);
