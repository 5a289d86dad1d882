// Samples a job's Python through py-spy, which reads its memory and never pauses it.
#pragma once

#include "model/stacks.h"
#include "source/subject.h"

// A rate that is a prime does not keep time with a step.
typedef struct {
    int seconds, samples_a_second;
} StackPace;

// Fills in all but the verdict. Once `stop_fd` is readable it ends early, and keeps what it has.
bool stacks_sample(const JobProcess *subject, const char *root, StackPace pace, int stop_fd, Stacks *stacks,
                   Error *error);
// What an error of stacks_sample says of the access, when only its text has come from a worker.
StackAccess stacks_access_by_error(const char *text);
