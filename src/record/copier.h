// The writer's work: copying the backlog to the file, and keeping account of what did not get there.
#pragma once

#include "lines.h"
#include "record/writer.h"
#include "target.h"

typedef struct {
    WriterListener listener;
    Target target;
    RecordLines lines;
    ZSTD_CCtx *zstd; // NULL for plain text
    Buf unwritten;
    bool in_frame, unflushed;       // a zstd frame is open; zstd holds text that it has not given back
    bool lost_place;                // lines were lost, so more are left out until a stretch opens
    bool earlier_runs;              // the file held samples when it was opened
    bool reader_gone;               // of a pipe
    int64_t start_offset, first_ms; // of the first sample that should be in the file
    int64_t taken_ms;               // of the last sample that has gone into `unwritten`
    _Atomic int64_t written_ms;     // of the last sample that has reached the file
    int64_t synced_ms, stored_ms;   // on the steady clock
    bool is_urgent;                 // the machine may be about to stop
    Error loss;                     // the latest that cannot be made good, or empty
} Copier;

// Continues or creates a file. `last` is set to its last sample, or to zeros.
bool copier_open(Copier *copier, const char *path, Stamp *last, Error *error);
// Creates a file under a name that is free.
bool copier_create(Copier *copier, const char *path, Error *error);
// Copying starts at an offset at which a stretch opens.
void copier_start_at(Copier *copier, Backlog *backlog, int64_t offset);
// Writes what is new, and with `last` ends the stream. What it fails to write is tried again by the next call.
bool copier_catch_up(Copier *copier, bool last, Error *error);
void copier_close(Copier *copier);
void copier_free(Copier *copier);
