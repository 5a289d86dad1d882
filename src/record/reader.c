#include "record/reader.h"

#include "base/clock.h"
#include "base/mem.h"
#include "lines.h"
#include "record/codec.h"

#include <stdlib.h>

// A recording whose first lines are damaged is still known by a later stretch.
#define IDENTIFY_BYTES (1 << 20)
#define BISECT_DOWN_TO_BYTES 4096

struct Reader {
    Lines lines;
    Decoded decoded;
    int damage;
    bool in_damage, at_end, newer;
};

static Reader *open_lines(int fd, Backlog *backlog) {
    Reader *reader = mem_alloc(sizeof *reader);
    lines_open(&reader->lines, fd, backlog);
    return reader;
}

Reader *reader_open(int fd) {
    return open_lines(fd, NULL);
}

Reader *reader_open_backlog(Backlog *backlog) {
    return open_lines(-1, backlog);
}

static void restart(Reader *reader, int64_t offset) {
    lines_restart(&reader->lines, offset);
    reader->decoded.whole = reader->in_damage = reader->at_end = reader->newer = false;
    reader->decoded.sample.at_ms = 0;
    reader->damage = 0;
}

Content reader_identify(Reader *reader, const char *path, Error *error) {
    Content content = CONTENT_OTHER;
    char *line;
    size_t length, seen = 0;
    for (Next next; content == CONTENT_OTHER && seen < IDENTIFY_BYTES &&
                    (next = lines_next(&reader->lines, &line, &length)) != NEXT_END;) {
        LineKind kind = next == NEXT_LINE ? codec_decode(&reader->decoded, line, length) : LINE_DAMAGED;
        seen += next == NEXT_LINE ? length + 1 : IDENTIFY_BYTES / 16;
        if (kind == LINE_HEADER || kind == LINE_SAMPLE)
            content = CONTENT_RECORDING;
        if (kind == LINE_NEWER) {
            content = CONTENT_NEWER;
            error_set(error, "%s is a recording of format version %g, and this tputop reads version %d: upgrade tputop",
                      path, reader->decoded.version, CODEC_VERSION);
        }
    }
    restart(reader, 0);
    return content;
}

const Sample *reader_next(Reader *reader) {
    for (;;) {
        char *line;
        size_t length;
        Next next = lines_next(&reader->lines, &line, &length);
        reader->at_end = next == NEXT_END;
        if (reader->at_end) {
            // A writer that continues the file cuts a torn tail off first.
            int64_t start, end;
            lines_extent(&reader->lines, &start, &end);
            if (end < reader->lines.offset)
                lines_restart(&reader->lines, end);
            return NULL;
        }
        LineKind kind = next == NEXT_LINE ? codec_decode(&reader->decoded, line, length) : LINE_DAMAGED;
        if (kind == LINE_HEADER || kind == LINE_NEWER)
            reader->newer = kind == LINE_NEWER;
        if (kind == LINE_SAMPLE && !reader->newer) {
            reader->in_damage = false;
            return &reader->decoded.sample;
        }
        if (kind == LINE_DAMAGED || reader->newer) {
            reader->damage += !reader->in_damage;
            reader->in_damage = reader->decoded.after_damage = true;
        }
    }
}

// Finds the first stretch that starts between two offsets.
static bool probe(Lines *lines, int64_t from, int64_t to, int64_t *offset, int64_t *at_ms) {
    lines_restart(lines, from);
    char *line;
    size_t length;
    for (Next next; (next = lines_next(lines, &line, &length)) != NEXT_END;) {
        if (next != NEXT_LINE)
            continue;
        *offset = lines->line_offset;
        if (*offset >= to)
            return false;
        if (codec_opens_stretch(line, at_ms))
            return true;
    }
    return false;
}

void reader_seek(Reader *reader, int64_t at_ms) {
    int64_t best, high;
    lines_extent(&reader->lines, &best, &high);
    for (int64_t low = best; high - low > BISECT_DOWN_TO_BYTES;) {
        int64_t middle = low + (high - low) / 2, offset, found_ms;
        if (probe(&reader->lines, middle, high, &offset, &found_ms) && found_ms <= at_ms)
            low = best = offset;
        else
            high = middle;
    }
    restart(reader, best);
}

bool reader_span(Reader *reader, int64_t *first_ms, int64_t *last_ms, int64_t *last_wall_ms) {
    restart(reader, 0);
    const Sample *sample = reader_next(reader);
    if (!sample)
        return false;
    *first_ms = *last_ms = sample->at_ms;
    *last_wall_ms = sample->wall_ms;
    reader_seek(reader, NEVER_MS);
    while ((sample = reader_next(reader))) {
        *last_ms = MAX(*last_ms, sample->at_ms);
        *last_wall_ms = sample->wall_ms;
    }
    return true;
}

int reader_damage(const Reader *reader) {
    return reader->damage + (reader->at_end && !reader->in_damage && lines_torn(&reader->lines));
}

double reader_progress(const Reader *reader) {
    int64_t start, end;
    lines_extent(&reader->lines, &start, &end);
    return reader->lines.offset < end ? (double)(reader->lines.offset - start) / (double)(end - start) : 1;
}

void reader_close(Reader *reader) {
    if (!reader)
        return;
    lines_close(&reader->lines);
    codec_free(&reader->decoded);
    free(reader);
}
