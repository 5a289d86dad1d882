// Polls the metrics server that libtpu runs inside a job.
#pragma once

#include "../shared/polling.h"
#include "net/address.h"

#define RUNTIME_QUERY_LIMIT 24

typedef struct {
    const Polling *polling;
    Link *link;
    bool remote;
    bool thrifty; // it is one of many on its host
    bool retired; // it is not called, and nothing that it said counts

    Source source;
    Readings readings;
    SeriesList series;
    char framework[24], framework_version[24];
    char errors[2][160]; // of the slice and of megascale
    const char *excess;  // the limit that the last reply to `excess_query` was past, or NULL
    int excess_query;
    int jobs;           // how often a job has appeared, vanished or restarted
    int64_t started_ms; // the job, on the steady clock, or 0 where it does not say
    int connections;    // that have been answered on. Each leads to one process, though several share the port
    int device_count;   // of its last whole answer that had any
    double uptime_s;
    int64_t confirmed_ms;      // when it last showed that it is no new process, on the steady clock
    int confirmed_connections; // `connections` when it last told its uptime

    // Scheduling, on the run's clock.
    int64_t poll_ms, unchanged_ms, working_ms;
    int windows_in_step; // for which the time of the refresh is still trusted
    int64_t asked_ms[RUNTIME_QUERY_LIMIT], barred_until_ms[RUNTIME_QUERY_LIMIT];
    int64_t phase_ms; // of a remote host within the period
    uint32_t todo;
    int query, raw_index;
    unsigned details;
    bool present, seen; // it answers; it has answered or refused at some time
    bool any_at_zero, round_done;
    bool holder_watched; // a new process on its devices would be noticed without its help
} Runtime;

void runtime_init(Runtime *runtime, const Polling *polling, const Address *address, bool remote);
// Forgets everything and turns to another address. No call may be under way.
void runtime_retarget(Runtime *runtime, const Address *address);
// Drops what it has said, since that may be of a job that has gone, and asks again soon.
void runtime_start_over(Runtime *runtime);
void runtime_retire(Runtime *runtime);
// Starts a round of calls if one is due. `details` are Want bits.
void runtime_tick(Runtime *runtime, unsigned details);
// Asks for the job's uptime, now or with the next round.
void runtime_confirm(Runtime *runtime, bool now);
// Makes one call to a runtime, only to learn whether it is there.
void runtime_knock(Link *link, ReplyHandler *handler, void *context);
// What it reports of the slice, or "".
const char *runtime_error(const Runtime *runtime);
// Marks old readings stale, and drops very old ones.
void runtime_age(Runtime *runtime);
void runtime_free(Runtime *runtime);
