// Merges what a host's pollers have read into a sample's host.
#pragma once

#include "state.h"

// Replaces all that `host` holds.
void node_fill(Node *node, Host *host);
