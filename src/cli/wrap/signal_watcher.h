// A small process that stands by in tputop's process group, and sees what tputop cannot. The kernel does not say
// whether a signal was sent to tputop alone or to its whole group, so the witness is asked whether it got one too.
// And while tputop is stopped with its job, the witness sees the job go on.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid;
    int fd;
} Witness;

// Call it before any thread starts, with every signal blocked. `command` is the job's part of `argv`.
Witness witness_start(char **argv, char **command);
bool witness_saw(const Witness *witness, int signal_number);
// Until the next call of any of these, SIGCONT goes to `sleeper`, as kill takes it, when `job` is not stopped.
void witness_watch(const Witness *witness, pid_t job, pid_t sleeper);
void witness_stop_watching(const Witness *witness);
void witness_stop(const Witness *witness);
