#include "record/backlog.h"

#include "base/mem.h"
#include "record/codec.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

// The budget is in compressed bytes. It holds about half a day of one host, and less time for a pod.
#define BASE_BUDGET_BYTES (3 << 19)
#define HOST_BUDGET_BYTES (128 << 10)
#define MOST_BUDGET_BYTES (24 << 20)

// A stretch that has been closed and compressed.
typedef struct {
    int64_t offset, at_ms; // of its first line
    size_t length, packed_length;
    void *packed;
} PackedStretch;

struct Backlog {
    // Only the adding thread uses these three.
    Encoder encoder;
    Buf line;
    size_t budget_bytes;

    pthread_mutex_t lock; // of all below; the adding thread needs it only to change them
    PackedStretch *stretches;
    int count;
    size_t packed_bytes;
    Buf open; // the text of the stretch that is being added to
    int64_t open_offset, open_ms, last_ms;
    Buf unpacked; // the text of the stretch that was read last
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

static PackedStretch pack_open_stretch(const Backlog *backlog) {
    const Buf *text = &backlog->open;
    size_t room = ZSTD_compressBound(text->length);
    void *packed = mem_resize(NULL, room);
    size_t packed_length = ZSTD_compress(packed, room, text->data, text->length, 1);
    if (ZSTD_isError(packed_length))
        packed_length = 0;
    return (PackedStretch){.offset = backlog->open_offset,
                           .at_ms = backlog->open_ms,
                           .length = text->length,
                           .packed_length = packed_length,
                           .packed = mem_resize(packed, packed_length)};
}

static void drop_oldest_stretch(Backlog *backlog) {
    PackedStretch *oldest = &backlog->stretches[0];
    backlog->packed_bytes -= oldest->packed_length + sizeof *oldest;
    free(oldest->packed);
    REMOVE(backlog->stretches, backlog->count, 0);
}

// Replaces the open stretch with its packed form, and drops old ones to stay within the budget.
static void close_stretch(Backlog *backlog, PackedStretch stretch, int host_count) {
    size_t other_hosts = (size_t)MAX(host_count - 1, 0);
    size_t budget = MIN(backlog->budget_bytes + other_hosts * HOST_BUDGET_BYTES, MOST_BUDGET_BYTES);
    *APPEND(backlog->stretches, backlog->count) = stretch;
    backlog->packed_bytes += stretch.packed_length + sizeof stretch;
    while (backlog->packed_bytes > budget && backlog->count > 1)
        drop_oldest_stretch(backlog);
    backlog->open_offset += (int64_t)stretch.length;
    buf_truncate(&backlog->open, 0);
}

int64_t backlog_add(Backlog *backlog, const Sample *sample, bool force_full) {
    // Encoding and compressing are done before the lock is taken, so that readers do not wait for them.
    buf_truncate(&backlog->line, 0);
    bool opens_stretch = codec_encode(&backlog->encoder, sample, force_full, &backlog->line);
    bool closes_stretch = opens_stretch && backlog->open.length;
    PackedStretch closed = closes_stretch ? pack_open_stretch(backlog) : (PackedStretch){0};

    pthread_mutex_lock(&backlog->lock);
    if (closes_stretch)
        close_stretch(backlog, closed, sample->host_count);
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

static void unpack(Backlog *backlog, const PackedStretch *stretch) {
    bool is_unpacked = backlog->unpacked.length && backlog->unpacked_offset == stretch->offset;
    if (is_unpacked)
        return;
    buf_truncate(&backlog->unpacked, 0);
    char *room = buf_reserve(&backlog->unpacked, stretch->length);
    // A stretch that cannot be unpacked reads as empty lines, so that the offsets after it still hold.
    if (ZSTD_decompress(room, stretch->length, stretch->packed, stretch->packed_length) != stretch->length)
        memset(room, '\n', stretch->length);
    buf_commit(&backlog->unpacked, stretch->length);
    backlog->unpacked_offset = stretch->offset;
}

// Returns the text of the stretch that holds an offset, and gives that text's own offset. Returns NULL if the stretch
// has been dropped.
static const Buf *text_at(Backlog *backlog, int64_t offset, int64_t *text_offset) {
    *text_offset = backlog->open_offset;
    if (offset >= backlog->open_offset)
        return &backlog->open;
    int index = backlog->count - 1;
    while (index >= 0 && backlog->stretches[index].offset > offset)
        index--;
    if (index < 0)
        return NULL;
    unpack(backlog, &backlog->stretches[index]);
    *text_offset = backlog->unpacked_offset;
    return &backlog->unpacked;
}

size_t backlog_read(Backlog *backlog, int64_t offset, void *out, size_t size) {
    pthread_mutex_lock(&backlog->lock);
    int64_t text_offset;
    const Buf *text = text_at(backlog, offset, &text_offset);
    size_t skip = (size_t)(offset - text_offset);
    size_t length = 0;
    if (text && skip < text->length) {
        length = MIN(size, text->length - skip);
        memcpy(out, text->data + skip, length);
    }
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
