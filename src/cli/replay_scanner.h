// The thread that takes the collector's place in a replay. It reads the whole file behind the screen, for the timeline
// and the keyframes, and then follows the file as it grows.
#pragma once

#include "live/shared.h"
#include "model/keyframes.h"
#include "stored_run.h"

typedef struct {
    Shared shared;
    Keyframes *keyframes;
    const char *path;
    Reader *reader;
    Model *model;
} ReplayScanner;

// Opens a reader of its own on the run, and queues the warnings that opening the run gave.
void replay_scanner_init(ReplayScanner *scanner, const StoredRun *run, const Settings *settings);
// The thread's function, whose argument is the scanner. It returns when `shared` is stopped, or the file cannot be
// read.
void *replay_scanner_run(void *argument);
void replay_scanner_free(ReplayScanner *scanner);
