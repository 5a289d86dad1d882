// What keeps a history, and the disk, within bounds.
#pragma once

#include "history/keeper.h"

// A volume takes at most this part of the limit, which is held free for the newest.
#define TRIM_LEAST_FULL_VOLUMES 32

typedef struct {
    int count;     // of the oldest volumes, which are past the limits
    bool for_size; // some of them are within the keep
} ExcessVolumes;

// The archive is of one kind, and its newest volume has only just been begun.
ExcessVolumes trim_excess(const Archive *archive, int64_t keep_ms, int64_t limit_bytes);
// Deletes the excess of the keeper's own kind. A demo never displaces a real run.
ExcessVolumes trim_archive(const Archive *archive, const KeeperSettings *keeping);
// False once the disk is nearly full, so that the rest of it is left to the job.
bool trim_has_room(const Folder *folder, Error *error);
