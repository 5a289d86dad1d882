#include "lines.h"

#include "base/mem.h"
#include "record/codec.h"

#include <json-c/json_tokener.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_BYTES 32768
#define MARK_BYTES 4
#define BLOCK_HEADER_BYTES 3
// A frame's text is held back until its checksum has passed. Only another program writes frames larger than this.
#define HELD_FRAME_BYTES (12 << 20)
#define WINDOW_LOG_LIMIT 24

static size_t fetch(const Lines *lines, int64_t offset, void *out, size_t size) {
    if (lines->backlog)
        return backlog_read(lines->backlog, offset, out, size);
    ssize_t got = pread(lines->fd, out, size, offset);
    return (size_t)MAX(got, 0);
}

void lines_extent(const Lines *lines, int64_t *start, int64_t *end) {
    struct stat status = {0};
    if (lines->backlog) {
        backlog_extent(lines->backlog, start, end);
        return;
    }
    fstat(lines->fd, &status);
    *start = 0;
    *end = status.st_size;
}

void lines_open(Lines *lines, int fd, Backlog *backlog) {
    *lines = (Lines){.fd = fd, .backlog = backlog};
    char mark[MARK_BYTES];
    if (!backlog && fetch(lines, 0, mark, sizeof mark) == sizeof mark &&
        memcmp(mark, ZSTD_FRAME_MARK, sizeof mark) == 0) {
        lines->zstd = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(lines->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_LIMIT);
    }
    lines_restart(lines, 0);
}

int64_t lines_find_frame(const Lines *lines, int64_t offset) {
    char chunk[CHUNK_BYTES];
    for (size_t got; (got = fetch(lines, offset, chunk, sizeof chunk)) >= MARK_BYTES;
         offset += (int64_t)got - MARK_BYTES + 1) {
        const char *mark = memmem(chunk, got, ZSTD_FRAME_MARK, MARK_BYTES);
        if (mark)
            return offset + (mark - chunk);
    }
    return -1;
}

void lines_restart(Lines *lines, int64_t offset) {
    int64_t start, end;
    lines_extent(lines, &start, &end);
    buf_truncate(&lines->text, 0);
    lines->taken = lines->searched = 0;
    lines->in_frame = lines->mid_block = false;
    lines->skipping = !lines->zstd && offset > start;
    lines->offset = MAX(offset - 1, start);
    if (lines->zstd) {
        int64_t frame = lines_find_frame(lines, offset);
        lines->offset = frame < 0 ? end : frame;
        ZSTD_DCtx_reset(lines->zstd, ZSTD_reset_session_only);
    }
}

// An editor may drop the last line end. A torn line never parses, since its object is still open.
static bool tail_is_whole(const Lines *lines) {
    if (lines->backlog || lines->skipping || lines->text.length == lines->taken ||
        lines->text.data[lines->text.length - 1] != '}')
        return false;
    json_object *object = json_tokener_parse(lines->text.data + lines->taken);
    bool whole = object != NULL;
    json_object_put(object);
    return whole;
}

static Next fill_plain(Lines *lines) {
    size_t got = fetch(lines, lines->offset, buf_reserve(&lines->text, CHUNK_BYTES), CHUNK_BYTES);
    buf_commit(&lines->text, got);
    lines->offset += (int64_t)got;
    if (got)
        return NEXT_LINE;
    if (tail_is_whole(lines)) {
        buf_char(&lines->text, '\n');
        return NEXT_LINE;
    }
    int64_t start, end;
    lines_extent(lines, &start, &end);
    if (lines->offset >= start)
        return NEXT_END;
    lines_restart(lines, start);
    return NEXT_DAMAGE;
}

// Whether a frame that can be decoded starts after this one's first byte: then this one is damaged, not merely the
// last.
static bool frame_follows(const Lines *lines) {
    for (int64_t at = lines->frame_offset; (at = lines_find_frame(lines, at + 1)) >= 0;) {
        char head[32];
        if (ZSTD_getFrameContentSize(head, fetch(lines, at, head, sizeof head)) != ZSTD_CONTENTSIZE_ERROR)
            return true;
    }
    return false;
}

static Next drop_frame(Lines *lines) {
    lines_restart(lines, lines->frame_offset + 1);
    return NEXT_DAMAGE;
}

// Decodes one chunk of input, or up to the end of the frame. Returns zstd's hint or error.
static size_t inflate_chunk(Lines *lines, ZSTD_inBuffer *input) {
    size_t hint;
    ZSTD_outBuffer output;
    do {
        output = (ZSTD_outBuffer){buf_reserve(&lines->text, ZSTD_BLOCKSIZE_MAX), ZSTD_BLOCKSIZE_MAX, 0};
        hint = ZSTD_decompressStream(lines->zstd, &output, input);
        buf_commit(&lines->text, ZSTD_isError(hint) ? 0 : output.pos);
    } while (hint && !ZSTD_isError(hint) && (input->pos < input->size || output.pos == output.size) &&
             lines->text.length < HELD_FRAME_BYTES + lines->searched);
    return hint;
}

static Next fill_compressed(Lines *lines) {
    char chunk[CHUNK_BYTES];
    size_t had = lines->text.length;
    bool new_frame = !lines->in_frame;
    if (new_frame)
        lines->frame_offset = lines->offset;
    for (ZSTD_inBuffer input = {chunk, 0, 0}; (input.size = fetch(lines, lines->offset, chunk, sizeof chunk));
         input.pos = 0) {
        size_t hint = inflate_chunk(lines, &input);
        if (ZSTD_isError(hint))
            return drop_frame(lines);
        lines->offset += (int64_t)input.pos;
        lines->in_frame = hint != 0;
        lines->mid_block = hint && hint != BLOCK_HEADER_BYTES;
        if (!hint || lines->text.length >= HELD_FRAME_BYTES + lines->searched)
            return NEXT_LINE;
    }
    if (new_frame && lines->in_frame && frame_follows(lines))
        return drop_frame(lines);
    return lines->text.length > had ? NEXT_LINE : NEXT_END;
}

Next lines_next(Lines *lines, char **line, size_t *length) {
    for (;;) {
        char *text = buf_string(&lines->text);
        char *end = memchr(text + lines->searched, '\n', lines->text.length - lines->searched);
        if (end) {
            *end = '\0';
            *line = text + lines->taken;
            *length = (size_t)(end - *line);
            lines->line_offset =
                lines->zstd ? lines->frame_offset : lines->offset - (int64_t)(lines->text.length - lines->taken);
            lines->taken = lines->searched = (size_t)(end + 1 - text);
            if (!lines->skipping)
                return NEXT_LINE;
            lines->skipping = false;
            continue;
        }
        bool too_long = lines->text.length - lines->taken > CODEC_LINE_LIMIT_BYTES;
        buf_drop_front(&lines->text, too_long || lines->skipping ? lines->text.length : lines->taken);
        lines->taken = 0;
        lines->searched = lines->text.length;
        if (too_long) {
            lines->skipping = true;
            return NEXT_DAMAGE;
        }
        Next next = lines->zstd ? fill_compressed(lines) : fill_plain(lines);
        if (next != NEXT_LINE)
            return next;
    }
}

bool lines_torn(const Lines *lines) {
    return lines->text.length > lines->taken || lines->mid_block;
}

void lines_close(Lines *lines) {
    ZSTD_freeDCtx(lines->zstd);
    buf_free(&lines->text);
}
