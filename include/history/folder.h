// The folder of this user's history on this host, and the lock by which one process at a time keeps it.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

#define FOLDER_LOCK_NAME "lock"

typedef struct {
    char path[PATH_MAX];
    char host[HOST_NAME_MAX + 1];
} Folder;

// Only names it. Root's is never in another user's home, unless it is there already. False without a home.
bool folder_find(Folder *folder, Error *error);
// Opens a file in it, through no link and without waiting.
int folder_open(const Folder *folder, const char *name, int flags);
bool folder_remove(const Folder *folder, const char *name);

typedef enum { LOCK_HELD, LOCK_TAKEN, LOCK_FAILED } LockResult;
// Makes the folder and takes its lock, unless `lock_fd` holds that already. It starts as -1.
LockResult folder_lock(const Folder *folder, int *lock_fd, Error *error);

// What the keeper, or the last one, says of itself.
typedef struct {
    bool running, paused;
    pid_t pid;         // 0 where it runs in another container or on another machine
    pid_t written_by;  // the process that wrote the rest, which is not yet the holder just after a start
    bool closed;       // it ended by itself, and was not killed
    bool incomplete;   // it ended with samples that were not written
    int64_t keep_ms;   // or 0
    char options[512]; // a digest of its other options
    Error message;     // its latest warning, or empty
} KeeperStatus;

void folder_write_keeper_status(int lock_fd, const KeeperStatus *status);
// Not for the keeper, who would lose the lock by it.
KeeperStatus folder_keeper_status(const Folder *folder);
