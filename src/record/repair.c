#include "repair.h"

#include "base/mem.h"
#include "reader_state.h"

#include <string.h>

// These describe the frame format of RFC 8878. A header has this size when it declares no size for the content.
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

// Appends the text, as it is or as a whole frame.
static void add_text(bool compressed, const char *text, Buf *out) {
    if (!compressed) {
        buf_text(out, text);
        return;
    }
    ZSTD_CCtx *context = new_compressor();
    size_t room = ZSTD_compressBound(strlen(text));
    size_t size = ZSTD_compress2(context, buf_reserve(out, room), room, text, strlen(text));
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
    int64_t at, end; // the offsets of the next block, and of the end of what is kept
    bool last;       // the latest block says that it is the frame's last
    bool unended;    // the text so far stops inside a line
} BlockWalk;

typedef struct {
    bool is_last, is_raw;
    size_t size; // in the file, with its header
} BlockHeader;

// The header is a little-endian number: one bit that marks the last block, two for the type, and then a size.
static BlockHeader read_block_header(const unsigned char bytes[BLOCK_HEADER_BYTES]) {
    size_t bits = bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16;
    size_t type = bits >> 1 & 3;
    size_t content_bytes = type == BLOCK_REPEATED ? 1 : bits >> 3;
    return (BlockHeader){.is_last = bits & 1, .is_raw = type == BLOCK_RAW, .size = BLOCK_HEADER_BYTES + content_bytes};
}

// Only the output of the call that ends the frame is kept, as its last bytes are the checksum.
static void add_to_checksum(BlockWalk *walk, const char *text, size_t length, ZSTD_EndDirective then) {
    size_t room = 2 * ZSTD_CStreamOutSize();
    ZSTD_inBuffer input = {.src = text, .size = length};
    ZSTD_outBuffer output = {.dst = buf_reserve(&walk->packed, room), .size = room};
    ZSTD_compressStream2(walk->summer, &output, &input, then);
    buf_commit(&walk->packed, then == ZSTD_e_end ? output.pos : 0);
}

// The whole lines of a torn raw block can be read, so it is filled up with empty ones, which are added to `ending`.
// Returns how much of the block on disk is kept, or 0 if none can be.
static size_t fill_torn_block(unsigned char *block, BlockHeader header, size_t on_disk, Buf *ending) {
    if (!header.is_raw || on_disk <= BLOCK_HEADER_BYTES)
        return 0;
    const unsigned char *line_end = memrchr(block + BLOCK_HEADER_BYTES, '\n', on_disk - BLOCK_HEADER_BYTES);
    if (!line_end)
        return 0;
    size_t kept = (size_t)(line_end + 1 - block);
    memset(block + kept, '\n', header.size - kept);
    buf_add(ending, block + kept, header.size - kept);
    return kept;
}

// Keeps the next block if it can be read. Returns whether to go on to another.
static bool keep_block(BlockWalk *walk, Buf *ending) {
    const size_t largest = BLOCK_HEADER_BYTES + ZSTD_BLOCKSIZE_MAX;
    unsigned char *block = (unsigned char *)buf_reserve(&walk->block, largest);
    if (lines_fetch(walk->lines, walk->at, block, BLOCK_HEADER_BYTES) < BLOCK_HEADER_BYTES)
        return false;
    BlockHeader header = read_block_header(block);
    if (header.size > largest)
        return false;
    size_t kept = lines_fetch(walk->lines, walk->at, block, header.size);
    if (kept < header.size)
        kept = fill_torn_block(block, header, kept, ending);
    if (!kept)
        return false;
    char *text = buf_reserve(&walk->text, ZSTD_BLOCKSIZE_MAX);
    ZSTD_inBuffer input = {.src = block, .size = header.size};
    ZSTD_outBuffer output = {.dst = text, .size = ZSTD_BLOCKSIZE_MAX};
    if (ZSTD_isError(ZSTD_decompressStream(walk->lines->zstd, &output, &input)))
        return false;
    walk->last = header.is_last;
    // Zeros, which a loss of power can leave, read as empty blocks.
    if (output.pos || walk->last)
        walk->end = walk->at + (int64_t)kept;
    if (output.pos)
        walk->unended = text[output.pos - 1] != '\n';
    add_to_checksum(walk, text, output.pos, ZSTD_e_flush);
    walk->at += (int64_t)header.size;
    return !walk->last;
}

// Returns where the latest frame should end, and adds the bytes that close it there to `ending`.
// Those are a last block and the checksum, so nothing that is already on disk is written again.
static int64_t close_frame(RecordLines *lines, const char *header, Buf *ending) {
    static const char EMPTY_LAST_BLOCK[BLOCK_HEADER_BYTES] = {1};
    int64_t start = lines->frame_offset;
    BlockWalk walk = {.lines = lines, .summer = new_compressor(), .at = start + FRAME_HEADER_BYTES, .end = start};
    ZSTD_inBuffer input = {.src = header, .size = FRAME_HEADER_BYTES};
    ZSTD_DCtx_reset(lines->zstd, ZSTD_reset_session_only);
    ZSTD_decompressStream(lines->zstd, &(ZSTD_outBuffer){0}, &input);
    while (keep_block(&walk, ending))
        continue;
    add_to_checksum(&walk, NULL, 0, ZSTD_e_end);
    bool keeps_a_block = walk.end > start;
    if (keeps_a_block && !walk.last)
        buf_add(ending, EMPTY_LAST_BLOCK, BLOCK_HEADER_BYTES);
    if (keeps_a_block && header[DESCRIPTOR_AT] & DESCRIPTOR_HAS_CHECKSUM)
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

// For a last frame that is open or broken: moves `end` to where the file should be cut. Returns false if the frame is
// another program's and holds lines, since it can be neither closed nor cut off.
static bool plan_frame_ending(Repair *repair, RecordLines *lines, int64_t *end) {
    char header[32];
    size_t size = lines_fetch(lines, lines->frame_offset, header, sizeof header);
    bool is_streamed = size >= FRAME_HEADER_BYTES && ZSTD_getFrameContentSize(header, size) == ZSTD_CONTENTSIZE_UNKNOWN;
    if (is_streamed) {
        *end = close_frame(lines, header, &repair->ending);
        return true;
    }
    if (!lines->in_frame)
        return true;
    *end = lines->frame_offset;
    bool holds_lines = lines->line_offset == lines->frame_offset;
    return !holds_lines;
}

// `lines` has been read to its end.
static bool plan_ending(Repair *repair, RecordLines *lines, const char *path, Error *error) {
    int64_t end = lines->offset;
    repair->frame_open = lines->in_frame;
    if (lines->in_frame || lines->broken) {
        if (!plan_frame_ending(repair, lines, &end))
            return FAIL(error,
                        "%s was compressed by another program and is cut off, so it is left alone: unpack it with "
                        "zstdcat, or choose another name",
                        path);
    } else if (lines->unended) {
        add_text(lines->compressed, "\n", &repair->ending);
    }
    bool ends_in_other_text = !lines->compressed && end < repair->size && !is_torn_write(lines, end);
    if (ends_in_other_text) {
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
    // After a read error, any conclusion rests on only a part of the file.
    if (reader_failed(reader, path, error))
        ok = false;
    if (!ok)
        buf_free(&repair->ending);
    reader_close(reader);
    return ok;
}
