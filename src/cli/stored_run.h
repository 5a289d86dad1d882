// What the commands that read a file share: opening it, walking its samples, and showing progress.
#pragma once

#include "cli/options.h"
#include "history/archive.h"
#include "model/model.h"

typedef struct {
    const char *path; // or words for the history
    Input input;
    Archive archive; // in place of the input
    Reader *reader;
    Timing timing;
    int64_t first_ms;
    int64_t from_ms, to_ms; // of the part asked for
    unsigned samples;
} Reading;

// Whether there is a history to open in place of a file. If not, the error has the cure.
bool reading_has_history(Error *error);
// With no path it opens the history. Close it even when this fails.
bool reading_open(Reading *reading, const char *path, const Options *options, Error *error);
// A further reader of the same samples.
Reader *reading_new_reader(const Reading *reading);
// Finds the time of the last sample, and rewinds.
bool reading_find_end(Reading *reading, int64_t *last_ms, Error *error);
// Finds a moment on the recording's clock, and rewinds. A clock time means its latest occurrence before `before_ms`,
// which may be NEVER_MS. For one outside the recording, the error names `option` and the range that is covered.
bool reading_resolve(Reading *reading, const Moment *moment, const char *option, int64_t before_ms, int64_t *at_ms,
                     Error *error);
// The next sample up to the end of the part asked for, or NULL.
const Sample *reading_next(Reading *reading, bool with_progress);
// Gives the model the part asked for. A reading that holds across either end counts for its share.
bool reading_take_part(Reading *reading, Model *model, Error *error);
// What a reader must know of the file, besides the counts of what was skipped.
Notes reading_notes(const Reading *reading);
// How long ago a history that no longer runs took its last sample, if the model ends with that one. Else 0.
double reading_lapsed_s(const Reading *reading, const Model *model);
// Says on standard error what had to be skipped, if anything.
void reading_warn(const Reading *reading);
void reading_close(Reading *reading);
