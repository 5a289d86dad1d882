// The collector's side of each job whose output is read.
#pragma once

#include "log_reader.h"
#include "outputs.h"
#include "server.h"

// Above the ids of the jobs that hold chips, which are pids or a few times the greatest.
#define FIRST_CHIPLESS_ID (1 << 24)
#define PAST_HOLDER_LIMIT 256

typedef struct {
    LogTarget target;
    LogReader *reader;
    ModelServer *server;
    LogSummary summary;
    Job job;          // as it was last listed
    Job shown;        // the account's, as the samples have it
    int64_t shown_ms; // when that last changed, on the run's clock
    int64_t ended_ms; // on the steady clock, or 0
    bool listed, done;
    bool in_cell; // it is the notebook's kernel, or descends from it
} FollowedJob;

struct Outputs {
    const Polling *polling;
    FollowedJob *items;
    int count;
    ModelServer **servers;
    int server_count;
    ModelServer *named_server; // --source server=
    int64_t first_ms;          // when jobs were first listed, on the steady clock
    int64_t prompted_ms;       // the readers, on the run's clock
    bool starting, finishing;

    int chipless_ids;
    int holders[PAST_HOLDER_LIMIT], holder_count; // processes whose libtpu log is accounted for, as a ring
    int64_t scouted_ms, folder_ms;                // on the run's clock; the folder's time on the wall's
};

// outputs.c
LogTarget followed_target(const Outputs *outputs, TargetRole role);
// NULL when no more can be followed. The address holds until the next is added.
FollowedJob *followed_add(Outputs *outputs, const LogTarget *target, int id);

// chipless.c: jobs that are known only by their output.
void chipless_follow(Outputs *outputs, const Host *host);
// Whether it says enough to be listed, and nothing that another job says already.
bool chipless_worth_listing(const Outputs *outputs, const FollowedJob *followed, const Host *host);

// listing.c
void listing_fill(Outputs *outputs, Host *host);
