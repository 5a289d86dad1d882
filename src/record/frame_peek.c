#include "frame_peek.h"

#include <string.h>
#include <zstd_errors.h>

#define FIRST_FETCH_BYTES (32 << 10)
// Only another program writes larger frames, and those hold many stretches.
#define LARGEST_FETCH_BYTES (2 << 20)
// A line's times stand before its hosts, and well within this.
#define HEAD_BYTES 1024

// Fetches the frame at an offset, and gives its size, or 0 if no complete frame is there.
static size_t fetch_frame(RecordLines *lines, int64_t offset, Buf *bytes) {
    for (size_t wanted = FIRST_FETCH_BYTES; wanted <= LARGEST_FETCH_BYTES; wanted *= 2) {
        size_t missing = wanted - bytes->length;
        buf_commit(bytes, lines_fetch(lines, offset + (int64_t)bytes->length, buf_reserve(bytes, missing), missing));
        size_t size = ZSTD_findFrameCompressedSize(bytes->data, bytes->length);
        if (!ZSTD_isError(size))
            return size;
        bool may_go_on = ZSTD_getErrorCode(size) == ZSTD_error_srcSize_wrong && bytes->length == wanted;
        if (!may_go_on)
            break;
    }
    return 0;
}

static bool read_first_stamp(const char *frame, size_t size, Stamp *stamp) {
    char head[HEAD_BYTES + 1] = "";
    ZSTD_inBuffer input = {.src = frame, .size = size};
    ZSTD_outBuffer output = {.dst = head, .size = HEAD_BYTES};
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    size_t hint = ZSTD_decompressStream(zstd, &output, &input);
    ZSTD_freeDCtx(zstd);
    size_t length = strcspn(head, "\n");
    head[length] = '\0';
    return !ZSTD_isError(hint) && codec_stamp(head, length, stamp);
}

bool frame_peek(RecordLines *lines, int64_t offset, FramePeek *peek) {
    Buf bytes = {0};
    size_t size = fetch_frame(lines, offset, &bytes);
    bool opens_stretch = size > 0 && read_first_stamp(bytes.data, size, &peek->first) && peek->first.full;
    peek->end_offset = offset + (int64_t)size;
    buf_free(&bytes);
    return opens_stretch;
}
