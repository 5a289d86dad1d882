// Looks at a job's stack now and then while its pod is held up, and at no other time. py-spy never pauses the job.
#pragma once

#include "../host/holdings.h"

// Zeroed memory has not looked.
typedef struct {
    unsigned want;        // the Want bit that the looks are for, or 0
    int holder;           // the serial of the process that is looked at
    BackgroundCall *call; // the look that is under way, or NULL
    bool call_is_stale;   // it was begun for another want or another process
    int64_t due_ms;       // of the next look, on the run's clock
    int64_t pause_ms;     // after that look
    StackPlace last;      // as the latest look alone found it
    StackPlace place;     // as the last two looks found it
} StackLooks;

// Starts a look if one is due, and takes in one that has ended. `details` are Want bits.
void stack_looks_tick(StackLooks *looks, const Holdings *holdings, unsigned details, int64_t now_ms);
// Gives the place to the job that it is of.
void stack_looks_fill(const StackLooks *looks, const Holdings *holdings, Host *host);
void stack_looks_free(StackLooks *looks);
