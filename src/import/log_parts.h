// Sorts the parts of several logs into attempts, each with at most one part for each worker.
#pragma once

#include "worker_files.h"

// What one worker logged of one attempt in one file.
typedef struct LogPart {
    const WorkerFile *file;
    const Waypoint *first, *last;
    const KeptRecord *records;
    int record_count;
    int64_t from_ms, to_ms; // on its output's own clock
    // What takes that clock to the wall clock that the workers share. It means nothing where the log has no stamps.
    int64_t to_wall_ms;
    const struct LogPart *aside; // of the same worker and attempt in another file, such as its standard error; or NULL
    bool is_aside;
} LogPart;

typedef struct {
    LogPart **parts;        // by worker; NULL for one that logged nothing of it
    int64_t from_ms, to_ms; // on the shared wall clock, or 0 where no part has stamps
    bool has_steps;
} LoggedAttempt;

typedef struct {
    LogPart *parts; // by worker, and then in order of time
    int part_count;
    LoggedAttempt *items; // in order of time
    int count;
    int worker_count;
    bool by_names; // the workers' numbers are their own, and not made up
} LoggedAttempts;

// One worker's parts.
typedef struct {
    LogPart *first, *end;
} PartRange;

static inline bool log_part_has_stamps(const LogPart *part) {
    return part->file->from_ms != 0;
}

// Whether it ends in a wait for other workers to start. `part` may be NULL.
static inline bool log_part_waited_to_start(const LogPart *part) {
    return part && part->last->log.failure.cause == CAUSE_NEVER_STARTED;
}

// Adds a note on each clock that it corrects. Free the attempts even when this fails.
bool log_parts_arrange(LoggedAttempts *attempts, const WorkerFiles *files, Notes *notes, Error *error);
void log_parts_free(LoggedAttempts *attempts);

// Walks the workers:  for (PartRange range = {0}; log_parts_next_worker(attempts, &range);)
bool log_parts_next_worker(const LoggedAttempts *attempts, PartRange *range);
// This is the step of log_parts_arrange that log_clocks.c takes.
void log_parts_correct_clocks(LoggedAttempts *attempts, Notes *notes);
