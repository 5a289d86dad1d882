// Finds the routes to the workers again, in the background, while some cannot be reached. A TPU can be deleted and made
// again under its name, with new addresses and keys, and a workload's pods can be replaced.
#pragma once

#include "source/workers.h"

// Zeroed memory is a finder with nothing to do.
typedef struct {
    struct RouteSearch *search; // the one that is under way, or NULL
    int64_t due_ms;             // of the next, on the steady clock, or 0 while every worker is reached
    int searches;               // since then
    Error error;                // why the last one failed. It has no text otherwise
    VmNotices notices;          // as the last one found them, even if it failed
} RouteFinder;

// Call it every second or so. Returns true when it gives new routes, which the caller must then free.
bool finder_tick(RouteFinder *finder, const RemoteOptions *options, bool some_are_lost, WorkerRoutes *routes);
// It does not wait for a search that is under way.
void finder_free(RouteFinder *finder);
