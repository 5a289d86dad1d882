// How much a history keeps, and what a change of that would delete.
#pragma once

#include "base/clock.h"
#include "history/folder.h"

#define RETENTION_DEFAULT_MS (7 * DAY_MS)

typedef struct {
    int64_t keep_ms;
    int64_t held_ms;    // what the history has recorded
    int64_t deleted_ms; // how much of that this keep deletes at once, and the one before it would not
} Retention;

// The most room that a history may take. It grows with the keep, so that a long one is not cut short.
int64_t retention_limit_bytes(int64_t keep_ms);
// Chooses the keep for real runs or for demos. `asked_ms` is the user's, and `declared_ms` the lock's; either may be 0.
bool retention_choose(Retention *retention, const Folder *folder, bool simulated, int64_t asked_ms, int64_t declared_ms,
                      Error *error);
