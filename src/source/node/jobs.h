// Keeps the list of this machine's jobs. They are worked out from the holders, the sockets and the runtimes' answers,
// and only when one of those has changed.
#pragma once

#include "state.h"

// Takes the readings that are due of the jobs that there are.
void node_tick_jobs(Node *node);
// Works out the jobs and their ports again if anything has changed.
void node_follow_jobs(Node *node);
