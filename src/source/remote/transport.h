// Starts the user's ssh or kubectl, so that a worker's sh reads what is written to it.
#pragma once

#include "base/child.h"
#include "faults.h"

// With `avoids_master`, ssh makes a connection of its own even where the user's ControlPath offers one.
bool transport_start(PipedChild *child, const WorkerRoute *route, bool avoids_master, LinkFault *fault);
