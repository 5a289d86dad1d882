#include "lines.h"

#include "base/mem.h"
#include "parse.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd_errors.h>

#define CHUNK_BYTES 32768
// A zstd frame starts with these bytes, which no UTF-8 text holds.
#define FRAME_MARK "\x28\xb5\x2f\xfd"
#define MARK_BYTES 4
#define HEADER_BYTES (sizeof CODEC_HEADER - 1)
#define BLOCK_HEADER_BYTES 3
// A frame's text is held back until its checksum has passed. Only another program writes frames larger than this.
#define HELD_FRAME_BYTES (12 << 20)
// This is the window of `zstd --long`, and the most that zstd itself reads unasked.
#define WINDOW_LOG_LIMIT 27

typedef struct {
    char bytes[CHUNK_BYTES];
    size_t size;
} Chunk;

size_t lines_fetch(RecordLines *lines, int64_t offset, void *out, size_t size) {
    if (lines->backlog)
        return backlog_read(lines->backlog, offset, out, size);
    if (lines->fd < 0)
        return 0;
    size_t done = 0;
    while (done < size && !lines->failure) {
        ssize_t got = pread(lines->fd, (char *)out + done, size - done, offset + (int64_t)done);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            lines->failure = errno;
    }
    return done;
}

static bool fetch_chunk(RecordLines *lines, Chunk *chunk) {
    chunk->size = lines_fetch(lines, lines->offset, chunk->bytes, CHUNK_BYTES);
    return chunk->size > 0;
}

void lines_extent(RecordLines *lines, int64_t *start, int64_t *end) {
    struct stat status = {0};
    if (lines->backlog) {
        backlog_extent(lines->backlog, start, end);
        return;
    }
    if (lines->fd >= 0 && fstat(lines->fd, &status) != 0)
        lines->failure = errno;
    *start = 0;
    *end = status.st_size;
}

void lines_open(RecordLines *lines, int fd, Backlog *backlog) {
    *lines = (RecordLines){.fd = fd, .backlog = backlog};
}

static void drop_text(RecordLines *lines) {
    buf_truncate(&lines->text, 0);
    lines->taken = 0;
    lines->searched = 0;
}

static void forget_how_input_ended(RecordLines *lines) {
    lines->broken = false;
    lines->torn = false;
    lines->unended = false;
}

void lines_restart(RecordLines *lines, int64_t offset) {
    drop_text(lines);
    lines->offset = offset;
    lines->skipping = false;
    lines->damage_due = false;
    lines->compressed = false;
    lines->in_frame = false;
    lines->mid_block = false;
    forget_how_input_ended(lines);
}

static bool opens_header(const Chunk *chunk) {
    return chunk->size >= HEADER_BYTES && memcmp(chunk->bytes, CODEC_HEADER, HEADER_BYTES) == 0;
}

static bool opens_frame(const Chunk *chunk) {
    if (chunk->size < MARK_BYTES)
        return false;
    // pzstd puts a skippable frame before each of its own.
    bool skippable = (chunk->bytes[0] & 0xf0) == 0x50 && memcmp(chunk->bytes + 1, "\x2a\x4d\x18", MARK_BYTES - 1) == 0;
    return skippable || memcmp(chunk->bytes, FRAME_MARK, MARK_BYTES) == 0;
}

// How much of a chunk comes before the next place at which a frame, or another recording, may start.
static size_t until_next_start(const Chunk *chunk) {
    // The end of a full chunk is left to the next one, as it may hold half of such a start.
    size_t size = chunk->size == CHUNK_BYTES ? CHUNK_BYTES - HEADER_BYTES : chunk->size;
    if (!size)
        return 0;
    const char *mark = memmem(chunk->bytes + 1, chunk->size - 1, FRAME_MARK, MARK_BYTES);
    size_t before_mark = mark ? (size_t)(mark - chunk->bytes) : chunk->size;
    const char *header = memmem(chunk->bytes + 1, before_mark - 1, CODEC_HEADER, HEADER_BYTES);
    size_t before_start = header ? (size_t)(header - chunk->bytes) : before_mark;
    return MIN(before_start, size);
}

// Whether the text so far stops inside a line.
static bool has_open_line(const RecordLines *lines) {
    return lines->text.length ? lines->text.data[lines->text.length - 1] != '\n' : lines->skipping;
}

// Gives an open line the line end that it lacks.
static LinesResult end_line(RecordLines *lines) {
    buf_char(&lines->text, '\n');
    return NEXT_LINE;
}

// Throws away the text of a frame that zstd has refused, and moves to the next frame or header.
static LinesResult drop_frame(RecordLines *lines, size_t cause, Chunk *chunk) {
    if (ZSTD_getErrorCode(cause) == ZSTD_error_frameParameter_windowTooLarge)
        lines->limit = "the limit of 128 MiB for a zstd window";
    lines_restart(lines, lines->frame_offset + 1);
    while (fetch_chunk(lines, chunk) && !opens_frame(chunk) && !opens_header(chunk))
        lines->offset += (int64_t)until_next_start(chunk);
    lines->compressed = true;
    lines->broken = ZSTD_getErrorCode(cause) != ZSTD_error_checksum_wrong;
    return NEXT_DAMAGE;
}

// Whether so much of a frame's text is held that it must be given out before the checksum is seen.
static bool holds_enough(const RecordLines *lines) {
    return lines->text.length >= HELD_FRAME_BYTES + lines->searched;
}

// Decompresses the first bytes of a chunk, or up to the end of the frame. Returns zstd's hint, which is 0 at the end
// of the frame, an error, or how many bytes it wants next.
static size_t decompress(RecordLines *lines, const Chunk *chunk, size_t size) {
    ZSTD_inBuffer input = {.src = chunk->bytes, .size = size};
    size_t hint;
    for (;;) {
        ZSTD_outBuffer output = {.dst = buf_reserve(&lines->text, ZSTD_BLOCKSIZE_MAX), .size = ZSTD_BLOCKSIZE_MAX};
        hint = ZSTD_decompressStream(lines->zstd, &output, &input);
        bool failed = ZSTD_isError(hint);
        buf_commit(&lines->text, failed ? 0 : output.pos);
        if (failed || hint == 0)
            break;
        bool may_give_more = input.pos < input.size || output.pos == output.size;
        if (!may_give_more || holds_enough(lines))
            break;
    }
    lines->offset += (int64_t)input.pos;
    return hint;
}

// A recorder that was killed leaves its frame open, and another file may have been joined on there. This is a place
// inside a frame that looks like the start of such a file. It is believed only if the frame does not end well.
typedef struct {
    int64_t offset;
    size_t text_length;
    bool mid_block;
} FrameJoint;

static bool is_joint(const RecordLines *lines, const Chunk *chunk) {
    if (opens_frame(chunk))
        return lines->offset > lines->frame_offset &&
               ZSTD_getFrameContentSize(chunk->bytes, chunk->size) != ZSTD_CONTENTSIZE_ERROR;
    return !lines->mid_block && opens_header(chunk);
}

static LinesResult end_frame_at(RecordLines *lines, FrameJoint joint) {
    buf_truncate(&lines->text, joint.text_length);
    lines->offset = joint.offset;
    lines->damage_due = joint.mid_block;
    lines->in_frame = false;
    lines->mid_block = false;
    return has_open_line(lines) ? end_line(lines) : NEXT_LINE;
}

// Adds the rest of the frame to `text`, or as much of it as the input has so far.
static LinesResult fill_from_frame(RecordLines *lines, Chunk *chunk) {
    size_t length_before = lines->text.length;
    FrameJoint joint = {0};
    while (chunk->size) {
        if (!joint.offset && is_joint(lines, chunk))
            joint =
                (FrameJoint){.offset = lines->offset, .text_length = lines->text.length, .mid_block = lines->mid_block};
        size_t hint = decompress(lines, chunk, until_next_start(chunk));
        if (ZSTD_isError(hint))
            return joint.offset ? end_frame_at(lines, joint) : drop_frame(lines, hint, chunk);
        lines->in_frame = hint != 0;
        lines->mid_block = lines->in_frame && hint != BLOCK_HEADER_BYTES;
        if (!lines->in_frame || holds_enough(lines))
            return NEXT_LINE;
        fetch_chunk(lines, chunk);
    }
    if (joint.offset)
        return end_frame_at(lines, joint);
    // zstd may still have text from the call that was cut short, but counts asking in vain as an error.
    if (lines->held_back)
        decompress(lines, chunk, 0);
    return lines->text.length > length_before ? NEXT_LINE : NEXT_END;
}

static void start_frame(RecordLines *lines) {
    if (!lines->zstd) {
        lines->zstd = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(lines->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_LIMIT);
    }
    ZSTD_DCtx_reset(lines->zstd, ZSTD_reset_session_only);
    lines->frame_offset = lines->offset;
    lines->in_frame = true;
}

// Decides what it means that there are no more bytes to fetch.
static LinesResult reach_end(RecordLines *lines) {
    int64_t start = 0, end;
    if (lines->backlog)
        lines_extent(lines, &start, &end);
    bool was_dropped = lines->offset < start;
    if (was_dropped) {
        lines_restart(lines, start);
        return NEXT_DAMAGE;
    }
    if (!has_open_line(lines) || lines->failure)
        return NEXT_END;
    // An editor may drop the last line end.
    bool whole = !lines->skipping && parse_is_whole(lines->text.data, lines->text.length);
    lines->unended = whole || lines->compressed || lines->skipping;
    lines->torn = !whole;
    // Half a line of plain text is fetched again next time, when its writer may have finished it or cut it off.
    if (!lines->unended) {
        lines->offset -= (int64_t)lines->text.length;
        drop_text(lines);
    }
    return whole ? end_line(lines) : NEXT_END;
}

// Adds to `text`, which holds no whole line. Here, NEXT_LINE means only that it is worth looking for a line again.
static LinesResult fill(RecordLines *lines) {
    Chunk chunk;
    bool has_input = fetch_chunk(lines, &chunk);
    bool open_line = has_open_line(lines);
    if (!open_line)
        lines->next_offset = lines->in_frame ? lines->frame_offset : lines->offset;
    if (!lines->in_frame) {
        if (!has_input)
            return reach_end(lines);
        bool compressed = opens_frame(&chunk);
        bool starts_another_file = compressed != lines->compressed || opens_header(&chunk);
        if (open_line && starts_another_file)
            return end_line(lines);
        lines->compressed = compressed;
        forget_how_input_ended(lines);
        if (compressed)
            start_frame(lines);
    }
    if (lines->compressed) {
        LinesResult next = fill_from_frame(lines, &chunk);
        lines->held_back = holds_enough(lines);
        return next;
    }
    size_t size = until_next_start(&chunk);
    buf_add(&lines->text, chunk.bytes, size);
    lines->offset += (int64_t)size;
    return NEXT_LINE;
}

// Takes the next line out of `text`, if that holds a whole one.
static bool take_line(RecordLines *lines, char **line, size_t *length) {
    char *text = buf_string(&lines->text);
    char *end = memchr(text + lines->searched, '\n', lines->text.length - lines->searched);
    if (!end)
        return false;
    *end = '\0';
    *line = text + lines->taken;
    *length = (size_t)(end - *line);
    lines->taken = (size_t)(end + 1 - text);
    lines->searched = lines->taken;
    lines->line_offset = lines->next_offset;
    int64_t untaken = (int64_t)(lines->text.length - lines->taken);
    lines->next_offset = lines->compressed ? lines->frame_offset : lines->offset - untaken;
    return true;
}

LinesResult lines_next(RecordLines *lines, char **line, size_t *length) {
    while (!lines->failure) {
        if (take_line(lines, line, length)) {
            if (!lines->skipping)
                return NEXT_LINE;
            lines->skipping = false;
            continue;
        }
        bool too_long = !lines->skipping && lines->text.length - lines->taken > CODEC_LINE_LIMIT_BYTES;
        if (too_long) {
            lines->skipping = true;
            lines->limit = PARSE_LINE_LIMIT;
        }
        buf_drop_front(&lines->text, lines->skipping ? lines->text.length : lines->taken);
        lines->taken = 0;
        lines->searched = lines->text.length;
        if (too_long || lines->damage_due) {
            lines->damage_due = false;
            return NEXT_DAMAGE;
        }
        LinesResult next = fill(lines);
        if (next != NEXT_LINE)
            return next;
    }
    return NEXT_END;
}

bool lines_torn(const RecordLines *lines) {
    return lines->torn || lines->text.length > lines->taken || lines->mid_block;
}

void lines_close(RecordLines *lines) {
    ZSTD_freeDCtx(lines->zstd);
    buf_free(&lines->text);
}
