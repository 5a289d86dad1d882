// A window that moves forward over a plain or gzipped file. Nothing is mapped, so the file may shrink under it.
#pragma once

#include "base/error.h"

#include <zlib.h>

#define TAPE_LIMIT_BYTES (INT64_C(8) << 30)
#define TAPE_PIECE_LIMIT_BYTES (4 << 20)
#define TAPE_SLACK_BYTES 8

// From the mildest. After the first three, what came before still counts.
typedef enum { FAULT_NONE, FAULT_CUT, FAULT_DAMAGED, FAULT_LARGE_EVENT, FAULT_GZIP, FAULT_READ, FAULT_TOO_LARGE } Fault;

typedef struct {
    gzFile file;
    uint8_t *window;
    const uint8_t *at, *end;
    size_t room;
    int64_t end_offset;
    Fault fault;
    int read_errno;
} Tape;

// On failure errno says why.
bool tape_open(Tape *tape, const char *path);
void tape_close(Tape *tape);
bool tape_refill(Tape *tape, size_t bytes);
// Moves to an offset that is not behind it. False if the file ends before.
bool tape_skip_to(Tape *tape, int64_t offset);
// Records the fault unless there is a worse one, and gives false.
bool tape_fail(Tape *tape, Fault fault);

// Makes so many bytes readable from `at`. False if the file has fewer left, which are then all there.
static inline bool tape_need(Tape *tape, size_t bytes) {
    return (size_t)(tape->end - tape->at) >= bytes || tape_refill(tape, bytes);
}

static inline int64_t tape_offset(const Tape *tape) {
    return tape->end_offset - (tape->end - tape->at);
}
