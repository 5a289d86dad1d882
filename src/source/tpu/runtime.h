// Polls the gRPC metrics server that libtpu runs inside a job, which is called the runtime here. A round is one call
// after another on one connection, with the duty cycles first. Only their fate decides the source's health.
#pragma once

#include "../shared/polling.h"
#include "net/address.h"

#define RUNTIME_QUERY_LIMIT 24

typedef enum { RUNTIME_SLICE_ERROR, RUNTIME_MULTISLICE_ERROR, RUNTIME_ERROR_COUNT } RuntimeErrorKind;

typedef struct {
    const Polling *polling;
    Link *link;
    bool remote;
    bool one_of_many;    // it is one of many on its host, so it is asked less often
    bool retired;        // it is not called, and nothing that it said counts
    bool holder_watched; // a new process on its devices would be noticed without its help

    // What it has said.
    Source source;
    Readings readings;
    SeriesList series;
    char framework[24], framework_version[24];
    char errors[RUNTIME_ERROR_COUNT][160];
    const char *excess; // the limit that the last reply to `excess_query` was past, or NULL
    int excess_query;
    int device_count; // of its last whole answer that had any
    bool any_at_zero; // some device's duty cycle reads 0

    // Which job it is.
    bool seen;          // it has answered or refused at some time
    bool present;       // it answers
    int jobs;           // how often a job has appeared, vanished or restarted
    int64_t started_ms; // the job's start, on the steady clock, or 0 if it does not say
    double uptime_s;
    int connections;           // that have been answered on. Each leads to one process, though several share the port
    int64_t confirmed_ms;      // when it last showed that it is no new process, on the steady clock
    int confirmed_connections; // `connections` when it last told its uptime

    // When to ask. The times are on the run's clock.
    unsigned details;     // the Want bits of the open view
    bool pod_has_hung;    // so its cores are compared with those of the other workers
    int64_t poll_ms;      // when the next round is due
    int64_t phase_ms;     // a remote host's place within the period
    int64_t unchanged_ms; // when the duty cycles were last found unchanged
    int64_t working_ms;   // when a device last worked
    int windows_in_step;  // for how many more windows the time of its refresh is trusted
    int64_t asked_ms[RUNTIME_QUERY_LIMIT];
    int64_t barred_until_ms[RUNTIME_QUERY_LIMIT];

    // The round that is under way.
    uint32_t todo;   // a bit for each query that is still to be made
    int query;       // the one that was last made
    int raw_index;   // of the next name that `tputop metrics` asks for
    bool round_done; // some round has been completed
} Runtime;

void runtime_init(Runtime *runtime, const Polling *polling, const Address *address, bool remote);
// Forgets everything and turns to another address. No call may be under way.
void runtime_retarget(Runtime *runtime, const Address *address);
// Drops what it has said, since that may be of a job that has gone, and asks again soon.
void runtime_start_over(Runtime *runtime);
// Stops calling it, and drops what it has said.
void runtime_retire(Runtime *runtime);
// Starts a round of calls if one is due. `details` are Want bits.
void runtime_tick(Runtime *runtime, unsigned details);
// Asks for the job's uptime, now or with the next round.
void runtime_confirm(Runtime *runtime, bool now);
// Makes one call to a runtime, only to learn whether it is there.
void runtime_probe(Link *link, ReplyHandler *handler, void *context);
// The error that it reports of the slice or of a multislice job, or an empty text.
const char *runtime_error(const Runtime *runtime);
// Marks old readings stale, and drops very old ones.
void runtime_age(Runtime *runtime);
void runtime_free(Runtime *runtime);
