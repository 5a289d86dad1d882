// Turns samples into the lines of a recording, and back. A full line holds a whole sample, and any other line only
// what changed. A full line and the lines of changes after it are a stretch. docs/reference.md gives the format.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "model/sample.h"

#define CODEC_VERSION 1
#define CODEC_HEADER "{\"format\":\"tputop-recording\",\"version\":1}\n"
// This line stands before the first sample of a run that follows another on the same clock.
#define CODEC_NEW_RUN "{\"new_run\":true}\n"
#define CODEC_LINE_LIMIT_BYTES (16 << 20)
#define CODEC_INTERVAL_LIMIT_MS (7 * 24 * 3600 * 1000)

// Zeroed memory is an encoder at the start of a recording.
typedef struct {
    Sample before;                   // the sample that was encoded last
    int64_t first_ms, stretch_ms;    // when the recording and its latest stretch began
    size_t full_bytes, change_bytes; // of this stretch
} Encoder;

// Appends the sample's line. Returns whether that is a full line, which opens a stretch.
bool codec_encode(Encoder *encoder, const Sample *sample, bool force_full, Buf *out);

// When a line was written, on its own run's clock.
typedef struct {
    int64_t at_ms, wall_ms;
    int interval_ms; // of its stretch; a line tells it only if it is full
    bool full;
} Stamp;

// Reads only that much of a NUL-terminated line. Returns false for a line that is no sample.
bool codec_stamp(const char *line, size_t length, Stamp *stamp);

// Puts the runs of a file on one clock, one after another. Zeroed memory is the start of a file.
typedef struct {
    Stamp last;
    int64_t shift_ms; // from the current run's clock to the file's
    bool after_header;
} RunJoiner;

// Takes the stamp of a full line. Returns false for one that repeats a time of its run.
bool splice_open_stretch(RunJoiner *splice, Stamp stamp);
// The time for a run that starts at `wall_ms` and follows `last`. It is as long after `last` as the wall clock says,
// or, if the wall clock is no later, long enough after it to show as a hole.
int64_t splice_next_ms(Stamp last, int64_t wall_ms, int interval_ms);

typedef enum {
    LINE_SAMPLE,
    LINE_HEADER,
    LINE_NEWER, // the header of a version that this program cannot read
    LINE_OTHER, // blank, or JSON that is none of the above
    LINE_DAMAGED,
} LineKind;

// What decoding keeps from one line to the next. Zeroed memory is the start of a recording.
typedef struct {
    struct JsonTree *tree;
    Sample sample;
    RunJoiner splice;
    size_t list_bytes; // the memory that the lists of `sample` take
    const char *limit; // the name of one that a line went past
    bool whole;        // `sample` has had a full line and every change since
    bool after_damage; // a line has been lost since the latest sample
    bool new_run;      // the next sample is the first of a run
    double version;    // of the last header
} Decoder;

// Applies a NUL-terminated line to `decoded->sample`. Changes that cannot be trusted to fit count as damaged.
LineKind codec_decode(Decoder *decoded, const char *line, size_t length);
void codec_free(Decoder *decoded);
