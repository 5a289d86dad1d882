// Works out what the host's events mean, and keeps the long ones until the cores' gaps are known.
#pragma once

#include "tally.h"

// Gives a name's place in the host's `names`, after adding it if it is new. It gives -1 if there is no room.
int host_events_add_name(TraceTally *tally, const char *name);
// Learns from a thread's name whether the job is a server.
void host_events_add_thread(TraceTally *tally, const char *name);
// `name` comes from host_events_add_name. An event with a name of -1 is ignored.
void host_events_add(TraceTally *tally, int thread, int name, const TraceTime *when);
void host_events_free(HostEvents *log);
