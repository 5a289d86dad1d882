// Whole lines from a plain or compressed file, or from the backlog, from any offset and past any damage.
#pragma once

#include "base/buf.h"
#include "record/backlog.h"

#include <zstd.h>

#define ZSTD_FRAME_MARK "\x28\xb5\x2f\xfd"

typedef enum { NEXT_LINE, NEXT_DAMAGE, NEXT_END } Next;

typedef struct {
    int fd;
    Backlog *backlog; // in place of `fd`
    ZSTD_DCtx *zstd;  // NULL for plain text
    Buf text;
    size_t taken, searched; // of `text`
    int64_t offset;         // of the next byte to fetch
    int64_t line_offset;    // from which lines_restart reaches the latest line
    int64_t frame_offset;
    bool in_frame, mid_block;
    bool skipping; // the rest of a line that was entered part way, or is too long
} Lines;

// Reads from the start. A file is compressed if it opens with a zstd frame. The descriptor stays the caller's.
void lines_open(Lines *lines, int fd, Backlog *backlog);
// Goes on with the first line, or the first frame, that starts at `offset` or later.
void lines_restart(Lines *lines, int64_t offset);
// The line is NUL-terminated and holds until the next call. After NEXT_END it can be called again for what has grown.
Next lines_next(Lines *lines, char **line, size_t *length);
// After NEXT_END: whether the input stops in the middle of something.
bool lines_torn(const Lines *lines);
void lines_extent(const Lines *lines, int64_t *start, int64_t *end);
// The offset of the first frame mark from `offset` on, or -1.
int64_t lines_find_frame(const Lines *lines, int64_t offset);
void lines_close(Lines *lines);
