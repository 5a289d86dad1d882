// A live run's backlog, and the file that it may be copied to. The collector feeds it; the front end may switch the
// file.
#pragma once

#include "record/writer.h"
#include "shared.h"

typedef struct {
    Shared *shared;
    Backlog *backlog;
    pthread_mutex_t lock; // of those below
    Writer *writer;
    char *path;
    bool started, created, failing, incomplete;
} Recorder;

void recorder_init(Recorder *recorder, Shared *shared);
// Records to `path` from the next live sample on.
bool recorder_open(Recorder *recorder, const char *path, Error *error);
// Where the run's clock must start.
int64_t recorder_origin_ms(const Recorder *recorder);
void recorder_add(Recorder *recorder, const Sample *sample, bool live);
// Saves the history held so far to a new file and keeps recording, or stops. Says which in a notice.
void recorder_toggle(Recorder *recorder);
bool recorder_active(Recorder *recorder, bool *failing);
// Closes the file, and reports in a notice if some of it could not be written.
void recorder_close(Recorder *recorder);
void recorder_free(Recorder *recorder);
