// A small process that stands by in tputop's process group, and sees what tputop cannot. The kernel does not say
// whether a signal was sent to tputop alone or to its whole group, so the witness is asked whether it got one too.
// And while tputop is stopped with its job, the witness sees the job go on.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid;
    int fd;
} SignalWatcher;

// Call it before any thread starts, with every signal blocked. `command` is the job's part of `argv`.
SignalWatcher signal_watcher_start(char **argv, char **command);
bool signal_watcher_saw(const SignalWatcher *watcher, int signal_number);
// Until the next call of any of these, SIGCONT goes to `sleeper`, as kill takes it, when `job` is not stopped.
void signal_watcher_watch(const SignalWatcher *watcher, pid_t job, pid_t sleeper);
void signal_watcher_stop_watching(const SignalWatcher *watcher);
void signal_watcher_stop(const SignalWatcher *watcher);
