// Keeps a history within its limits of time and size by deleting its oldest volumes, and keeps it from filling the
// disk.
#pragma once

#include "history/keeper.h"

// The limit on size has room for this many volumes of the largest size. The room for one is held free for the newest.
#define TRIM_LEAST_FULL_VOLUMES 32

typedef struct {
    int count;     // of the oldest volumes, which are past the limits
    bool for_size; // some of them are past only the limit on size
} ExcessVolumes;

// Finds the volumes that are past the limits. The archive must be of one kind, with a newest volume that was just
// begun.
ExcessVolumes trim_excess(const Archive *archive, int64_t keep_ms, int64_t limit_bytes);
// Deletes the excess volumes of the keeper's own kind. A demo never displaces a real run.
ExcessVolumes trim_archive(const Archive *archive, const KeeperSettings *settings);
// False once the disk is nearly full, so that the rest of it is left to the job.
bool trim_has_room(const Folder *folder, Error *error);
