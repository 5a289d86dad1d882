// All the streams of one job, on its reader's thread.
#pragma once

#include "stream.h"

typedef struct {
    Stream items[JOBLOG_STREAMS];
    LogState state;
    JobLife life;
    ReadBudget budget;
    Output obstacle;
    bool has_named, searched, moved;
    // On the steady clock.
    int64_t read_ms, skipped_ms, check_ms, search_ms, rest_ms;
    Pipes pipes;
} Streams;

// Looks for the job's output when that is due, and reads what is new. `urgent` waits for neither.
// Returns whether there was any.
bool streams_follow(Streams *streams, const LogTarget *target, bool searches, bool urgent);
// Whether the job's processes have gone, and its output with them. A log that it is not seen to write may go on.
bool streams_job_over(Streams *streams, const LogTarget *target);
// Reads the unfinished last lines, and leaves the files to the next job.
void streams_end(Streams *streams);
// Whether any is being read.
bool streams_any_read(const Streams *streams);
// Whether any has been found, though it may be passed over.
bool streams_any_found(const Streams *streams);
void streams_fill_job(const Streams *streams, Job *job);
void streams_close(Streams *streams);
