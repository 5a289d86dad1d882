// Decides how much time a history keeps, which is called its keep, and works out what a new keep would delete.
#pragma once

#include "base/clock.h"
#include "history/folder.h"

#define RETENTION_DEFAULT_MS (7 * DAY_MS)

typedef struct {
    int64_t keep_ms;
    int64_t held_ms;    // what the history has recorded
    int64_t deleted_ms; // how much of that this keep deletes at once, though the previous keep would not
} Retention;

// The most room that a history may take. It grows with the keep, so that a long one is not cut short.
int64_t retention_limit_bytes(int64_t keep_ms);
// Chooses the keep for real runs or for demos. `asked_ms` is from --keep, and `locked_ms` is the previous keep as the
// lock file has it. Either may be 0.
bool retention_choose(Retention *retention, const Folder *folder, bool simulated, int64_t asked_ms, int64_t locked_ms,
                      Error *error);
