// Decides which holders of devices are one job: by who started them, and by what their runtimes count.
#pragma once

#include "state.h"

// Gives each holder its job, begins the jobs that are new, and ends those that have no holder left.
void node_group_holders(Node *node);
