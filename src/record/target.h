// The file, pipe or device that a recording goes to. Any of these calls may wait for the disk.
#pragma once

#include "repair.h"

typedef struct {
    Buf path;      // as the user knows it
    Buf real_path; // where it is made again; empty for a file that never had a name
    int fd;        // -1 for a FIFO that has had no reader yet
    bool regular, created;
    bool stores_on_close; // it is on a FUSE mount, such as a bucket's, which may store nothing of a file that is open
    bool is_set_down;     // target_store has closed it, and could not yet open it again
    int64_t size;         // what its size is unless another program has touched it
} Target;

typedef enum { TARGET_INTACT, TARGET_DELETED, TARGET_CUT, TARGET_GROWN } TargetState;

// Opens or creates it, locks it and makes the repair's cut. Close it even when this fails.
bool target_open(Target *target, const char *path, Repair *repair, Error *error);
// Goes over to a new file: `path`, or that with a number if it is taken. On failure nothing changes.
bool target_create(Target *target, const char *path, Error *error);
// Cuts off the bytes that a repair of this file has found to be torn.
bool target_cut(Target *target, const Repair *repair, Error *error);
// Finds what other programs have done to it. A file that is renamed is intact.
TargetState target_check(const Target *target);

// Each returns 0 or an errno. Written bytes leave `bytes`. EAGAIN is a pipe that nothing reads.
int target_write(Target *target, Buf *bytes);
int target_sync(const Target *target);
int target_close(Target *target);
// Closes the file, which makes its mount store it, and opens it again if it can.
int target_store(Target *target);
// Tries that opening again. A file that has been deleted meanwhile is left for target_check to find.
bool target_reopen(Target *target, Error *error);

// Removes a file that was created for nothing.
void target_discard(const Target *target);
void target_free(Target *target);
