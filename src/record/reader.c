#include "reader_state.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// A recording whose first lines are damaged is still known by a later stretch.
#define IDENTIFY_BYTES (1 << 20)
// Damage has no length, so each piece of it counts as this much of the search.
#define DAMAGE_BYTES (IDENTIFY_BYTES / 16)

static bool has_sequence(const Reader *reader) {
    return reader->sequence.open != NULL;
}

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
    reader->lines.limit = NULL;
    reader->decoded.new_run = false;
    reader->decoded.whole = false;
    reader->decoded.splice = (RunJoiner){.shift_ms = landmark.shift_ms};
    reader->decoded.limit = NULL;
    reader->in_damage = false;
    reader->at_end = false;
    reader->newer = false;
    reader->entering = landmark.offset > 0;
    reader->given_ms = 0;
    reader->damage = 0;
}

// Reads and decodes a line. Returns false at the end. `length` is left alone where there was damage in place of a line.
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

// The kind of the first line that shows the file to be a recording, or LINE_OTHER if no early line does.
static LineKind first_telling_line(Reader *reader) {
    size_t seen = 0;
    while (seen < IDENTIFY_BYTES) {
        LineKind kind;
        size_t length = DAMAGE_BYTES;
        if (!read_line(reader, &kind, &length))
            break;
        if (kind != LINE_OTHER && kind != LINE_DAMAGED)
            return kind;
        seen += length + 1;
    }
    return LINE_OTHER;
}

static FileContent identify(Reader *reader, const char *path, Error *error) {
    LineKind kind = first_telling_line(reader);
    if (reader_failed(reader, path, error))
        return CONTENT_REFUSED;
    if (kind == LINE_HEADER || kind == LINE_SAMPLE)
        return CONTENT_RECORDING;
    if (kind == LINE_NEWER) {
        reader_refuse_newer(reader, path, error);
        return CONTENT_REFUSED;
    }
    if (reader_limit(reader) && starts_as_json(reader)) {
        error_set(error, "%s is past %s", path, reader_limit(reader));
        return CONTENT_REFUSED;
    }
    return CONTENT_OTHER;
}

FileContent reader_identify(Reader *reader, const char *path, Error *error) {
    FileContent content = identify(reader, path, error);
    reader_restart(reader, (Landmark){0});
    return content;
}

bool reader_starts_with_header(Reader *reader) {
    LineKind kind;
    size_t length = 0;
    reader_restart(reader, (Landmark){0});
    bool has_line = read_line(reader, &kind, &length);
    bool is_byte_order_mark = has_line && kind == LINE_OTHER && length == strlen(ENCODING_UTF8_MARK);
    if (is_byte_order_mark)
        read_line(reader, &kind, &length);
    reader_restart(reader, (Landmark){0});
    return kind == LINE_HEADER;
}

// A file that is cut while it is followed gets its samples again, at other offsets.
static void recover_from_cut(Reader *reader) {
    int64_t start, end;
    lines_extent(&reader->lines, &start, &end);
    bool was_cut = end < reader->lines.offset;
    if (!was_cut || has_sequence(reader))
        return;
    int64_t given_ms = reader->given_ms;
    landmarks_forget(&reader->landmarks);
    reader_restart(reader, (Landmark){0});
    reader->given_ms = given_ms;
}

// Damaged lines in a row count as one damaged stretch.
static void count_damage(Reader *reader) {
    if (!reader->in_damage && !reader->entering)
        reader->damage++;
    reader->in_damage = true;
    reader->decoded.after_damage = true;
}

const Sample *reader_next_here(Reader *reader) {
    const Sample *sample = &reader->decoded.sample;
    LineKind kind;
    size_t length;
    reader->at_end = false;
    while (read_line(reader, &kind, &length)) {
        if (kind == LINE_HEADER || kind == LINE_NEWER)
            reader->newer = kind == LINE_NEWER;
        if (kind == LINE_HEADER || kind == LINE_SAMPLE)
            reader->compressed = reader->lines.compressed;
        if (kind == LINE_DAMAGED || reader->newer) {
            count_damage(reader);
            continue;
        }
        if (kind != LINE_SAMPLE)
            continue;
        reader->in_damage = false;
        reader->entering = false;
        if (sample->at_ms > reader->given_ms) {
            reader->given_ms = sample->at_ms;
            return sample;
        }
    }
    reader->at_end = true;
    recover_from_cut(reader);
    return NULL;
}

const Sample *reader_next(Reader *reader) {
    return has_sequence(reader) ? sequence_next(reader) : reader_next_here(reader);
}

// The last place at or before a time from which the input can be read. Its own time is 0 if nothing lies before it.
static Landmark find_landmark(Reader *reader, int64_t at_ms) {
    if (has_sequence(reader))
        return sequence_find(reader, at_ms);
    if (reader->lines.backlog)
        return (Landmark){.offset = backlog_find(reader->lines.backlog, at_ms)};
    return landmarks_find(&reader->landmarks, &reader->lines, at_ms);
}

void reader_seek(Reader *reader, int64_t at_ms) {
    reader_restart(reader, find_landmark(reader, at_ms));
}

bool reader_span(Reader *reader, int64_t *first_ms, int64_t *last_ms, int64_t *last_wall_ms) {
    reader_seek(reader, 0);
    const Sample *sample = reader_next(reader);
    if (!sample)
        return false;
    *first_ms = sample->at_ms;
    *last_ms = 0;
    // The last stretches may be damaged, so this steps back a landmark at a time until it has found a sample.
    Landmark from = {.at_ms = NEVER_MS};
    while (!*last_ms && from.at_ms) {
        from = find_landmark(reader, from.at_ms - 1);
        reader_restart(reader, from);
        for (sample = reader_next(reader); sample; sample = reader_next(reader)) {
            *last_ms = sample->at_ms;
            *last_wall_ms = sample->wall_ms;
        }
    }
    return *last_ms != 0;
}

const ClockSpan *reader_clock_spans(Reader *reader, int *count) {
    int64_t first_ms, last_ms, last_wall_ms;
    if (has_sequence(reader))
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
    bool has_torn_tail = reader->at_end && !reader->in_damage && lines_torn(&reader->lines);
    return has_torn_tail ? reader->damage + 1 : reader->damage;
}

const char *reader_limit(const Reader *reader) {
    return reader->lines.limit ? reader->lines.limit : reader->decoded.limit;
}

double reader_progress(Reader *reader) {
    int64_t start, end;
    lines_extent(&reader->lines, &start, &end);
    double share = reader->lines.offset < end ? (double)(reader->lines.offset - start) / (double)(end - start) : 1;
    return has_sequence(reader) ? reader->part.share_before + share * reader->part.share : share;
}

void reader_close(Reader *reader) {
    if (!reader)
        return;
    if (has_sequence(reader))
        sequence_close(reader);
    lines_close(&reader->lines);
    codec_free(&reader->decoded);
    free(reader->landmarks.items);
    free(reader->landmarks.clock_spans);
    free(reader);
}

void reader_note_damage(int damaged, const char *name, Notes *notes) {
    if (damaged)
        notes_add(notes, "Skipped %d damaged or torn %s of %s.", damaged, damaged == 1 ? "stretch" : "stretches", name);
}
