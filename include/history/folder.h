// The folder of this user's history on this host, and its lock. The process that holds the lock writes the history, and
// is called the keeper. It leaves its status in the lock file for others to read.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

#define FOLDER_LOCK_NAME "lock"

typedef struct {
    char path[PATH_MAX];
    char host[HOST_NAME_MAX + 1]; // this host's name, made safe as a file name
} Folder;

// Works out where the folder is, without making it. Root's is never in another user's home, unless it is there already.
// It fails if there is no home.
bool folder_find(Folder *folder, Error *error);
// Opens a file in the folder, without following a link and without blocking.
int folder_open(const Folder *folder, const char *name, int flags);
bool folder_remove(const Folder *folder, const char *name);

typedef enum {
    LOCK_HELD,  // by this process
    LOCK_TAKEN, // by another
    LOCK_FAILED,
} LockResult;

// Makes the folder and takes its lock, unless `lock_fd` holds that already. `lock_fd` must start as -1.
LockResult folder_lock(const Folder *folder, int *lock_fd, Error *error);

// The status of the keeper, or of the last one if none is running.
typedef struct {
    // The kernel says these.
    bool running;
    pid_t pid; // 0 if it runs in another container or on another machine

    // The lock file says these.
    pid_t written_by;  // just after a start, this is still the previous keeper
    bool paused;       // it cannot write at the moment
    bool closed;       // it ended by itself, and was not killed
    bool incomplete;   // it ended with samples that were not written
    int64_t keep_ms;   // or 0
    char options[512]; // a digest of its other options
    Error message;     // its latest warning, or empty
} KeeperStatus;

void folder_write_keeper_status(int lock_fd, const KeeperStatus *status);
// The keeper itself must not call this, since closing any descriptor of the lock file releases its lock.
KeeperStatus folder_keeper_status(const Folder *folder);
