// The parts of a capture.
#pragma once

#include "base/buf.h"
#include "net/grpc.h"
#include "source/capture.h"

#define CAPTURE_FOLDER "plugins/profile"

// plan.c

// What gives a job a profiler server. It ends in the line to paste.
const char *capture_line_to_add(const char *framework, const char *command);
bool capture_is_local(const Address *address);

// trace_file.c

typedef struct {
    char session[48], host[HOST_NAME_SIZE];
    char *root; // CAPTURE_FOLDER, from /
    char folder[128], path[512], draft[1024];
    int fd;
    int64_t bytes;
    int fallbacks_tried; // how many other folders have been tried
    int first_errno;     // the errno of the first write that failed
    bool moved, cut;
    bool made_plugins, made_profile, made_run; // the folders that were not there before
} TraceFile;

// Makes the run's folder and a file in it, so that no capture is made that could not be kept.
bool trace_file_open(TraceFile *file, const CapturePlan *plan, Error *error);
// On a full disk it moves to a temporary folder. False when no place has room.
bool trace_file_add(TraceFile *file, const char *bytes, size_t length);
// Names the file and puts that in `captured`, or with nothing written removes it. Returns whether there is one.
bool trace_file_finish(TraceFile *file, CaptureResult *captured);
// Removes the folders that stayed empty.
void trace_file_close(TraceFile *file);

// reply.c

// Reads a ProfileResponse as it comes, since it can be 2 GB. Zeroed memory is its start.
typedef struct {
    uint8_t prefix[GRPC_PREFIX_BYTES];
    int prefix_bytes, shift;
    uint64_t tag, number; // the field in hand, and the varint
    uint64_t run_bytes;   // left of that field's contents
    int64_t left_bytes;   // of the message
    bool empty_trace, malformed;
} ReplyReader;

// Adds the trace's bytes among these to the file. False if the reply is malformed or the file is full.
bool reply_read(ReplyReader *reader, const char *bytes, size_t length, TraceFile *file);
bool reply_is_whole(const ReplyReader *reader);
