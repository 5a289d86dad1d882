// Finds out how a wrapped command runs each of its jobs, since that decides whether its status is the job's.
#pragma once

#include "model/sample.h"

// Zeroed memory stands for no command.
typedef struct {
    int pid;
    Launch launch; // of a job that is the command itself. It is kept for when the process has gone
    bool ended;
} WrappedCommand;

// Looks at the command, and sets `launch` in the sample's wrapped jobs.
void launch_describe(WrappedCommand *command, Sample *sample);
