// Whole lines from a file or from the backlog, past any damage. A file is any sequence of zstd frames and plain text.
#pragma once

#include "base/buf.h"
#include "record/backlog.h"

#include <zstd.h>

typedef enum { NEXT_LINE, NEXT_DAMAGE, NEXT_END } LinesResult;

typedef struct {
    int fd;           // -1 reads as empty
    Backlog *backlog; // in place of `fd`
    ZSTD_DCtx *zstd;
    int failure;       // the errno of a read, after which nothing more is read
    const char *limit; // the name of one that the input went past

    Buf text;
    size_t taken, searched; // how much of `text` has been given as lines, and how much has been searched for line ends
    int64_t offset;         // of the next byte to fetch
    int64_t line_offset;    // from which lines_restart reaches the latest line
    int64_t next_offset;    // the same for the line after it
    bool skipping;          // the rest of a line that is too long is being passed over
    bool damage_due;        // damage is to be reported once the lines in `text` are taken

    // The rest describe the latest piece of input, which is a frame or a run of plain text.
    int64_t frame_offset;
    bool compressed, in_frame, mid_block;
    bool held_back; // decoding was paused, with enough text in hand
    bool broken;    // it is a frame that zstd could not decode to its end
    bool torn;      // it stops inside a line. Plain text is fetched again from that line's start
    bool unended;   // its last line has no line end
} RecordLines;

// Reads from the start. The descriptor stays the caller's.
void lines_open(RecordLines *lines, int fd, Backlog *backlog);
// Goes on from the start of a line or of a frame.
void lines_restart(RecordLines *lines, int64_t offset);
// The line is NUL-terminated and holds until the next call. After NEXT_END it can be called again for what has grown.
// NEXT_END is also the answer to a read error, so look at `failure`.
LinesResult lines_next(RecordLines *lines, char **line, size_t *length);
// After NEXT_END: whether the input stops in the middle of something.
bool lines_torn(const RecordLines *lines);
// Gives the offsets between which the input holds anything.
void lines_extent(RecordLines *lines, int64_t *start, int64_t *end);
// Copies the input's own bytes, compressed or not. Gives fewer than `size` only at its end, or on a failure.
size_t lines_fetch(RecordLines *lines, int64_t offset, void *out, size_t size);
void lines_close(RecordLines *lines);
