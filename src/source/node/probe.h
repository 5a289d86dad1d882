// Chooses which of this machine's ports are called. A job also listens for its own peers, and one stray connection
// there can end it. So the list of sockets only tells whose a known port is, and never makes a port known.
#pragma once

#include "state.h"

// Reads who listens on the known ports, and who has libtpu's lock.
void node_survey(Node *node);
// Starts to call the known ports that may be a job's runtime, and stops calling those that add nothing.
void node_choose_ports(Node *node);
