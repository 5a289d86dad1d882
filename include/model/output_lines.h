// The last lines of a job's output, on their way to the screen. They may hold secrets, so they travel beside the
// samples and the model, and never in them: whatever is recorded, exported or sent is made from those two alone.
#pragma once

#include "base/buf.h"

// Says whose lines are wanted. Zeroed memory stands for no job.
typedef struct {
    int serial;       // the model's number for the job
    int id;           // its id in samples, which a later job may have too
    int pid;          // or 0
    int64_t first_ms; // when it was first seen, on the run's clock
    int64_t ended_ms; // when it was last seen, on the run's clock, or 0 while it runs
} OutputRequest;

typedef enum {
    LINES_AWAITED, // the sources have not answered yet
    LINES_UNKNOWN, // they keep nothing of this job
    LINES_UNREAD,  // they follow the job, but have read neither its stdout nor its stderr
    LINES_READ,
} LinesState;

typedef struct {
    // These are the request's. A serial alone is not enough, since jobs get new ones when older history is loaded.
    int serial, id;
    int host; // the one that was open, since the jobs of two workers can have the same id
    LinesState state;
    Buf text; // it has no ASCII control character but the newline, and need not be valid UTF-8
} OutputLines;

// Reuses the memory that `to` already has.
void output_lines_copy(OutputLines *to, const OutputLines *from);
bool output_lines_same(const OutputLines *a, const OutputLines *b);
// Empties them, and keeps their memory.
void output_lines_reset(OutputLines *lines, LinesState state);
