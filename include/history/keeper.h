// Writes the history, one volume after another, and deletes the oldest volumes. Its calls wait for the disk.
#pragma once

#include "history/archive.h"

typedef struct {
    Folder folder;
    int64_t keep_ms, limit_bytes; // how much time and room the history may take
    int64_t sources;              // a digest of where the samples come from
    bool simulated;
} KeeperSettings;

typedef struct Keeper Keeper;

// The caller must hold the folder's lock. Gives NULL if the folder cannot be read.
Keeper *keeper_open(const KeeperSettings *settings, Error *error);
// The time at which a run must start its clock to follow on from what the history holds.
int64_t keeper_origin_ms(const Keeper *keeper);

// False once the disk is nearly full, so that the rest of it can be left to the job.
bool keeper_has_room(const Keeper *keeper, Error *error);
// Writes the reader's samples up to its end. After a failure, the next call goes back to the first sample that was
// not written.
bool keeper_catch_up(Keeper *keeper, Reader *reader, Error *error);
// The time of the latest sample that is in a file, or 0.
int64_t keeper_written_ms(const Keeper *keeper);
// Whether the limit on size has deleted what the keep would have kept.
bool keeper_hit_size_limit(const Keeper *keeper);
// Ends the last volume, and frees the keeper even when that fails.
bool keeper_close(Keeper *keeper, Error *error);
