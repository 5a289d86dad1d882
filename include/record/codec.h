// Samples to and from the lines of a recording. docs/recordings.md gives the format.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "model/sample.h"

#define CODEC_VERSION 1
#define CODEC_HEADER "{\"format\":\"tputop-recording\",\"version\":1}\n"
// Stands before the first sample of a run that follows another on the same clock.
#define CODEC_NEW_RUN "{\"new_run\":true}\n"
#define CODEC_LINE_LIMIT_BYTES (16 << 20)
#define CODEC_INTERVAL_LIMIT_MS (7 * 24 * 3600 * 1000)

// Zeroed memory is an encoder at the start of a recording.
typedef struct {
    Sample before;
    int64_t first_ms, stretch_ms;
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

// Reads only that much of a NUL-terminated line. False for a line that is no sample.
bool codec_stamp(const char *line, size_t length, Stamp *stamp);

// Puts the runs of a file on one clock, one after another. Zeroed memory is the start of a file.
typedef struct {
    Stamp last;
    int64_t shift_ms; // from the current run's clock to the file's
    bool after_header;
} Splice;

// Takes a full line. False for one that repeats a time of its run.
bool splice_open_stretch(Splice *splice, Stamp stamp);
// When a run that starts at `wall_ms` follows `last`: as long after it as the wall clock says, if that is later.
int64_t splice_next_ms(Stamp last, int64_t wall_ms, int interval_ms);

// Those before LINE_OTHER show that a file is a recording.
typedef enum {
    LINE_SAMPLE,
    LINE_HEADER,
    LINE_NEWER, // the header of a version that this program cannot read
    LINE_OTHER, // blank, or JSON that is none of the above
    LINE_DAMAGED,
} LineKind;

typedef struct {
    struct JsonTree *tree;
    Sample sample;
    Splice splice;
    size_t list_bytes; // the memory that the lists of `sample` take
    const char *limit; // the name of one that a line went past
    bool whole;        // `sample` has had a full line and every change since
    bool after_damage;
    bool new_run;   // the next sample is the first of one
    double version; // of the last header
} Decoded;

// Applies a NUL-terminated line to `decoded->sample`. Changes that cannot be trusted to fit count as damaged.
LineKind codec_decode(Decoded *decoded, const char *line, size_t length);
void codec_free(Decoded *decoded);
