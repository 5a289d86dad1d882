// Keeps the list of the processes that hold devices, and decides when each kind of reading is taken of them.
#pragma once

#include "chips.h"
#include "holding_facts.h"
#include "listeners.h"
#include "users.h"

#define HOLDING_LIMIT 64

// Its times are on the steady clock.
typedef struct {
    const char *root;
    Holding *items; // the oldest first
    int count;
    int changes;   // grows when one comes or goes
    bool all_work; // The caller sets it while no core is idle, or may be.

    int *seen_pids, seen_count; // the last listing of /proc, all of which have been considered as loaders
    int64_t listed_ms;          // when that was made
    int64_t threads_ms;         // when the threads were last read
    int64_t next_read_ms, next_loaders_ms;
} Holdings;

// Keeps a Holding for each owner of these chips, and takes the readings that are due. `details` are Want bits.
// `nodes_opened` says that a device node has been opened or closed since the last call.
void holdings_tick(Holdings *holdings, const Chips *chips, unsigned details, bool nodes_opened);
// The one with this serial, or NULL.
Holding *holdings_find(const Holdings *holdings, int serial);
bool holdings_have_pid(const Holdings *holdings, int pid);
// Finds which holder has each of these sockets, itself or through its root.
void holdings_claim_listeners(Holdings *holdings, Listeners *listeners);
// Whether facts of any were asked for so lately that a first snapshot may as well wait for them.
bool holdings_facts_imminent(const Holdings *holdings);
void holdings_free(Holdings *holdings);
