// Lists this machine's jobs in a sample's host, each with its own devices and its own runtime's figures.
#pragma once

#include "state.h"

// The host's devices and processes must be set.
void node_fill_jobs(const Node *node, Host *host);
// Makes one job of the devices that only a page shows to be in use. The pages' figures must have been merged.
void node_fill_paged_job(Host *host);
