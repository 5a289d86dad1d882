// Keeps all the streams of one job, on its reader's thread. It searches for them from time to time, and reads them into
// one log state.
#pragma once

#include "stream.h"

typedef struct {
    Stream items[JOBLOG_STREAMS]; // a stream's index is its number in the log state
    LogState state;
    JobLife life;
    ReadBudget budget;
    Pipes pipes;
    Output obstacle; // why the job's output cannot be read, or OUTPUT_UNSOUGHT
    bool has_named;  // the file of --log is this job's
    bool searched;
    bool route_moved;       // so a search is due at once
    int64_t search_rest_ms; // the pause between two searches, which doubles each time

    // These are on the steady clock.
    int64_t read_ms;        // when the budget was last refilled
    int64_t skipped_ms;     // when part of a flood was skipped, or 0 if that is long past
    int64_t next_check_ms;  // of whether the routes and their writers are still there
    int64_t next_search_ms; // 0 asks for one at once
} Streams;

// Reads what is new, and returns whether there was anything. With `may_search` it also searches for the job's output
// when that is due. With `urgent` it does not hold back to save CPU.
bool streams_follow(Streams *streams, const LogTarget *target, bool may_search, bool urgent);
// Whether the job's processes have gone, and its output with them. A named log that it was not seen to write may go on.
bool streams_job_over(Streams *streams, const LogTarget *target);
// Reads the unfinished last lines, and leaves a bookmark in each file for the next job.
void streams_end(Streams *streams);
// Whether any stream is being read.
bool streams_any_read(const Streams *streams);
// Whether any stream has been found, even one that is skipped.
bool streams_any_found(const Streams *streams);
// Sets the job's figures, and says how its output is read.
void streams_fill_job(const Streams *streams, Job *job);
void streams_close(Streams *streams);
