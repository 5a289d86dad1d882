// Finds which process holds each device, and keeps the answer in the device's `pid`. Searching /proc is the costliest
// thing that a monitor does, so a known owner is only checked. A search runs on a sign of change, and otherwise as
// seldom as its own cost asks.
#pragma once

#include "chips.h"
#include "local.h"

// Its times are on the steady clock.
typedef struct {
    const char *root;
    Chips *chips;
    Holder *holders;   // for each device, its owner's descriptor. It is zeroed where the driver named the owner
    OwnerScan scan;    // how far the last search can be trusted
    bool hidden_owner; // The driver says that a device is owned, and not by whom.
    bool in_container;
    int changes; // grows when a device's owner changes

    int notify_fd;      // readable once a device node has been opened or closed, or -1
    bool nodes_watched; // That descriptor tells of every device's node.
    int openings;       // grows when it has told of one

    int64_t checked_ms;       // when the last search that has ended began
    int64_t next_check_ms;    // when the known owners are checked again
    int64_t next_routine_ms;  // when the next search starts, if nothing asks for one
    int64_t next_possible_ms; // the earliest time at which a search that is wanted may start
    bool search_wanted;

    // The search that is under way.
    bool searching;
    int *pids, pid_count; // the processes that are still to be searched
    bool incomplete;      // It could not look everywhere.
    int64_t began_ms, cost_us;
} Owners;

void owners_init(Owners *owners, const char *root, Chips *chips);
// Checks the known owners, and starts a search when one is due. `urgent` is for when a job may have come or gone.
void owners_tick(Owners *owners, bool urgent);
// Searches for a few milliseconds. Returns whether there is more to do.
bool owners_step(Owners *owners);
// Runs the search that is under way, if any, to its end.
void owners_finish_search(Owners *owners);
// Whether every device has a known owner.
bool owners_all_known(const Owners *owners);
// Whether, besides, the kernel will tell when one lets go, and has told nothing since the last tick.
bool owners_all_watched(const Owners *owners);
// Whether no search that is under way or wanted can find another owner.
bool owners_settled(const Owners *owners);
void owners_free(Owners *owners);
