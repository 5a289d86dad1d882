// What the collector keeps about each job whose output is read. The files named below share it.
#pragma once

#include "log_reader.h"
#include "outputs.h"
#include "server.h"

// This is above the ids of the jobs that hold chips, which are pids or at most a few times the greatest pid.
#define FIRST_CHIPLESS_ID (1 << 24)
#define SEEN_PID_LIMIT 256
#define ENDED_LINES_LIMIT 16

typedef struct {
    LogTarget target;
    LogReader *reader;
    ModelServer *server; // polls the job's metrics page, or is NULL
    LogSummary summary;  // the reader's latest
    Job job;             // as it was last listed
    Job shown;           // the summary's job as samples show it, which may be a few seconds behind
    int64_t shown_ms;    // when that last changed, on the run's clock
    int64_t began_ms;    // when it was first followed, on the run's clock
    int64_t hurried_ms;  // when its reader was last asked for fresh lines, on the run's clock
    int64_t ended_ms;    // on the steady clock, or 0
    bool listed;         // it has been put into a sample
    bool done;           // it can be forgotten
    bool in_cell;        // it is the notebook's kernel, or descends from it
} FollowedJob;

// What is left of a FollowedJob once it has been forgotten.
typedef struct {
    int id, pid;
    int64_t began_ms, forgotten_ms; // on the run's clock
    OutputLines lines;
} EndedLines;

struct JobOutputs {
    const Polling *polling;
    FollowedJob *items;
    int count;
    ModelServer **servers;
    int server_count;
    ModelServer *named_server; // the one of --source server=, or NULL
    int64_t first_ms;          // when jobs were first listed, on the steady clock
    int64_t prompted_ms;       // when the readers were last prompted, on the run's clock
    bool starting;             // the first snapshot is still waiting
    bool finishing;
    EndedLines ended[ENDED_LINES_LIMIT]; // a ring
    int ended_count;                     // that were ever put into the ring

    // For jobs that hold no chips.
    int chipless_id_count;
    int seen_pids[SEEN_PID_LIMIT]; // a ring of the processes whose libtpu log needs no new reader
    int seen_pid_count;            // that were ever put into the ring
    int64_t scanned_ms;            // when the folder of libtpu's logs was last looked at, on the run's clock
    int64_t folder_changed_ms;     // its time of change then, on the wall clock
};

// outputs.c

// A target with the run's options filled in, and no processes yet.
LogTarget followed_target(const JobOutputs *outputs, TargetRole role);
// Starts a reader for the target. Returns NULL if no more can be followed. The address holds until the next is added.
FollowedJob *followed_add(JobOutputs *outputs, const LogTarget *target, int id);

// chipless.c

// Starts to follow the jobs that are known only by their output.
void chipless_follow(JobOutputs *outputs, const Host *host);
// A job id that has not been used in this run.
int chipless_new_id(JobOutputs *outputs);
// Whether such a job says enough to be listed, and does not repeat a job that the host lists already.
bool chipless_worth_listing(const JobOutputs *outputs, const FollowedJob *followed, const Host *host);

// last_lines.c

// Saves the lines of a job that is about to be forgotten.
void last_lines_keep(JobOutputs *outputs, const FollowedJob *followed);

// listing.c

// Adds what the readers and the servers have learnt to the host's jobs, events and sources.
void listing_fill(JobOutputs *outputs, Host *host);
