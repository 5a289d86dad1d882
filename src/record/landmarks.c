#include "landmarks.h"

#include "base/clock.h"
#include "base/mem.h"
#include "frame_peek.h"
#include "parse.h"

#include <stdlib.h>
#include <string.h>

// Landmarks are at least this far apart.
#define SPACING_BYTES 4096
// A wall clock that strays further than this from the recording's own clock has jumped.
#define JUMP_MS 250

// A quick pass over a file. It parses only headers, the times of full lines and those of the lines before them.
typedef struct {
    Decoder headers; // and, in its splice, the times
    Buf previous;    // the latest line that looked like a sample
    bool newer;      // the latest header was of a version that this program cannot read
} Skim;

// The line before a full one tells when its stretch ended, which is where a new run's clock is joined on.
static void take_end_of_stretch(Skim *skim) {
    Stamp *known = &skim->headers.splice.last;
    Stamp end;
    bool has_end = codec_stamp(buf_string(&skim->previous), skim->previous.length, &end);
    if (has_end && known->at_ms && end.at_ms > known->at_ms) {
        known->at_ms = end.at_ms;
        known->wall_ms = end.wall_ms;
    }
    buf_truncate(&skim->previous, 0);
}

// The brace may be followed by a carriage return.
static bool ends_like_object(const char *line, size_t length) {
    return length > 2 && memchr(line + length - 2, '}', 2);
}

// Takes in a line, and returns whether it opens a stretch.
static bool skim_line(Skim *skim, const char *line, size_t length) {
    Stamp stamp;
    bool is_full = strstr(line, "\"full\"") && codec_stamp(line, length, &stamp) && stamp.full;
    if (is_full) {
        take_end_of_stretch(skim);
        return !skim->newer && splice_open_stretch(&skim->headers.splice, stamp);
    }
    if (strstr(line, "\"tputop-recording\"")) {
        LineKind kind = codec_decode(&skim->headers, line, length);
        if (kind == LINE_NEWER || kind == LINE_HEADER)
            skim->newer = kind == LINE_NEWER;
    } else if (!skim->newer && ends_like_object(line, length)) {
        buf_truncate(&skim->previous, 0);
        buf_add(&skim->previous, line, length);
    }
    return false;
}

static bool is_inside_stretch(const Skim *skim) {
    const RunJoiner *splice = &skim->headers.splice;
    return splice->last.at_ms && !splice->after_header && !skim->newer;
}

void landmarks_forget(Landmarks *landmarks) {
    landmarks->count = 0;
    landmarks->clock_span_count = 0;
}

void landmarks_note_time(Landmarks *landmarks, int64_t at_ms, int64_t wall_ms) {
    if (landmarks->clock_span_count) {
        ClockSpan *span = &landmarks->clock_spans[landmarks->clock_span_count - 1];
        if (at_ms <= span->last_ms)
            return;
        int64_t expected_wall_ms = span->first_wall_ms + (at_ms - span->first_ms);
        if (llabs(wall_ms - expected_wall_ms) <= JUMP_MS) {
            span->last_ms = at_ms;
            return;
        }
    }
    *APPEND(landmarks->clock_spans, landmarks->clock_span_count) =
        (ClockSpan){.first_ms = at_ms, .last_ms = at_ms, .first_wall_ms = wall_ms};
}

static Landmark last_landmark(const Landmarks *landmarks) {
    return landmarks->items[landmarks->count - 1];
}

static bool add_landmark(Landmarks *landmarks, Landmark landmark) {
    if (landmark.offset - last_landmark(landmarks).offset < SPACING_BYTES)
        return false;
    *APPEND(landmarks->items, landmarks->count) = landmark;
    return true;
}

static bool is_damaged(RecordLines *lines, Landmark landmark) {
    if (!landmark.unchecked)
        return false;
    char *line;
    size_t length;
    lines_restart(lines, landmark.offset);
    return lines_next(lines, &line, &length) != NEXT_LINE;
}

static bool goes_on_with_same_clock(Stamp earlier, Stamp later) {
    int64_t passed_ms = later.at_ms - earlier.at_ms;
    return passed_ms > 0 && llabs(later.wall_ms - earlier.wall_ms - passed_ms) <= JUMP_MS;
}

// Decompressing is most of a skim's work. If the next frame goes on with the same clock, this one holds no new run and
// no jump, so it need not be read. Returns whether that has added a landmark.
static bool hop_over_frames(Landmarks *landmarks, RecordLines *lines, int64_t until_ms) {
    Landmark latest = last_landmark(landmarks);
    FramePeek frame, next;
    if (!frame_peek(lines, latest.offset, &frame))
        return false;
    bool has_added = false;
    latest.unchecked = true;
    while (latest.at_ms <= until_ms && frame_peek(lines, frame.end_offset, &next)) {
        if (!goes_on_with_same_clock(frame.first, next.first))
            break;
        latest.offset = frame.end_offset;
        latest.at_ms = next.first.at_ms + latest.shift_ms;
        landmarks_note_time(landmarks, latest.at_ms, next.first.wall_ms);
        has_added |= add_landmark(landmarks, latest);
        frame = next;
    }
    return has_added;
}

// Skims on from the last landmark to the first stretch that opens after `until_ms`. Returns true if it has hopped
// ahead instead, and must be called again.
static bool skim_past(Landmarks *landmarks, RecordLines *lines, int64_t until_ms) {
    Landmark latest = last_landmark(landmarks);
    bool has_hopped = false;
    Skim skim = {.headers.splice.shift_ms = latest.shift_ms};
    const RunJoiner *splice = &skim.headers.splice;
    lines_restart(lines, latest.offset);
    while (latest.at_ms <= until_ms && !has_hopped) {
        char *line;
        size_t length;
        LinesResult next = lines_next(lines, &line, &length);
        if (next == NEXT_END)
            break;
        if (next == NEXT_DAMAGE)
            continue;
        if (!skim_line(&skim, line, length)) {
            Stamp stamp;
            if (is_inside_stretch(&skim) && parse_leading_stamp(line, &stamp))
                landmarks_note_time(landmarks, stamp.at_ms + splice->shift_ms, stamp.wall_ms);
            continue;
        }
        // Another program's frame holds many stretches, and can be entered only at its first.
        bool can_be_entered = lines->line_offset != latest.offset;
        latest = (Landmark){
            .offset = lines->line_offset, .at_ms = splice->last.at_ms + splice->shift_ms, .shift_ms = splice->shift_ms};
        landmarks_note_time(landmarks, latest.at_ms, splice->last.wall_ms);
        if (can_be_entered && add_landmark(landmarks, latest) && lines->compressed)
            has_hopped = hop_over_frames(landmarks, lines, until_ms);
    }
    codec_free(&skim.headers);
    buf_free(&skim.previous);
    return has_hopped;
}

// The last landmark at or before a time that does not lie in a damaged frame.
static int index_at(const Landmarks *landmarks, RecordLines *lines, int64_t at_ms) {
    int index = landmarks->count - 1;
    while (index && (landmarks->items[index].at_ms > at_ms || is_damaged(lines, landmarks->items[index])))
        index--;
    return index;
}

Landmark landmarks_find(Landmarks *landmarks, RecordLines *lines, int64_t at_ms) {
    if (!landmarks->count)
        RESIZE(landmarks->items, landmarks->count, 1);
    // A skim must go on from an undamaged frame, to learn when a run ended just as reading it through would.
    while (at_ms > 0 && skim_past(landmarks, lines, at_ms))
        landmarks->count = index_at(landmarks, lines, NEVER_MS) + 1;
    return landmarks->items[index_at(landmarks, lines, at_ms)];
}
