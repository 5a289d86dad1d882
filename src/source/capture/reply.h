// Reads a profiler's reply, a ProfileResponse in protobuf's wire format, as it comes, since it can be 2 GB.
#pragma once

#include "net/grpc.h"
#include "trace_file.h"

// Zeroed memory is the start of a reply.
typedef struct {
    uint8_t prefix[GRPC_PREFIX_BYTES];
    int prefix_bytes;       // how many of them have come
    int64_t message_left;   // the bytes of the message that are still to come
    uint64_t tag;           // of the field that is being read, or 0 between two fields
    uint64_t contents_left; // the bytes of that field's contents that are still to come
    uint64_t varint;        // as much of a number as has come
    int varint_bits;
    bool empty_trace; // The profiler says that it has recorded nothing.
    bool malformed;
} ReplyReader;

// Adds the trace's bytes among these to the file. Returns false if the reply is malformed or the file is full.
bool reply_read(ReplyReader *reader, const char *bytes, size_t length, TraceFile *file);
bool reply_is_whole(const ReplyReader *reader);
