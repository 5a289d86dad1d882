// A small process that waits in tputop's process group, and sees two things that tputop cannot.
// The kernel does not say whether a signal was sent to tputop alone or to its whole group, so tputop asks the watcher
// whether it got the signal too. And while tputop is stopped along with its job, the watcher sees the job continue.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Both fields are -1 if the process could not be started. The calls below then do nothing.
typedef struct {
    pid_t pid;
    int fd;
} SignalWatcher;

// Call it before any thread starts, with every signal blocked. `command` is the job's part of `argv`.
SignalWatcher signal_watcher_start(char **argv, char **command);
// Whether the watcher got this signal too, which means that it was sent to the whole group. Asking uses it up.
bool signal_watcher_saw(const SignalWatcher *watcher, int signal_number);
// Until the next call of any of these functions, the watcher sends SIGCONT to `sleeper` whenever `job` is not stopped.
// As for kill, a negative `sleeper` is a process group.
void signal_watcher_watch(const SignalWatcher *watcher, pid_t job, pid_t sleeper);
void signal_watcher_stop_watching(const SignalWatcher *watcher);
// Ends the process.
void signal_watcher_stop(const SignalWatcher *watcher);
