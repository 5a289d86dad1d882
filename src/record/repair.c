#include "repair.h"

#include "base/mem.h"
#include "reader_state.h"

#include <string.h>

// The frame format of RFC 8878. A header has this size when it declares no size for the content.
enum { FRAME_HEADER_BYTES = 6, DESCRIPTOR_AT = 4, DESCRIPTOR_HAS_CHECKSUM = 0x04, CHECKSUM_BYTES = 4 };
enum { BLOCK_HEADER_BYTES = 3, BLOCK_RAW = 0, BLOCK_REPEATED = 1 };
// A torn write leaves less. More is damage, which stays for someone to look at.
#define CUT_LIMIT_BYTES (2 * ZSTD_BLOCKSIZE_MAX)

static ZSTD_CCtx *new_compressor(void) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    return context;
}

static void add_text(bool compressed, const char *text, Buf *out) {
    if (!compressed) {
        buf_text(out, text);
        return;
    }
    ZSTD_CCtx *context = new_compressor();
    size_t room = ZSTD_compressBound(strlen(text)),
           size = ZSTD_compress2(context, buf_reserve(out, room), room, text, strlen(text));
    buf_commit(out, ZSTD_isError(size) ? 0 : size);
    ZSTD_freeCCtx(context);
}

void repair_header(bool compressed, Buf *out) {
    add_text(compressed, CODEC_HEADER, out);
}

// Whether the file is a recording that was cut off inside its header, and so holds nothing.
static bool is_torn_header(RecordLines *lines, int64_t size, bool compressed) {
    Buf header = {0};
    repair_header(compressed, &header);
    char start[128];
    bool torn = (size_t)size < MIN(header.length, sizeof start) &&
                lines_fetch(lines, 0, start, (size_t)size) == (size_t)size &&
                memcmp(start, header.data, (size_t)size) == 0;
    buf_free(&header);
    return torn;
}

// The walk through the blocks of a torn frame.
typedef struct {
    RecordLines *lines;
    ZSTD_CCtx *summer; // zstd gives a checksum only by compressing the text
    Buf block, text, packed;
    int64_t at, end; // of the next block, and of what is kept
    bool last, unended;
} BlockWalk;

static void sum(BlockWalk *walk, const char *text, size_t length, ZSTD_EndDirective then) {
    size_t room = 2 * ZSTD_CStreamOutSize();
    ZSTD_outBuffer output = {buf_reserve(&walk->packed, room), room, 0};
    ZSTD_compressStream2(walk->summer, &output, &(ZSTD_inBuffer){text, length, 0}, then);
    buf_commit(&walk->packed, then == ZSTD_e_end ? output.pos : 0);
}

static bool keep_block(BlockWalk *walk, Buf *ending) {
    unsigned char *block = (unsigned char *)buf_reserve(&walk->block, BLOCK_HEADER_BYTES + ZSTD_BLOCKSIZE_MAX);
    if (lines_fetch(walk->lines, walk->at, block, BLOCK_HEADER_BYTES) < BLOCK_HEADER_BYTES)
        return false;
    size_t header = block[0] | (size_t)block[1] << 8 | (size_t)block[2] << 16, type = header >> 1 & 3;
    size_t size = BLOCK_HEADER_BYTES + (type == BLOCK_REPEATED ? 1 : header >> 3);
    if (size > BLOCK_HEADER_BYTES + ZSTD_BLOCKSIZE_MAX)
        return false;
    size_t kept = lines_fetch(walk->lines, walk->at, block, size);
    if (kept < size) {
        // The lines of a torn raw block can be read, so it is filled up with empty ones.
        const unsigned char *line_end =
            kept > BLOCK_HEADER_BYTES ? memrchr(block + BLOCK_HEADER_BYTES, '\n', kept - BLOCK_HEADER_BYTES) : NULL;
        if (type != BLOCK_RAW || !line_end)
            return false;
        kept = (size_t)(line_end + 1 - block);
        memset(block + kept, '\n', size - kept);
        buf_add(ending, block + kept, size - kept);
    }
    char *text = buf_reserve(&walk->text, ZSTD_BLOCKSIZE_MAX);
    ZSTD_outBuffer output = {text, ZSTD_BLOCKSIZE_MAX, 0};
    if (ZSTD_isError(ZSTD_decompressStream(walk->lines->zstd, &output, &(ZSTD_inBuffer){block, size, 0})))
        return false;
    walk->last = header & 1;
    // Zeros, which a loss of power can leave, read as empty blocks.
    if (output.pos || walk->last)
        walk->end = walk->at + (int64_t)kept;
    if (output.pos)
        walk->unended = text[output.pos - 1] != '\n';
    sum(walk, text, output.pos, ZSTD_e_flush);
    walk->at += (int64_t)size;
    return !walk->last;
}

// Finds where the latest frame should end, and the bytes that close it there.
// Those are a last block and the checksum, so nothing that is already on disk is written again.
static int64_t close_frame(RecordLines *lines, const char *header, Buf *ending) {
    int64_t start = lines->frame_offset;
    BlockWalk walk = {.lines = lines, .summer = new_compressor(), .at = start + FRAME_HEADER_BYTES, .end = start};
    ZSTD_DCtx_reset(lines->zstd, ZSTD_reset_session_only);
    ZSTD_decompressStream(lines->zstd, &(ZSTD_outBuffer){0}, &(ZSTD_inBuffer){header, FRAME_HEADER_BYTES, 0});
    while (keep_block(&walk, ending))
        continue;
    if (walk.end > start && !walk.last)
        buf_add(ending, (char[BLOCK_HEADER_BYTES]){1}, BLOCK_HEADER_BYTES);
    sum(&walk, NULL, 0, ZSTD_e_end);
    if (walk.end > start && header[DESCRIPTOR_AT] & DESCRIPTOR_HAS_CHECKSUM)
        buf_add(ending, walk.packed.data + walk.packed.length - CHECKSUM_BYTES, CHECKSUM_BYTES);
    if (walk.unended)
        add_text(true, "\n", ending);
    ZSTD_freeCCtx(walk.summer);
    buf_free(&walk.block);
    buf_free(&walk.text);
    buf_free(&walk.packed);
    return walk.end;
}

// A write can be torn in a line or in a frame's magic number, and a loss of power can leave zeros. Any other text is
// somebody's own.
static bool is_torn_write(RecordLines *lines, int64_t offset) {
    char start[4] = "";
    size_t size = lines_fetch(lines, offset, start, sizeof start);
    return *start == '{' || *start == '\0' || memcmp(start, "\x28\xb5\x2f\xfd", size) == 0;
}

// `lines` has been read to its end.
static bool plan_ending(Repair *repair, RecordLines *lines, const char *path, Error *error) {
    int64_t end = lines->offset;
    repair->frame_open = lines->in_frame;
    if (lines->in_frame || lines->broken) {
        char header[32];
        size_t size = lines_fetch(lines, lines->frame_offset, header, sizeof header);
        if (size >= FRAME_HEADER_BYTES && ZSTD_getFrameContentSize(header, size) == ZSTD_CONTENTSIZE_UNKNOWN)
            end = close_frame(lines, header, &repair->ending);
        else if (lines->in_frame && lines->line_offset == lines->frame_offset)
            return FAIL(error,
                        "%s was compressed by another program and is cut off, so it is left alone: unpack it with "
                        "zstdcat, or choose another name",
                        path);
        else if (lines->in_frame)
            end = lines->frame_offset;
    } else if (lines->unended) {
        add_text(lines->compressed, "\n", &repair->ending);
    }
    if (!lines->compressed && end < repair->size && !is_torn_write(lines, end)) {
        add_text(false, "\n", &repair->ending);
        end = repair->size;
    }
    repair->cut_bytes = MAX(repair->size - end, 0);
    if (lines->compressed && repair->cut_bytes > CUT_LIMIT_BYTES) {
        repair->cut_bytes = 0;
        buf_truncate(&repair->ending, 0);
    }
    return true;
}

static bool plan_for_recording(Repair *repair, Reader *reader, const char *path, Error *error) {
    FileContent content = reader_identify(reader, path, error);
    if (content == CONTENT_REFUSED)
        return false;
    if (!reader_starts_with_header(reader))
        return FAIL(error, "%s exists and %s, so it is left alone: choose another name", path,
                    content == CONTENT_OTHER ? "is not a tputop recording" : "does not start as a recording does");
    int64_t first_ms, last_ms, wall_ms;
    if (reader_span(reader, &first_ms, &last_ms, &wall_ms))
        repair->last = reader->decoded.splice.last;
    repair->compressed = reader->compressed;
    return reader->newer ? reader_refuse_newer(reader, path, error) : plan_ending(repair, &reader->lines, path, error);
}

bool repair_plan(Repair *repair, int fd, const char *path, bool compressed, Error *error) {
    int64_t start;
    Reader *reader = reader_open(fd);
    *repair = (Repair){.compressed = compressed};
    lines_extent(&reader->lines, &start, &repair->size);
    bool empty =
        is_torn_header(&reader->lines, repair->size, false) || is_torn_header(&reader->lines, repair->size, true);
    if (empty) {
        repair->cut_bytes = repair->size;
        repair_header(compressed, &repair->ending);
    }
    bool ok = empty || plan_for_recording(repair, reader, path, error);
    // Whatever was concluded, it was from a part of the file.
    ok = !reader_failed(reader, path, error) && ok;
    if (!ok)
        buf_free(&repair->ending);
    reader_close(reader);
    return ok;
}
