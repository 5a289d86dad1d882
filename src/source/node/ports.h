// Ties each of this machine's ports to the job whose figures it gives. Where that is in doubt, they are given to none.
#pragma once

#include "state.h"

// The id that stands for a loader's job when that is none of the listed ones.
#define UNLISTED_JOB_ID (2 * HIDDEN_JOB_ID)

// Ties the runtime in this slot to the holder that has its listening socket, if one is seen to.
void node_tie_by_socket(Node *node, int slot);
// Ties the other runtimes by how many devices they report on. Returns whether one of them has shown several holders to
// be one job, after which the holders must be grouped again.
bool node_tie_by_count(Node *node);
// The id of the job that serves a loader's page, or 0 where that is not known.
int node_loader_job(const Node *node, const Scrape *scrape);
