// Asks a project's running TPUs what they do, a few at a time. Each is one snapshot of a live run. Nothing blocks.
#pragma once

#include "cli/options.h"
#include "live/collector.h"
#include "model/inventory.h"

#include <poll.h>

#define ROLL_CALL_PLACES 4

// The options of a live run on one TPU of a list. They point into this struct, so it must not be moved.
typedef struct {
    Options options;
    char name[CLOUD_NAME_SIZE + sizeof COMPUTE_PREFIX], zone[64], project[CLOUD_NAME_SIZE];
} TpuOptions;

// Fails, with the reason, for a TPU that cannot be logged in to.
bool tpu_options_init(TpuOptions *own, const Options *options, const Inventory *inventory, const ListedTpu *tpu,
                      Error *error);

typedef struct Inquiry Inquiry;

// Zeroed memory asks nothing.
typedef struct {
    Inquiry *inquiries[ROLL_CALL_PLACES];
} RollCall;

// Marks each running TPU as due, unless it has answered since that time.
void roll_call_mark_due(Inventory *inventory, int64_t since_wall_ms);
// Puts the answers that have come into the inventory, and asks further TPUs that are due. Fills `fds` with what to
// poll before the next step, and returns whether any TPU is still being asked.
bool roll_call_step(RollCall *roll_call, const Options *options, Inventory *inventory,
                    struct pollfd fds[ROLL_CALL_PLACES]);
// Drops the answers that are still to come, without waiting.
void roll_call_cancel(RollCall *roll_call);
void roll_call_free(RollCall *roll_call);
