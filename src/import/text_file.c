#include "text_file.h"

#include "base/encoding.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES 16384
#define END_OF_TEXT (-1)

static void drop_chunk(TextFile *file) {
    buf_truncate(&file->chunk, 0);
    file->taken = 0;
}

// Returns false at the end of the file, and on a failure.
static bool read_chunk(TextFile *file) {
    drop_chunk(file);
    ssize_t got = pread(file->fd, buf_reserve(&file->chunk, CHUNK_BYTES), CHUNK_BYTES, file->at.offset);
    if (got < 0) {
        file->failed = true;
        return FAIL(file->error, "cannot read %s: %s", file->path, strerror(errno));
    }
    buf_commit(&file->chunk, (size_t)got);
    return got > 0;
}

// The next byte, without taking it, or END_OF_TEXT.
static int peek(TextFile *file) {
    if (file->taken == file->chunk.length && !read_chunk(file))
        return END_OF_TEXT;
    return (unsigned char)file->chunk.data[file->taken];
}

static void skip(TextFile *file, size_t bytes) {
    file->taken += bytes;
    file->at.offset += (int64_t)bytes;
}

// Adds to `text` up to a line end, and returns its first byte. Returns END_OF_TEXT at the end, and on a failure.
static int read_to_line_end(TextFile *file) {
    static const char STOPS[] = {'\n', '\r', DOS_END_OF_FILE, '\0'};
    while (!file->failed) {
        int next = peek(file);
        if (next == END_OF_TEXT || next == '\n' || next == '\r')
            return next;
        const char *start = file->chunk.data + file->taken;
        size_t length = strcspn(start, STOPS);
        buf_add(&file->text, start, length);
        // A crash leaves NUL bytes, which are passed over like the mark that DOS put at a file's end.
        skip(file, length ? length : 1);
        if (file->text.length > TEXT_LINE_LIMIT_BYTES) {
            file->failed = true;
            error_set(file->error, "%s line %ld is longer than the limit of 1 MiB", file->path, file->at.line + 1);
        }
    }
    return END_OF_TEXT;
}

char *text_file_next(TextFile *file) {
    buf_truncate(&file->text, 0);
    int line_end = read_to_line_end(file);
    file->unterminated = line_end == END_OF_TEXT;
    if (!file->unterminated)
        skip(file, 1);
    if (line_end == '\r' && peek(file) == '\n')
        skip(file, 1);
    bool is_at_end = file->unterminated && !file->text.length;
    if (file->failed || is_at_end)
        return NULL;
    file->at.line++;
    // Any line may start with a byte order mark, since files that were joined have one each.
    char *line = buf_string(&file->text);
    return text_starts(line, ENCODING_UTF8_MARK) ? line + strlen(ENCODING_UTF8_MARK) : line;
}

bool text_file_refuse(const TextFile *file, long line, const char *format, ...) {
    Error cause;
    TEXT_FORMAT_ARGUMENTS(cause.text, format);
    return FAIL(file->error, "%s line %ld: %s", file->path, line, cause.text);
}

void text_file_seek(TextFile *file, TextPlace place) {
    drop_chunk(file);
    file->at = place;
}

void text_file_free(TextFile *file) {
    buf_free(&file->chunk);
    buf_free(&file->text);
}
