// The readers of the two formats of a trace. Each takes an input at its start, feeds the tally, and leaves any fault in
// the input. It may open `path` again, to read the file more than once.
#pragma once

#include "tally.h"
#include "trace_input.h"

// The name of the event that marks a time for which the profiler dropped events.
#define DROPPED_EVENT "Trace Buffers Dropped"

// At most this many bytes are kept of the name of a host.
#define TRACE_HOST_NAME_LIMIT 64

typedef void TraceReader(TraceTally *tally, TraceInput *file, const char *path);

bool xplane_recognises(const TraceInput *file);
void xplane_read(TraceTally *tally, TraceInput *file, const char *path);
bool trace_json_recognises(const TraceInput *file);
void trace_json_read(TraceTally *tally, TraceInput *file, const char *path);
