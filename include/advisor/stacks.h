// Says what the samples of a job's stacks mean, and what to do about it.
#pragma once

#include "model/stacks.h"

// Fills in the verdict.
void advisor_judge_stacks(Stacks *stacks);
