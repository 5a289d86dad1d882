#include "reader_state.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// A recording whose first lines are damaged is still known by a later stretch.
#define IDENTIFY_BYTES (1 << 20)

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

void reader_restart(Reader *reader, Landmark landmark) {
    lines_restart(&reader->lines, landmark.offset);
    reader->decoded.new_run = false;
    reader->decoded.whole = reader->in_damage = reader->at_end = reader->newer = false;
    reader->decoded.splice = (Splice){.shift_ms = landmark.shift_ms};
    reader->decoded.limit = reader->lines.limit = NULL;
    reader->entering = landmark.offset > 0;
    reader->given_ms = reader->damage = 0;
}

// False at the end. `length` is left alone where there was damage in place of a line.
static bool read_line(Reader *reader, LineKind *kind, size_t *length) {
    char *line;
    LinesResult next = lines_next(&reader->lines, &line, length);
    *kind = next == NEXT_LINE ? codec_decode(&reader->decoded, line, *length) : LINE_DAMAGED;
    return next != NEXT_END;
}

bool reader_refuse_newer(const Reader *reader, const char *path, Error *error) {
    return FAIL(error, "%s is a recording of format version %g, and this tputop reads version %d: upgrade tputop", path,
                reader->decoded.version, CODEC_VERSION);
}

// Whether the file starts as a recording does, in either form. A long line of another file is not for us to refuse.
static bool starts_as_json(Reader *reader) {
    char first = 0;
    lines_fetch(&reader->lines, 0, &first, 1);
    return first == '{' || reader->lines.zstd;
}

FileContent reader_identify(Reader *reader, const char *path, Error *error) {
    LineKind kind = LINE_OTHER;
    for (size_t seen = 0, length = 0; kind >= LINE_OTHER && seen < IDENTIFY_BYTES; seen += length + 1) {
        length = IDENTIFY_BYTES / 16;
        if (!read_line(reader, &kind, &length))
            break;
    }
    FileContent content = kind == LINE_HEADER || kind == LINE_SAMPLE ? CONTENT_RECORDING : CONTENT_REFUSED;
    if (reader_failed(reader, path, error))
        content = CONTENT_REFUSED;
    else if (kind == LINE_NEWER)
        reader_refuse_newer(reader, path, error);
    else if (content != CONTENT_RECORDING && reader_limit(reader) && starts_as_json(reader))
        error_set(error, "%s is past %s", path, reader_limit(reader));
    else if (content != CONTENT_RECORDING)
        content = CONTENT_OTHER;
    reader_restart(reader, (Landmark){0});
    return content;
}

bool reader_starts_with_header(Reader *reader) {
    LineKind kind;
    size_t length = 0;
    reader_restart(reader, (Landmark){0});
    if (read_line(reader, &kind, &length) && kind == LINE_OTHER && length == strlen(ENCODING_UTF8_MARK))
        read_line(reader, &kind, &length);
    reader_restart(reader, (Landmark){0});
    return kind == LINE_HEADER;
}

// A file that is cut while it is followed gets its samples again, at other offsets.
static void recover_from_cut(Reader *reader) {
    int64_t start, end, given_ms = reader->given_ms;
    lines_extent(&reader->lines, &start, &end);
    if (end >= reader->lines.offset || reader->sequence.open)
        return;
    reader->landmarks.count = reader->landmarks.clock_span_count = 0;
    reader_restart(reader, (Landmark){0});
    reader->given_ms = given_ms;
}

const Sample *reader_next_here(Reader *reader) {
    const Sample *sample = &reader->decoded.sample;
    LineKind kind;
    for (size_t length; !(reader->at_end = !read_line(reader, &kind, &length));) {
        if (kind == LINE_HEADER || kind == LINE_NEWER)
            reader->newer = kind == LINE_NEWER;
        if (kind == LINE_HEADER || kind == LINE_SAMPLE)
            reader->compressed = reader->lines.compressed;
        if (kind == LINE_SAMPLE && !reader->newer) {
            reader->in_damage = reader->entering = false;
            if (sample->at_ms <= reader->given_ms)
                continue;
            reader->given_ms = sample->at_ms;
            return sample;
        }
        if (kind == LINE_DAMAGED || reader->newer) {
            reader->damage += !reader->in_damage && !reader->entering;
            reader->in_damage = reader->decoded.after_damage = true;
        }
    }
    recover_from_cut(reader);
    return NULL;
}

const Sample *reader_next(Reader *reader) {
    return reader->sequence.open ? sequence_next(reader) : reader_next_here(reader);
}

static Landmark find(Reader *reader, int64_t at_ms) {
    if (reader->sequence.open)
        return sequence_find(reader, at_ms);
    Backlog *backlog = reader->lines.backlog;
    return backlog ? (Landmark){.offset = backlog_find(backlog, at_ms)}
                   : landmarks_find(&reader->landmarks, &reader->lines, at_ms);
}

void reader_seek(Reader *reader, int64_t at_ms) {
    reader_restart(reader, find(reader, at_ms));
}

bool reader_span(Reader *reader, int64_t *first_ms, int64_t *last_ms, int64_t *last_wall_ms) {
    reader_seek(reader, 0);
    const Sample *sample = reader_next(reader);
    if (!sample)
        return false;
    *first_ms = sample->at_ms;
    *last_ms = 0;
    // The last stretches may be damaged.
    for (Landmark from = {.at_ms = NEVER_MS}; !*last_ms && from.at_ms;) {
        reader_restart(reader, from = find(reader, from.at_ms - 1));
        while ((sample = reader_next(reader))) {
            *last_ms = sample->at_ms;
            *last_wall_ms = sample->wall_ms;
        }
    }
    return *last_ms != 0;
}

const ClockSpan *reader_clock_spans(Reader *reader, int *count) {
    int64_t first_ms, last_ms, last_wall_ms;
    if (reader->sequence.open)
        sequence_skim(reader);
    if (reader_span(reader, &first_ms, &last_ms, &last_wall_ms))
        landmarks_note_time(&reader->landmarks, last_ms, last_wall_ms);
    *count = reader->landmarks.clock_span_count;
    return reader->landmarks.clock_spans;
}

bool reader_failed(const Reader *reader, const char *path, Error *error) {
    if (reader->lines.failure)
        error_set(error, "cannot read %s: %s", path, strerror(reader->lines.failure));
    return reader->lines.failure != 0;
}

int reader_damage(const Reader *reader) {
    return reader->damage + (reader->at_end && !reader->in_damage && lines_torn(&reader->lines));
}

const char *reader_limit(const Reader *reader) {
    return reader->lines.limit ? reader->lines.limit : reader->decoded.limit;
}

double reader_progress(Reader *reader) {
    int64_t start, end;
    lines_extent(&reader->lines, &start, &end);
    double share = reader->lines.offset < end ? (double)(reader->lines.offset - start) / (double)(end - start) : 1;
    return reader->sequence.open ? reader->part.share_before + share * reader->part.share : share;
}

void reader_close(Reader *reader) {
    if (!reader)
        return;
    if (reader->sequence.open)
        sequence_close(reader);
    lines_close(&reader->lines);
    codec_free(&reader->decoded);
    free(reader->landmarks.items);
    free(reader->landmarks.clock_spans);
    free(reader);
}
