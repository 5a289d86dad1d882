#include "unpack.h"

#include "base/encoding.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define UNPACKED_LIMIT_BYTES (INT64_C(8) << 30)
#define UTF16_LIMIT_BYTES (256 << 20)
#define CHUNK_BYTES 65536

// Writes the file's contents to the descriptor `out`.
typedef bool Unpacker(TextFile *file, int out);

static bool unreadable(const TextFile *file, const char *cause) {
    return FAIL(file->error, "cannot read %s: %s", file->path, cause);
}

static bool is_chunk_of_zeros(const char *bytes, size_t length) {
    return length == CHUNK_BYTES && bytes[0] == '\0' && memcmp(bytes, bytes + 1, length - 1) == 0;
}

// Writes some of the contents, and counts them in the file's size.
static bool put(TextFile *file, int out, const char *bytes, size_t length) {
    // The likes of /dev/zero are refused at once, before they fill the disk.
    if (!file->size && is_chunk_of_zeros(bytes, length))
        return FAIL(file->error, "%s is neither a tputop recording nor a CSV log", file->path);
    file->size += (int64_t)length;
    if (file->size > UNPACKED_LIMIT_BYTES)
        return FAIL(file->error, "%s holds more than the limit of 8 GiB", file->path);
    return file_write_scratch(out, bytes, length, file->error);
}

static bool copy_gzip(TextFile *file, gzFile input, int out) {
    char chunk[CHUNK_BYTES];
    for (;;) {
        int got = gzread(input, chunk, sizeof chunk);
        if (got <= 0)
            return true;
        if (!put(file, out, chunk, (size_t)got))
            return false;
    }
}

// zlib passes on what is not compressed as it is.
static bool from_gzip(TextFile *file, int out) {
    int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return unreadable(file, strerror(errno));
    gzFile input = gzdopen(copy, "rb");
    bool ok = copy_gzip(file, input, out);
    int code = Z_OK;
    gzerror(input, &code);
    if (code == Z_BUF_ERROR)
        file->cut = true;
    else if (ok && code != Z_OK)
        ok = unreadable(file, code == Z_ERRNO ? strerror(errno) : "its gzip data is damaged");
    gzclose(input);
    return ok;
}

// Writes all that a piece of zstd data holds. `in_frame` is set to whether the piece stops inside a frame.
static bool put_zstd_piece(TextFile *file, ZSTD_DCtx *context, ZSTD_inBuffer input, int out, bool *in_frame) {
    char chunk[CHUNK_BYTES];
    for (;;) {
        ZSTD_outBuffer output = {.dst = chunk, .size = sizeof chunk};
        size_t hint = ZSTD_decompressStream(context, &output, &input);
        *in_frame = hint != 0;
        if (ZSTD_isError(hint))
            return FAIL(file->error, "cannot read %s: zstd says: %s", file->path, ZSTD_getErrorName(hint));
        if (!put(file, out, chunk, output.pos))
            return false;
        bool may_hold_more = *in_frame && output.pos == output.size;
        if (input.pos == input.size && !may_hold_more)
            return true;
    }
}

static bool from_zstd(TextFile *file, int out) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    char packed[CHUNK_BYTES];
    bool in_frame = false;
    bool ok = true;
    off_t offset = 0;
    while (ok) {
        ssize_t got = pread(file->fd, packed, sizeof packed, offset);
        if (got < 0)
            ok = unreadable(file, strerror(errno));
        if (got <= 0)
            break;
        ok = put_zstd_piece(file, context, (ZSTD_inBuffer){.src = packed, .size = (size_t)got}, out, &in_frame);
        offset += got;
    }
    if (in_frame)
        file->cut = true;
    ZSTD_freeDCtx(context);
    return ok;
}

static bool read_whole_utf16(const TextFile *file, Buf *text) {
    for (;;) {
        ssize_t got = pread(file->fd, buf_reserve(text, CHUNK_BYTES), CHUNK_BYTES, (off_t)text->length);
        if (got < 0)
            return unreadable(file, strerror(errno));
        if (got == 0)
            return encoding_to_utf8(text) || unreadable(file, "its UTF-16 is damaged");
        if (text->length > UTF16_LIMIT_BYTES)
            return unreadable(file, "it is past the limit of 256 MiB of UTF-16: save it as UTF-8");
        buf_commit(text, (size_t)got);
    }
}

static bool from_utf16(TextFile *file, int out) {
    Buf text = {0};
    bool ok = read_whole_utf16(file, &text) && put(file, out, text.data, text.length);
    buf_free(&text);
    return ok;
}

static bool replace(TextFile *file, Unpacker *unpacker) {
    int out = file_open_scratch(file->error);
    file->size = 0;
    bool ok = out >= 0 && unpacker(file, out);
    close(file->fd);
    file->fd = out;
    return ok;
}

static bool read_start(const TextFile *file, void *start, size_t length) {
    return pread(file->fd, start, length, 0) >= 0 || unreadable(file, strerror(errno));
}

bool unpack_gzip(TextFile *file) {
    struct stat status;
    char start[3] = "";
    if (fstat(file->fd, &status) != 0)
        return unreadable(file, strerror(errno));
    file->size = status.st_size;
    if (!S_ISREG(status.st_mode))
        return replace(file, from_gzip);
    if (!read_start(file, start, 2))
        return false;
    bool is_gzip = text_equal(start, "\x1f\x8b");
    return !is_gzip || replace(file, from_gzip);
}

bool unpack_zstd(TextFile *file) {
    uint32_t mark = 0;
    if (!read_start(file, &mark, sizeof mark))
        return false;
    mark = le32toh(mark);
    // pzstd starts with a skippable frame.
    bool packed = mark == ZSTD_MAGICNUMBER || (mark & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return !packed || replace(file, from_zstd);
}

bool unpack_utf16(TextFile *file) {
    char start[3] = "";
    if (!read_start(file, start, 2))
        return false;
    return !encoding_is_utf16(start) || replace(file, from_utf16);
}
