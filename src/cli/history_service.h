// The work of a running history. The collector takes samples into memory, and the main thread writes them to the
// history's folder, so that only this thread ever waits for the disk.
#pragma once

#include "cli/options.h"
#include "history/keeper.h"

// What a history has decided before it starts.
typedef struct {
    KeeperSettings settings;
    KeeperStatus status; // what it tells other processes through its lock file
    int lock_fd;
    bool detached; // it runs in the background, and its parent waits to be released
} HistorySetup;

// Runs until it is stopped, and gives the exit status. The caller has taken the folder's lock.
int history_service_run(const HistorySetup *setup, const Options *options);
// Spells a duration for the history's messages, rounded up to a whole second.
ShortText history_duration_text(int64_t duration_ms);
