// Tells where a zstd frame ends and when its stretch begins, without decompressing more than its first block. Nothing
// here has passed the frame's checksum.
#pragma once

#include "lines.h"
#include "record/codec.h"

typedef struct {
    int64_t end_offset;
    Stamp first;
} FramePeek;

// Returns false unless a complete frame lies at the offset, and starts with a full line. It does not move `lines`.
bool frame_peek(RecordLines *lines, int64_t offset, FramePeek *peek);
