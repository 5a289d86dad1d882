// Asks a project's running TPUs what they do, a few at a time. Each is one snapshot of a live run. Nothing blocks.
#pragma once

#include "cli/options.h"
#include "model/inventory.h"

#include <poll.h>

#define BUSY_CHECKS_AT_ONCE 4

typedef struct TpuQuery TpuQuery;

// Zeroed memory asks nothing.
typedef struct {
    TpuQuery *queries[BUSY_CHECKS_AT_ONCE];
} BusyCheck;

// Marks each running TPU as due, unless it has answered since that time.
void busy_check_mark_due(Inventory *inventory, int64_t since_wall_ms);
// Puts the answers that have come into the inventory, and asks further TPUs that are due. Fills `fds` with what to
// poll before the next step, and returns whether any TPU is still being asked.
bool busy_check_step(BusyCheck *busy_check, const Options *options, Inventory *inventory,
                     struct pollfd fds[BUSY_CHECKS_AT_ONCE]);
// Drops the answers that are still to come, without waiting.
void busy_check_cancel(BusyCheck *busy_check);
void busy_check_free(BusyCheck *busy_check);
