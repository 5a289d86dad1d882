// One run of the shell command of an --on-finding hook.
#pragma once

#include "live/shared.h"

#include <sys/types.h>

typedef struct {
    FindingId id;
    const char *command;
    pid_t pid;
    int errors_fd;   // a nameless file that takes its error output
    int64_t slow_ms; // when to say that it is slow, on the steady clock
} HookCommand;

// Starts the command with the facts of the finding in its environment. If it cannot, it says so in a notice.
bool hook_command_start(HookCommand *started, const char *command, const Model *model, const Finding *finding,
                        Shared *shared);
// Returns whether the command has ended, without waiting. A notice tells of one that has failed or is slow.
bool hook_command_has_ended(HookCommand *running, Shared *shared);
// Says that the command is still running, and leaves it to run.
void hook_command_leave(const HookCommand *running, Shared *shared);
