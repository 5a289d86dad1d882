// What the commands that read a file share: opening it, walking its samples, and showing progress.
#pragma once

#include "app/options.h"
#include "record/reader.h"

typedef struct {
    const char *path;
    Input input;
    Reader *reader;
    int64_t first_ms, last_ms; // of the whole file
    int64_t from_ms, to_ms;    // of the part asked for
    unsigned samples;
} Reading;

// Close it even when this fails.
bool reading_open(Reading *reading, const char *path, const Options *options, Error *error);
// The next sample up to the end of the part asked for, or NULL.
const Sample *reading_next(Reading *reading, bool with_progress);
// Says on standard error what had to be skipped, if anything.
void reading_warn(const Reading *reading);
void reading_close(Reading *reading);
