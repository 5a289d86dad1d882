// Holds a live run's backlog, which is its recording in memory, and the writer that may copy it to a file.
// The collector adds the samples, and the front end may start or stop the file.
#pragma once

#include "live/shared.h"
#include "record/writer.h"

typedef struct {
    Shared *shared;
    Backlog *backlog;
    bool is_only_purpose; // the run only records, and so stops when the reader of its pipe has gone

    pthread_mutex_t lock; // guards all below
    Writer *writer;       // or NULL
    bool writer_started;
    Writer **finishing; // earlier writers, which may still be writing their last samples
    int finishing_count;
    bool incomplete; // a file was closed with samples missing
    bool stuck;      // a writer could not be stopped, and may still read the backlog
} Recorder;

void recorder_init(Recorder *recorder, Shared *shared);
// Records to `path` from the next live sample on.
bool recorder_open(Recorder *recorder, const char *path, Error *error);
// Where the run's clock must start, so that its samples follow any that the file already holds.
int64_t recorder_origin_ms(const Recorder *recorder);
// Adds a sample to the backlog. One that is not live is from before the run, and does not start the file.
void recorder_add(Recorder *recorder, const Sample *sample, bool is_live);
// Saves the backlog to a new file and keeps recording, or stops recording. It never waits for the disk: a notice says
// how it went.
void recorder_toggle(Recorder *recorder);
// Whether it is recording to a file.
bool recorder_is_active(Recorder *recorder);
// Whether it is recording to a file that does not take the samples.
bool recorder_is_failing(Recorder *recorder);
// Closes the files, within a deadline, and reports in a notice what could not be written.
void recorder_close(Recorder *recorder);
void recorder_free(Recorder *recorder);
