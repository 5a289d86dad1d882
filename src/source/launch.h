// Finds out how a wrapped command runs each of its jobs, since that decides whether its status is the job's.
#pragma once

#include "model/sample.h"

// Zeroed memory stands for no command.
typedef struct {
    int pid;
    Launch launch; // of a job that is the command itself. It is kept for when the process has gone
    bool ended;

    // The last job whose ancestors were read, which spares reading them again for every sample.
    int last_job_pid;
    bool last_job_has_shell;
} WrappedCommand;

// Goes by the name that the command was given, for one that ends before it can be looked at. `program` may be NULL.
void launch_go_by_name(WrappedCommand *command, const char *program);
// Notes what kind of program the command is now. That can change, since a shell may replace itself with its job.
void launch_look_at_command(WrappedCommand *command);
// Does that too, and sets `launch` in the sample's wrapped jobs.
void launch_describe(WrappedCommand *command, Sample *sample);
