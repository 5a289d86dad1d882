// Walks the list of events in a Chrome trace. json-c parses one event at a time, so a large trace needs little memory.
#pragma once

#include "trace_input.h"

#include <json-c/json.h>

// Whether the start of the file is that of a Chrome trace: an object with "traceEvents", or a bare list of events.
bool json_events_recognise(const TraceInput *file);
// Moves from the start of the file into its list of events. On failure the input has a fault.
bool json_events_open(TraceInput *file, json_tokener *tokener);
// Whether the next thing in the list is its end.
bool json_events_at_end(TraceInput *file);
// Parses the next event, which the caller must put. On failure the input has a fault.
bool json_events_next(TraceInput *file, json_tokener *tokener, json_object **event);
// Reads the file to its end, where gzip's checksum is, and returns whether another trace follows in it.
bool json_events_read_rest(TraceInput *file);
