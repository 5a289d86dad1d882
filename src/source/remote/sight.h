// What has been seen of one worker, in this machine's terms. Each connection starts a new tputop there, which numbers
// the jobs afresh and reads their output from its start. This joins them all into one account.
#pragma once

#include "clocks.h"
#include "record/codec.h"

// A job that was seen over an earlier connection too.
typedef struct {
    int own_id, id; // the worker's, and the one that it keeps here
    Value step;     // the last that was seen then
} CarriedJob;

typedef struct {
    Event event; // its age is as of `at_ms`
    int64_t at_ms;
} WaitingEvent;

// Zeroed memory has seen nothing. Times are on this run's clock.
typedef struct {
    Host host;       // as last seen, without events
    int64_t seen_ms; // when that was, or 0
    bool simulated;
    WorkerClocks clocks;

    Host spare;
    WaitingEvent *events;
    int event_count;
    bool is_given; // `host` has been in a sample here
    Job *leavers;  // the last listings of jobs that have gone, which no sample here has had yet
    int leaver_count;
    bool is_joined;     // a sample of the present connection has been taken
    int64_t joined_ms;  // when the first was
    Host earlier;       // the last that was seen before that connection
    int64_t earlier_ms; // when that was, or 0
    CarriedJob *carried;
    int carried_count;
    int id_shift, highest_id; // every other job's id is moved past all that have been used
    int own_changes;          // the worker's count in `Host.job`
} WorkerSight;

// Says how the sample that a worker has sent is past the limits, or gives NULL if it may be taken.
const char *sight_find_excess(const Decoder *decoder);
// The samples that follow come from a new tputop.
void sight_begin_connection(WorkerSight *sight);
// Takes a sample of one host, after `clocks` have observed it or a later one.
void sight_take(WorkerSight *sight, const Sample *sample, int64_t now_ms);
// Whether the present connection may yet list a job that the last one did. A new tputop takes a moment to find them.
bool sight_awaits_jobs(const WorkerSight *sight);
// Adds the events and the last listings that have come since the last call to a host of a sample that is taken at
// `at_ms`.
void sight_give_news(WorkerSight *sight, Host *host, int64_t at_ms);
// Sets `host` to the worker's devices and what else does not change, with nothing on what runs there.
void sight_fill_unseen(const WorkerSight *sight, Host *host);
// The id that the worker has for a job, or 0.
int sight_own_id(const WorkerSight *sight, int id);
void sight_free(WorkerSight *sight);
