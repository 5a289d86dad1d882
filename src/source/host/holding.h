// A process that holds devices, which this folder calls a holder, and all that is known of it.
#pragma once

#include "base/background_call.h"
#include "lineage.h"
#include "local.h"
#include "slice_role.h"

// The CPU time of a thread or a process at its last reading.
typedef struct {
    int id;
    double cpu_s, started_s;
} CpuUse;

typedef struct {
    CpuUse *items; // a holder's threads are in the order of their ids
    int count;
    int64_t read_ms; // on the steady clock, or 0 before the first reading
} CpuUses;

// What is read of a holder in the background, each by a call of its own.
typedef enum { FACT_ENVIRONMENT, FACT_COMMAND, FACT_LOG, FACT_LINEAGE, FACT_USER, FACT_LIBTPU, FACT_COUNT } HoldingFact;

// Its times are on the steady clock.
typedef struct {
    Process process; // as samples list it
    int serial;      // above 0. Unlike a pid, it is never used again
    uid_t uid;
    double started_s;
    int64_t found_ms;
    bool replaced; // Its pid is another process's now.

    // What holding_facts.h reads.
    Lineage lineage;
    int environment_port, command_port, log_port; // its runtime's port as each of these names it, or 0
    int orbax_port;
    SliceRole slice;
    BackgroundCall *calls[FACT_COUNT]; // those that are under way
    int64_t libtpu_asked_ms;

    // What holding_usage.h reads. Its loaders are all its descendants.
    bool stopped;
    double cpu_s, loaders_cpu_s;
    int64_t read_ms;
    CpuUses threads, loaders;

    // What is learnt from sockets and runtimes.
    bool sockets_hidden; // Its descriptors cannot be read.
    bool runs_alone;     // It, or another child of its launcher, has a runtime that reports on no sibling.
    int team;            // the same for all the holders that one runtime has counted together, or 0
} Holding;
