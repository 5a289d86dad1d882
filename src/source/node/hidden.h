// Follows the jobs whose holders cannot be seen: another user's, or one in another container. Such a job shows only by
// its runtime's port or by libtpu's lock.
#pragma once

#include "state.h"

// Begins and ends hidden jobs. The ports must have been tied.
void node_follow_hidden_jobs(Node *node);
