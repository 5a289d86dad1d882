// Writes the history: a volume after another, the oldest of which go. Its calls wait for the disk.
#pragma once

#include "history/archive.h"

typedef struct {
    Folder folder;
    int64_t keep_ms, limit_bytes;
    int64_t sources; // as in a VolumeMark
    bool simulated;
} KeeperSettings;

typedef struct Keeper Keeper;

// The caller holds the folder's lock.
Keeper *keeper_open(const KeeperSettings *keeping, Error *error);
// The time at which a run must start its clock to follow on from what the history holds.
int64_t keeper_origin_ms(const Keeper *keeper);

// False once the disk is nearly full, so that the rest of it can be left to the job.
bool keeper_has_room(const Keeper *keeper, Error *error);
// Writes the reader's samples up to its end. After a failure it goes back to the first one that was not written.
bool keeper_catch_up(Keeper *keeper, Reader *reader, Error *error);
// The time of the latest sample that is in a file, or 0.
int64_t keeper_written_ms(const Keeper *keeper);
// Whether the limit on size has deleted what the keep would have kept.
bool keeper_hit_size_limit(const Keeper *keeper);
bool keeper_close(Keeper *keeper, Error *error);
