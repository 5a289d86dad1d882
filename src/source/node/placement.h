// Guesses which of this machine's devices belong to jobs whose holders are not seen, or not all of them.
#pragma once

#include "state.h"

// Sets `job` in the devices that it guesses. The host's jobs must be listed, and have the devices of their holders.
void node_place_unseen_devices(const Node *node, Host *host);
