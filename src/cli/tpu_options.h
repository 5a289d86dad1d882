// Makes the options with which one TPU of a list is watched.
#pragma once

#include "cli/options.h"
#include "model/inventory.h"

// The options point into this struct, so it must not be moved.
typedef struct {
    Options options;
    char name[CLOUD_NAME_SIZE + sizeof COMPUTE_PREFIX], zone[64], project[CLOUD_NAME_SIZE];
} TpuOptions;

// Fails, with the reason, for a TPU that cannot be logged in to.
bool tpu_options_init(TpuOptions *own, const Options *options, const Inventory *inventory, const ListedTpu *tpu,
                      Error *error);
