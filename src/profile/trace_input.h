// A window that moves forward over a plain or gzipped file. Nothing is mapped, so the file may shrink under it.
#pragma once

#include "base/error.h"

#include <zlib.h>

#define TRACE_LIMIT_BYTES (INT64_C(8) << 30)
#define TRACE_PIECE_LIMIT_BYTES (4 << 20)
#define TRACE_SLACK_BYTES 8

// From the mildest. After the first three, what came before still counts.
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
    const uint8_t *at, *end;
    size_t room;
    int64_t end_offset;
    TraceFault fault;
    int read_errno;
} TraceInput;

// On failure errno says why.
bool trace_input_open(TraceInput *file, const char *path);
void trace_input_close(TraceInput *file);
bool trace_input_refill(TraceInput *file, size_t bytes);
// Moves to an offset that is not behind it. False if the file ends before.
bool trace_input_skip_to(TraceInput *file, int64_t offset);
// Records the fault unless there is a worse one, and gives false.
bool trace_input_fail(TraceInput *file, TraceFault fault);

// Makes so many bytes readable from `at`. False if the file has fewer left, which are then all there.
static inline bool trace_input_need(TraceInput *file, size_t bytes) {
    return (size_t)(file->end - file->at) >= bytes || trace_input_refill(file, bytes);
}

static inline int64_t trace_input_offset(const TraceInput *file) {
    return file->end_offset - (file->end - file->at);
}
