// Records which reader reads which file, so that each file is read once, and one that several jobs write is read by
// none. It also remembers where an ended job's lines stop. Any thread may call these. A `reader` is any address that
// identifies one.
#pragma once

#include "route.h"

// A higher rank wins a file. Of two writers neither does, and at a lower rank the first to claim it does.
typedef enum {
    CLAIM_STAND_IN, // the reader's target holds no chips
    CLAIM_GIVEN,    // the user named the file for this job
    CLAIM_WRITER,   // the job is seen to write it
} ClaimRank;

// How far a file has been read.
typedef struct {
    off_t offset;
    char last[32]; // the bytes before the offset, which show whether the file was emptied and has grown again
    size_t last_length;
} Bookmark;

void claims_add(const void *reader, FileId id, ClaimRank rank);
// Whether the file is this reader's alone. The answer is kept for claims_disputed.
bool claims_hold(const void *reader, FileId id);
// Whether the reader has lost a file since it last called claims_hold.
bool claims_disputed(const void *reader);
// Says that the reader's job has ended, so that the next job may take its files.
void claims_retire(const void *reader);
// Drops the reader's claim on one file, or all its claims if `id` is NULL.
void claims_drop(const void *reader, const FileId *id);

// Notes where the lines of a job that has ended stop, for the next job that writes to the file.
void claims_leave_bookmark(FileId id, const Bookmark *bookmark);
// The latest bookmark that was left in the file, or one at its start.
Bookmark claims_bookmark(FileId id);
