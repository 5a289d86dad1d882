#include "landmarks.h"

#include "base/mem.h"
#include "parse.h"

#include <stdlib.h>
#include <string.h>

#define SPACING_BYTES 4096
#define JUMP_MS 250

typedef struct {
    Decoded headers; // and, in its splice, the times
    Buf previous;    // the latest line that looked like a sample
    bool newer;
} Skim;

// Only headers, the times of full lines and those of the lines before them are parsed.
static bool opens_stretch(Skim *skim, const char *line, size_t length) {
    Splice *splice = &skim->headers.splice;
    Stamp stamp, last;
    if (strstr(line, "\"full\"") && codec_stamp(line, length, &stamp) && stamp.full) {
        if (codec_stamp(buf_string(&skim->previous), skim->previous.length, &last) && splice->last.at_ms &&
            last.at_ms > splice->last.at_ms) {
            splice->last.at_ms = last.at_ms;
            splice->last.wall_ms = last.wall_ms;
        }
        buf_truncate(&skim->previous, 0);
        return !skim->newer && splice_open_stretch(splice, stamp);
    }
    if (strstr(line, "\"tputop-recording\"")) {
        LineKind kind = codec_decode(&skim->headers, line, length);
        skim->newer = kind == LINE_NEWER || (skim->newer && kind != LINE_HEADER);
    } else if (!skim->newer && length > 2 && memchr(line + length - 2, '}', 2)) {
        buf_truncate(&skim->previous, 0);
        buf_add(&skim->previous, line, length);
    }
    return false;
}

void landmarks_note_time(Landmarks *landmarks, int64_t at_ms, int64_t wall_ms) {
    ClockSpan *clock_span =
        landmarks->clock_span_count ? &landmarks->clock_spans[landmarks->clock_span_count - 1] : NULL;
    if (clock_span && at_ms <= clock_span->last_ms)
        return;
    if (clock_span && llabs(wall_ms - clock_span->first_wall_ms - (at_ms - clock_span->first_ms)) <= JUMP_MS)
        clock_span->last_ms = at_ms;
    else
        *APPEND(landmarks->clock_spans, landmarks->clock_span_count) = (ClockSpan){at_ms, at_ms, wall_ms};
}

static void skim_past(Landmarks *landmarks, RecordLines *lines, int64_t until_ms) {
    Landmark from = landmarks->items[landmarks->count - 1];
    Skim skim = {.headers.splice.shift_ms = from.shift_ms};
    const Splice *splice = &skim.headers.splice;
    lines_restart(lines, from.offset);
    char *line;
    size_t length;
    int64_t offset = from.offset;
    for (LinesResult next; from.at_ms <= until_ms && (next = lines_next(lines, &line, &length)) != NEXT_END;) {
        if (next != NEXT_LINE)
            continue;
        Stamp stamp;
        if (!opens_stretch(&skim, line, length)) {
            if (splice->last.at_ms && !splice->after_header && !skim.newer && parse_leading_stamp(line, &stamp))
                landmarks_note_time(landmarks, stamp.at_ms + splice->shift_ms, stamp.wall_ms);
            continue;
        }
        landmarks_note_time(landmarks, splice->last.at_ms + splice->shift_ms, splice->last.wall_ms);
        // Another program's frame holds many stretches, and can be entered only at its first.
        bool first_there = lines->line_offset != offset;
        offset = lines->line_offset;
        from = (Landmark){offset, splice->last.at_ms + splice->shift_ms, splice->shift_ms};
        if (first_there && offset - landmarks->items[landmarks->count - 1].offset >= SPACING_BYTES)
            *APPEND(landmarks->items, landmarks->count) = from;
    }
    codec_free(&skim.headers);
    buf_free(&skim.previous);
}

Landmark landmarks_find(Landmarks *landmarks, RecordLines *lines, int64_t at_ms) {
    if (!landmarks->count)
        RESIZE(landmarks->items, landmarks->count, 1);
    if (at_ms > 0)
        skim_past(landmarks, lines, at_ms);
    int index = landmarks->count - 1;
    while (index && landmarks->items[index].at_ms > at_ms)
        index--;
    return landmarks->items[index];
}
