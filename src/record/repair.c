#include "repair.h"

#include "base/file.h"
#include "base/mem.h"
#include "lines.h"
#include "record/codec.h"
#include "record/reader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd_errors.h>

#define CHECKSUM_BYTES 4
#define FRAME_DESCRIPTOR_AT 4
#define DESCRIPTOR_HAS_CHECKSUM 0x04

static void compress_with_checksum(const void *text, size_t length, Buf *out) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(length),
           size = ZSTD_compress2(context, buf_reserve(out, room), room, text, length);
    buf_commit(out, ZSTD_isError(size) ? 0 : size);
    ZSTD_freeCCtx(context);
}

void repair_header(bool compressed, Buf *out) {
    if (compressed)
        compress_with_checksum(CODEC_HEADER, strlen(CODEC_HEADER), out);
    else
        buf_text(out, CODEC_HEADER);
}

// Whether the file is a recording that was cut off inside its header, and so holds nothing.
static bool is_torn_header(int fd, int64_t size, bool compressed) {
    Buf header = {0};
    repair_header(compressed, &header);
    char start[128];
    bool torn = (size_t)size < MIN(header.length, sizeof start) && pread(fd, start, (size_t)size, 0) == size &&
                memcmp(start, header.data, (size_t)size) == 0;
    buf_free(&header);
    return torn;
}

static int64_t last_line_end(int fd, int64_t size) {
    char chunk[8192];
    while (size > 0) {
        int64_t from = MAX(size - (int64_t)sizeof chunk, 0);
        if (pread(fd, chunk, (size_t)(size - from), from) != size - from)
            break;
        const char *line_end = memrchr(chunk, '\n', (size_t)(size - from));
        if (line_end)
            return from + (line_end - chunk) + 1;
        size = from;
    }
    return size;
}

static int64_t plain_end(Lines *lines, int64_t size, Buf *ending) {
    int64_t end = last_line_end(lines->fd, size);
    char *line;
    size_t length;
    lines_restart(lines, end);
    if (lines_next(lines, &line, &length) != NEXT_LINE)
        return end;
    buf_char(ending, '\n');
    return size;
}

// Finds where the frame at `offset` should end, and the bytes that close it there if it is torn.
// Those are an empty last block and the checksum, so nothing that is already on disk is written again.
static int64_t frame_end(Lines *lines, int64_t offset, Buf *ending) {
    static const char last_block[] = {1, 0, 0};
    Buf text = {0}, block = {0};
    int64_t end = offset, start = offset;
    size_t kept = 0, hint = FRAME_DESCRIPTOR_AT + 1;
    char descriptor = 0;
    ZSTD_DCtx_reset(lines->zstd, ZSTD_reset_session_only);
    // Input goes in by the sizes that zstd asks for, less the next block's header, so it stops at each block's end.
    while (hint && !ZSTD_isError(hint) && text.length < 4 * (size_t)CODEC_LINE_LIMIT_BYTES) {
        size_t size = hint > sizeof last_block ? hint - sizeof last_block : 1;
        ZSTD_inBuffer input = {buf_reserve(&block, size), size, 0};
        if (pread(lines->fd, block.data, size, offset) != (ssize_t)size)
            break;
        ZSTD_outBuffer output = {buf_reserve(&text, ZSTD_BLOCKSIZE_MAX), ZSTD_BLOCKSIZE_MAX, 0};
        hint = ZSTD_decompressStream(lines->zstd, &output, &input);
        offset += (int64_t)input.pos;
        buf_commit(&text, ZSTD_isError(hint) ? 0 : output.pos);
        if (!ZSTD_isError(hint) && output.pos && text.data[text.length - 1] == '\n') {
            // After a frame's last block only the checksum is wanted.
            buf_truncate(ending, 0);
            buf_add(ending, last_block, hint == sizeof last_block ? sizeof last_block : 0);
            kept = text.length;
            end = offset;
        }
    }
    if (!hint || text.length >= 4 * (size_t)CODEC_LINE_LIMIT_BYTES) {
        buf_truncate(ending, 0);
        end = hint ? INT64_MAX : offset;
    } else if (kept && pread(lines->fd, &descriptor, 1, start + FRAME_DESCRIPTOR_AT) == 1 &&
               descriptor & DESCRIPTOR_HAS_CHECKSUM) {
        buf_truncate(&block, 0);
        compress_with_checksum(text.data, kept, &block);
        buf_add(ending, block.data + block.length - CHECKSUM_BYTES, CHECKSUM_BYTES);
    }
    if (ZSTD_getErrorCode(hint) == ZSTD_error_checksum_wrong) {
        // Damage must not be given a checksum that hides it.
        buf_truncate(ending, 0);
        end = offset + CHECKSUM_BYTES;
    }
    buf_free(&text);
    buf_free(&block);
    return end;
}

static int64_t compressed_end(Lines *lines, int64_t size, Buf *ending) {
    // The last frame is the one that gives the last line.
    for (int64_t back = 1 << 16;; back *= 8) {
        int64_t from = MAX(size - back, 0), last = -1;
        lines_restart(lines, from);
        char *line;
        size_t length;
        for (Next next; (next = lines_next(lines, &line, &length)) != NEXT_END;)
            last = next == NEXT_LINE ? lines->line_offset : last;
        if (last < 0 && from)
            continue;
        int64_t end = last < 0 ? size : MIN(frame_end(lines, last, ending), size);
        // A frame that rubbish follows gives no line to a reader, but what precedes the rubbish can be saved.
        while (end < size && !ending->length && lines_find_frame(lines, end) == end) {
            int64_t next_end = frame_end(lines, end, ending);
            if (next_end == end)
                break;
            end = MIN(next_end, size);
        }
        return end;
    }
}

bool repair_recording(int fd, const char *path, bool *compressed, Error *error) {
    int64_t start, size, end = 0;
    Lines lines;
    lines_open(&lines, fd, NULL);
    lines_extent(&lines, &start, &size);
    Buf ending = {0};
    bool ok = true;
    if (!is_torn_header(fd, size, false) && !is_torn_header(fd, size, true)) {
        Reader *reader = reader_open(fd);
        Content content = reader_identify(reader, path, error);
        reader_close(reader);
        if (content == CONTENT_OTHER)
            error_set(error, "%s exists and is not a tputop recording, so it is left alone: choose another name", path);
        ok = content == CONTENT_RECORDING;
        *compressed = lines.zstd != NULL;
        if (ok)
            end = *compressed ? compressed_end(&lines, size, &ending) : plain_end(&lines, size, &ending);
    }
    if (ok &&
        ((end < size && ftruncate(fd, end) != 0) || file_write_all(fd, ending.data, ending.length) < ending.length))
        ok = FAIL(error, "cannot repair %s: %s", path, strerror(errno));
    buf_free(&ending);
    lines_close(&lines);
    return ok;
}
