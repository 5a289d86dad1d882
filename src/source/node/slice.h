// Works out whether this machine is one worker of a slice, and which. What has once shown that still holds when the job
// has ended.
#pragma once

#include "state.h"

void node_open_slice(Node *node);
// Whether the metadata server has yet to say who the other workers are.
bool node_slice_pending(const Node *node);
// Call it when the host has its devices' ids, and again when its jobs have the figures of their output.
void node_fill_slice(Node *node, Host *host);
