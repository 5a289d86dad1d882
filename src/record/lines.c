#include "lines.h"

#include "base/mem.h"
#include "parse.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd_errors.h>

#define CHUNK_BYTES 32768
// No UTF-8 text holds these bytes.
#define FRAME_MARK "\x28\xb5\x2f\xfd"
#define MARK_BYTES 4
#define HEADER_BYTES (sizeof CODEC_HEADER - 1)
#define BLOCK_HEADER_BYTES 3
// A frame's text is held back until its checksum has passed. Only another program writes frames larger than this.
#define HELD_FRAME_BYTES (12 << 20)
// That of `zstd --long`, and the most that zstd itself reads unasked.
#define WINDOW_LOG_LIMIT 27

typedef struct {
    char bytes[CHUNK_BYTES];
    size_t size;
} Chunk;

size_t lines_fetch(RecordLines *lines, int64_t offset, void *out, size_t size) {
    if (lines->backlog)
        return backlog_read(lines->backlog, offset, out, size);
    size_t done = 0;
    for (ssize_t got = lines->fd >= 0; got && done < size && !lines->failure; done += (size_t)MAX(got, 0)) {
        got = pread(lines->fd, (char *)out + done, size - done, offset + (int64_t)done);
        if (got < 0 && errno != EINTR)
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
    lines->taken = lines->searched = 0;
}

void lines_restart(RecordLines *lines, int64_t offset) {
    drop_text(lines);
    lines->offset = offset;
    lines->skipping = lines->damage_due = lines->torn = lines->unended = false;
    lines->compressed = lines->in_frame = lines->mid_block = lines->broken = false;
}

static bool opens_header(const Chunk *chunk) {
    return chunk->size >= HEADER_BYTES && memcmp(chunk->bytes, CODEC_HEADER, HEADER_BYTES) == 0;
}

static bool opens_frame(const Chunk *chunk) {
    // pzstd puts a skippable frame before each of its own.
    bool skippable = chunk->size >= MARK_BYTES && (chunk->bytes[0] & 0xf0) == 0x50 &&
                     memcmp(chunk->bytes + 1, "\x2a\x4d\x18", MARK_BYTES - 1) == 0;
    return skippable || (chunk->size >= MARK_BYTES && memcmp(chunk->bytes, FRAME_MARK, MARK_BYTES) == 0);
}

// How much of a chunk comes before the next place at which a frame, or another recording, may start.
static size_t until_next_start(const Chunk *chunk) {
    size_t size = chunk->size == CHUNK_BYTES ? CHUNK_BYTES - HEADER_BYTES : chunk->size;
    if (!size)
        return 0;
    const char *mark = memmem(chunk->bytes + 1, chunk->size - 1, FRAME_MARK, MARK_BYTES);
    size_t before_mark = mark ? (size_t)(mark - chunk->bytes) : chunk->size;
    const char *header = memmem(chunk->bytes + 1, before_mark - 1, CODEC_HEADER, HEADER_BYTES);
    return MIN(header ? (size_t)(header - chunk->bytes) : before_mark, size);
}

static bool has_open_line(const RecordLines *lines) {
    return lines->text.length ? lines->text.data[lines->text.length - 1] != '\n' : lines->skipping;
}

static LinesResult end_line(RecordLines *lines) {
    buf_char(&lines->text, '\n');
    return NEXT_LINE;
}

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

static bool holds_enough(const RecordLines *lines) {
    return lines->text.length >= HELD_FRAME_BYTES + lines->searched;
}

// Decodes the input, or up to the end of the frame. Returns zstd's hint or error.
static size_t inflate(RecordLines *lines, ZSTD_inBuffer *input) {
    size_t hint;
    ZSTD_outBuffer output;
    do {
        output = (ZSTD_outBuffer){buf_reserve(&lines->text, ZSTD_BLOCKSIZE_MAX), ZSTD_BLOCKSIZE_MAX, 0};
        hint = ZSTD_decompressStream(lines->zstd, &output, input);
        buf_commit(&lines->text, ZSTD_isError(hint) ? 0 : output.pos);
    } while (hint && !ZSTD_isError(hint) && (input->pos < input->size || output.pos == output.size) &&
             !holds_enough(lines));
    lines->offset += (int64_t)input->pos;
    return hint;
}

// A recorder that was killed leaves its frame open, and another file may have been joined on there.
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
    lines->in_frame = lines->mid_block = false;
    return has_open_line(lines) ? end_line(lines) : NEXT_LINE;
}

static LinesResult fill_from_frame(RecordLines *lines, Chunk *chunk) {
    size_t had = lines->text.length, hint = 1;
    FrameJoint joint = {0};
    for (; chunk->size; fetch_chunk(lines, chunk)) {
        if (!joint.offset && is_joint(lines, chunk))
            joint = (FrameJoint){lines->offset, lines->text.length, lines->mid_block};
        hint = inflate(lines, &(ZSTD_inBuffer){chunk->bytes, until_next_start(chunk), 0});
        if (ZSTD_isError(hint))
            break;
        lines->in_frame = hint != 0;
        lines->mid_block = hint && hint != BLOCK_HEADER_BYTES;
        if (!hint || holds_enough(lines))
            return NEXT_LINE;
    }
    if (joint.offset)
        return end_frame_at(lines, joint);
    if (ZSTD_isError(hint))
        return drop_frame(lines, hint, chunk);
    // zstd may still have text from the call that was cut short, but counts asking in vain as an error.
    if (lines->held_back)
        inflate(lines, &(ZSTD_inBuffer){chunk->bytes, 0, 0});
    return lines->text.length > had ? NEXT_LINE : NEXT_END;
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

static LinesResult reach_end(RecordLines *lines) {
    int64_t start = 0, end;
    if (lines->backlog)
        lines_extent(lines, &start, &end);
    if (lines->offset < start) {
        lines_restart(lines, start);
        return NEXT_DAMAGE;
    }
    if (!has_open_line(lines) || lines->failure)
        return NEXT_END;
    // An editor may drop the last line end.
    bool whole = !lines->skipping && parse_is_whole(lines->text.data, lines->text.length);
    lines->unended = whole || lines->compressed || lines->skipping;
    lines->torn = !whole;
    if (!lines->unended) {
        lines->offset -= (int64_t)lines->text.length;
        drop_text(lines);
    }
    return whole ? end_line(lines) : NEXT_END;
}

// Adds to `text`, which holds no whole line.
static LinesResult fill(RecordLines *lines) {
    Chunk chunk;
    bool more = fetch_chunk(lines, &chunk), open_line = has_open_line(lines);
    if (!open_line)
        lines->next_offset = lines->in_frame ? lines->frame_offset : lines->offset;
    if (!lines->in_frame) {
        if (!more)
            return reach_end(lines);
        bool compressed = opens_frame(&chunk);
        if (open_line && (compressed != lines->compressed || opens_header(&chunk)))
            return end_line(lines);
        lines->compressed = compressed;
        lines->broken = lines->torn = lines->unended = false;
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

static bool take_line(RecordLines *lines, char **line, size_t *length) {
    char *text = buf_string(&lines->text);
    char *end = memchr(text + lines->searched, '\n', lines->text.length - lines->searched);
    if (!end)
        return false;
    *end = '\0';
    *line = text + lines->taken;
    *length = (size_t)(end - *line);
    lines->taken = lines->searched = (size_t)(end + 1 - text);
    lines->line_offset = lines->next_offset;
    lines->next_offset =
        lines->compressed ? lines->frame_offset : lines->offset - (int64_t)(lines->text.length - lines->taken);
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
        lines->skipping |= too_long;
        buf_drop_front(&lines->text, lines->skipping ? lines->text.length : lines->taken);
        lines->taken = 0;
        lines->searched = lines->text.length;
        if (too_long)
            lines->limit = PARSE_LINE_LIMIT;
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
