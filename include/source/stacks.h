// Samples a job's Python through py-spy, which reads its memory and never pauses it.
#pragma once

#include "model/stacks.h"
#include "source/subject.h"

// Fills in all but the verdict. Once `stop_fd` is readable it ends early, and keeps what it has.
bool stacks_sample(const JobProcess *subject, const char *root, int seconds, int stop_fd, Stacks *stacks, Error *error);
