// Tells the formats of a trace apart by their first bytes, and says what is wrong with a file that cannot be used.
#pragma once

#include "readers.h"

#define HAS_LARGE_EVENT "has an event past the limit of 4 MiB, 50,000 values or 32 levels of nesting"

// Loads the start of a file that has just been opened, and gives its reader, or NULL if it is no trace.
TraceReader *trace_reader_for(TraceInput *file);
// Whether the file is gzipped a second time, as a browser or a bucket may leave it.
bool trace_is_still_gzipped(const TraceInput *file);
// Sets the error to the input's fault, or else to what the file seems to be instead of a trace. It returns false.
bool trace_refuse(const TraceInput *file, const char *path, Error *error);
