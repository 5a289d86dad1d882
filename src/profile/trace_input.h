// Reads a plain or gzipped file forward, through a small window. Nothing is mapped, so the file may safely shrink while
// it is read.
#pragma once

#include "base/error.h"

#include <zlib.h>

// The limits of a whole trace once unzipped, and of one event or name in it.
#define TRACE_LIMIT_BYTES (INT64_C(8) << 30)
#define TRACE_PIECE_LIMIT_BYTES (4 << 20)
// This many bytes after the window's end may be read, so that a number can be loaded as one word.
#define TRACE_SLACK_BYTES 8

// The mildest comes first. After a fault up to FAULT_LARGE_EVENT, what came before it still counts.
typedef enum {
    FAULT_NONE,
    FAULT_CUT,
    FAULT_DAMAGED,
    FAULT_LARGE_EVENT,
    FAULT_GZIP,
    FAULT_READ,
    FAULT_TOO_LARGE
} TraceFault;

typedef struct {
    gzFile gz;
    uint8_t *window;
    size_t room;             // the window's size
    const uint8_t *at, *end; // the bytes in the window that are still to be read
    int64_t end_offset;      // where in the unzipped file `end` is
    TraceFault fault;
    int read_errno; // for FAULT_READ
} TraceInput;

// On failure errno says why.
bool trace_input_open(TraceInput *file, const char *path);
void trace_input_close(TraceInput *file);
// This is the slow part of trace_input_need, which is the one to call.
bool trace_input_refill(TraceInput *file, size_t bytes);
// Moves forward to an offset. It returns false if the file ends before that.
bool trace_input_skip_to(TraceInput *file, int64_t offset);
// Records the fault unless there is a worse one, and returns false.
bool trace_input_fail(TraceInput *file, TraceFault fault);

// How many bytes can be read from `at` without a refill.
static inline size_t trace_input_available(const TraceInput *file) {
    return (size_t)(file->end - file->at);
}

// Makes so many bytes readable from `at`. It returns false if the file has fewer left, which are then all there.
static inline bool trace_input_need(TraceInput *file, size_t bytes) {
    return trace_input_available(file) >= bytes || trace_input_refill(file, bytes);
}

// Where in the unzipped file `at` is.
static inline int64_t trace_input_offset(const TraceInput *file) {
    return file->end_offset - (file->end - file->at);
}
