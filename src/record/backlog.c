#include "record/backlog.h"

#include "base/mem.h"
#include "record/codec.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

// Compressed bytes: about half a day of one host, and less time for a pod.
#define BASE_BUDGET_BYTES (3 << 19)
#define HOST_BUDGET_BYTES (128 << 10)
#define MOST_BUDGET_BYTES (24 << 20)

typedef struct {
    int64_t offset, at_ms;
    size_t length, packed_length;
    void *packed;
} PackedStretch;

struct Backlog {
    Encoder encoder;
    Buf line;
    size_t budget_bytes;
    pthread_mutex_t lock; // of all below; the adding thread needs it only to change them
    PackedStretch *stretches;
    int count;
    size_t packed_bytes;
    Buf open;
    int64_t open_offset, open_ms, last_ms;
    Buf unpacked; // the stretch that was read last
    int64_t unpacked_offset;
};

Backlog *backlog_new(void) {
    Backlog *backlog = mem_alloc(sizeof *backlog);
    pthread_mutex_init(&backlog->lock, NULL);
    backlog->budget_bytes = BASE_BUDGET_BYTES;
    return backlog;
}

void backlog_set_budget(Backlog *backlog, size_t bytes) {
    backlog->budget_bytes = bytes;
}

static PackedStretch pack(const Buf *text, int64_t offset, int64_t at_ms) {
    size_t room = ZSTD_compressBound(text->length);
    void *packed = mem_resize(NULL, room);
    size_t length = ZSTD_compress(packed, room, text->data, text->length, 1);
    length = ZSTD_isError(length) ? 0 : length;
    return (PackedStretch){offset, at_ms, text->length, length, mem_resize(packed, length)};
}

static void keep(Backlog *backlog, PackedStretch stretch, int hosts) {
    size_t budget = MIN(backlog->budget_bytes + (size_t)MAX(hosts - 1, 0) * HOST_BUDGET_BYTES, MOST_BUDGET_BYTES);
    *APPEND(backlog->stretches, backlog->count) = stretch;
    backlog->packed_bytes += stretch.packed_length + sizeof stretch;
    while (backlog->packed_bytes > budget && backlog->count > 1) {
        backlog->packed_bytes -= backlog->stretches->packed_length + sizeof stretch;
        free(backlog->stretches->packed);
        memmove(backlog->stretches, backlog->stretches + 1, (size_t)--backlog->count * sizeof stretch);
    }
    backlog->open_offset += (int64_t)stretch.length;
    buf_truncate(&backlog->open, 0);
}

int64_t backlog_add(Backlog *backlog, const Sample *sample, bool force_full) {
    buf_truncate(&backlog->line, 0);
    bool closes = codec_encode(&backlog->encoder, sample, force_full, &backlog->line) && backlog->open.length;
    PackedStretch closed = closes ? pack(&backlog->open, backlog->open_offset, backlog->open_ms) : (PackedStretch){0};
    pthread_mutex_lock(&backlog->lock);
    if (closes)
        keep(backlog, closed, sample->host_count);
    if (!backlog->open.length)
        backlog->open_ms = sample->at_ms;
    backlog->last_ms = sample->at_ms;
    int64_t offset = backlog->open_offset + (int64_t)backlog->open.length;
    buf_add(&backlog->open, backlog->line.data, backlog->line.length);
    pthread_mutex_unlock(&backlog->lock);
    return offset;
}

void backlog_extent(Backlog *backlog, int64_t *start, int64_t *end) {
    pthread_mutex_lock(&backlog->lock);
    *start = backlog->count ? backlog->stretches->offset : backlog->open_offset;
    *end = backlog->open_offset + (int64_t)backlog->open.length;
    pthread_mutex_unlock(&backlog->lock);
}

// The last stretch that opens by both an offset and a time, or else the first. Only its place is given.
static PackedStretch find(Backlog *backlog, int64_t offset, int64_t at_ms) {
    pthread_mutex_lock(&backlog->lock);
    PackedStretch found = {.offset = backlog->open_offset, .at_ms = backlog->open_ms};
    for (int i = backlog->count - 1; i >= 0 && (found.offset > offset || found.at_ms > at_ms); i--)
        found = (PackedStretch){.offset = backlog->stretches[i].offset, .at_ms = backlog->stretches[i].at_ms};
    pthread_mutex_unlock(&backlog->lock);
    return found;
}

int64_t backlog_find(Backlog *backlog, int64_t at_ms) {
    return find(backlog, INT64_MAX, at_ms).offset;
}

int64_t backlog_time_at(Backlog *backlog, int64_t offset) {
    return find(backlog, offset, INT64_MAX).at_ms;
}

int64_t backlog_last_ms(Backlog *backlog) {
    pthread_mutex_lock(&backlog->lock);
    int64_t last_ms = backlog->last_ms;
    pthread_mutex_unlock(&backlog->lock);
    return last_ms;
}

static const Buf *text_at(Backlog *backlog, int64_t offset, int64_t *text_offset) {
    *text_offset = backlog->open_offset;
    if (offset >= backlog->open_offset)
        return &backlog->open;
    int index = backlog->count - 1;
    while (index >= 0 && backlog->stretches[index].offset > offset)
        index--;
    if (index < 0)
        return NULL;
    const PackedStretch *stretch = &backlog->stretches[index];
    if (!backlog->unpacked.length || backlog->unpacked_offset != stretch->offset) {
        buf_truncate(&backlog->unpacked, 0);
        char *room = buf_reserve(&backlog->unpacked, stretch->length);
        if (ZSTD_decompress(room, stretch->length, stretch->packed, stretch->packed_length) != stretch->length)
            memset(room, '\n', stretch->length);
        buf_commit(&backlog->unpacked, stretch->length);
    }
    *text_offset = backlog->unpacked_offset = stretch->offset;
    return &backlog->unpacked;
}

size_t backlog_read(Backlog *backlog, int64_t offset, void *out, size_t size) {
    pthread_mutex_lock(&backlog->lock);
    int64_t text_offset;
    const Buf *text = text_at(backlog, offset, &text_offset);
    size_t skip = (size_t)(offset - text_offset),
           length = text && skip < text->length ? MIN(size, text->length - skip) : 0;
    if (length)
        memcpy(out, text->data + skip, length);
    pthread_mutex_unlock(&backlog->lock);
    return length;
}

void backlog_free(Backlog *backlog) {
    if (!backlog)
        return;
    for (int i = 0; i < backlog->count; i++)
        free(backlog->stretches[i].packed);
    free(backlog->stretches);
    sample_free(&backlog->encoder.before);
    buf_free(&backlog->line);
    buf_free(&backlog->open);
    buf_free(&backlog->unpacked);
    pthread_mutex_destroy(&backlog->lock);
    free(backlog);
}
