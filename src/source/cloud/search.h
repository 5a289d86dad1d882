// Finds what the name after --tpu stands for: a node, the nodes of a multislice, or the VMs of a Compute Engine slice.
#pragma once

#include "listing.h"
#include "model/inventory.h"

typedef struct {
    TpuApi api;
    ShortText zone;
    ResourceList members; // nodes, each of which is a slice, or instances, each of which is a worker
} FoundTpu;

// `zone` may be NULL. It fails, with the true cause, unless there is exactly one such TPU and it can be running.
// Free the members even then.
bool search_tpu(CloudApi *api, const char *name, const char *zone, FoundTpu *found, Error *error);
// Each node is a slice, while the instances are one slice together.
int search_slice_count(const FoundTpu *found);
ListedTpu search_describe_slice(const FoundTpu *found, int slice);
