#include "record/writer.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "lines.h"
#include "record/codec.h"
#include "record/reader.h"
#include "repair.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYNC_EVERY_MS (3 * SECOND_MS)
#define BATCH_BYTES (256 << 10)
// Long enough to be a hole, so that no reading holds from one run into the next.
#define GAP_BETWEEN_RUNS_MS (10 * SECOND_MS)

struct Writer {
    char *path;
    int fd;
    int64_t next_ms, synced_ms;
    ZSTD_CCtx *zstd; // NULL for plain text
    Lines lines;
    bool started, in_frame, unflushed, lost_place;
    Buf unwritten;

    pthread_t thread;
    pthread_mutex_t lock; // of those below
    pthread_cond_t changed;
    bool notified, closing;
    int failure; // an errno
};

static int64_t time_after(int fd) {
    Reader *reader = reader_open(fd);
    int64_t first_ms, last_ms, wall_ms, next_ms = CLOCK_ORIGIN_MS;
    if (reader_span(reader, &first_ms, &last_ms, &wall_ms)) {
        int64_t away_ms = clock_wall_ms() - wall_ms;
        next_ms = (last_ms + CLAMP(away_ms, GAP_BETWEEN_RUNS_MS, CLOCK_ORIGIN_MS / 8)) / SECOND_MS * SECOND_MS;
    }
    reader_close(reader);
    return next_ms;
}

static ZSTD_CCtx *new_compressor(void) {
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    // The higher levels choose better codes for tiny blocks. Small tables keep their memory low.
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 9);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, 17);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 14);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, 14);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 4);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    return zstd;
}

static bool prepare(Writer *writer, Error *error) {
    struct stat status;
    if (writer->fd < 0 || fstat(writer->fd, &status) != 0)
        return FAIL(error, "cannot write %s: %s", writer->path, strerror(errno));
    if (S_ISBLK(status.st_mode))
        return FAIL(error, "%s is a disk, not a file: choose another name", writer->path);
    bool compressed = text_ends(writer->path, ".zst"), regular = S_ISREG(status.st_mode);
    if (regular && flock(writer->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(error, "another tputop is recording to %s: stop it, or choose another name", writer->path);
    if (regular && lseek(writer->fd, 0, SEEK_END) > 0 &&
        !repair_recording(writer->fd, writer->path, &compressed, error))
        return false;
    if (regular && lseek(writer->fd, 0, SEEK_END) > 0)
        writer->next_ms = time_after(writer->fd);
    else
        repair_header(compressed, &writer->unwritten);
    writer->zstd = compressed ? new_compressor() : NULL;
    return true;
}

static void free_writer(Writer *writer) {
    if (writer->fd >= 0)
        close(writer->fd);
    lines_close(&writer->lines);
    ZSTD_freeCCtx(writer->zstd);
    buf_free(&writer->unwritten);
    pthread_mutex_destroy(&writer->lock);
    pthread_cond_destroy(&writer->changed);
    free(writer->path);
    free(writer);
}

Writer *writer_open(const char *path, Error *error) {
    Writer *writer = mem_alloc(sizeof *writer);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    writer->path = mem_strdup(path);
    writer->next_ms = CLOCK_ORIGIN_MS;
    writer->fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
    if (prepare(writer, error))
        return writer;
    free_writer(writer);
    return NULL;
}

int64_t writer_next_ms(const Writer *writer) {
    return writer->next_ms;
}

static void compress(Writer *writer, const char *text, size_t length, ZSTD_EndDirective then) {
    ZSTD_inBuffer input = {text, length, 0};
    size_t left;
    do {
        ZSTD_outBuffer output = {buf_reserve(&writer->unwritten, 16384), 16384, 0};
        left = ZSTD_compressStream2(writer->zstd, &output, &input, then);
        buf_commit(&writer->unwritten, output.pos);
    } while (!ZSTD_isError(left) && (input.pos < input.size || (then != ZSTD_e_continue && left)));
    writer->in_frame = then != ZSTD_e_end;
    writer->unflushed = then == ZSTD_e_continue;
}

static void add_line(Writer *writer, char *line, size_t length) {
    int64_t at_ms;
    bool opens = codec_opens_stretch(line, &at_ms);
    writer->lost_place &= !opens;
    if (writer->lost_place)
        return;
    line[length++] = '\n';
    if (!writer->zstd) {
        buf_add(&writer->unwritten, line, length);
        return;
    }
    if (opens && writer->in_frame)
        compress(writer, NULL, 0, ZSTD_e_end);
    compress(writer, line, length, ZSTD_e_continue);
}

// Bytes that a full disk refused stay first in line, so the file remains one valid stream.
static int write_out(Writer *writer) {
    if (writer->unflushed)
        compress(writer, NULL, 0, ZSTD_e_flush);
    size_t wrote = file_write_all(writer->fd, writer->unwritten.data, writer->unwritten.length);
    int failure = wrote < writer->unwritten.length ? errno : 0;
    buf_drop_front(&writer->unwritten, wrote);
    return failure;
}

static int catch_up(Writer *writer, bool closing) {
    int failure = write_out(writer);
    char *line;
    size_t length;
    for (Next next; !failure && writer->started && (next = lines_next(&writer->lines, &line, &length)) != NEXT_END;) {
        if (next == NEXT_LINE)
            add_line(writer, line, length);
        else
            writer->lost_place = true;
        if (writer->unwritten.length > BATCH_BYTES)
            failure = write_out(writer);
    }
    if (closing && writer->in_frame)
        compress(writer, NULL, 0, ZSTD_e_end);
    failure = write_out(writer);
    if (!failure && (closing || clock_steady_ms() - writer->synced_ms >= SYNC_EVERY_MS)) {
        writer->synced_ms = clock_steady_ms();
        if (fdatasync(writer->fd) != 0 && errno != EINVAL && errno != EROFS)
            failure = errno;
    }
    return failure;
}

static void *run(void *argument) {
    Writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    for (bool closing = false; !closing;) {
        while (!writer->notified && !writer->closing)
            pthread_cond_wait(&writer->changed, &writer->lock);
        writer->notified = false;
        closing = writer->closing;
        pthread_mutex_unlock(&writer->lock);
        int failure = catch_up(writer, closing);
        pthread_mutex_lock(&writer->lock);
        writer->failure = failure;
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

void writer_start(Writer *writer, Backlog *backlog, int64_t offset) {
    lines_open(&writer->lines, -1, backlog);
    lines_restart(&writer->lines, offset);
    writer->notified = writer->started = true;
    if (!child_thread(&writer->thread, run, writer)) {
        writer->started = false;
        writer->failure = EAGAIN;
    }
}

static void raise_flag(Writer *writer, bool *flag) {
    pthread_mutex_lock(&writer->lock);
    *flag = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

void writer_notify(Writer *writer) {
    raise_flag(writer, &writer->notified);
}

bool writer_failing(Writer *writer, Error *error) {
    pthread_mutex_lock(&writer->lock);
    int failure = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    if (failure)
        error_set(error, "cannot write %s: %s", writer->path, strerror(failure));
    return failure != 0;
}

bool writer_close(Writer *writer, Error *error) {
    raise_flag(writer, &writer->closing);
    if (writer->started)
        pthread_join(writer->thread, NULL);
    else if (!writer->failure)
        writer->failure = catch_up(writer, true);
    bool complete = !writer_failing(writer, error);
    free_writer(writer);
    return complete;
}
