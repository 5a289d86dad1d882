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
} StoredRun;

// Whether there is a history to open in place of a file. If not, the error has the cure.
bool stored_run_has_history(Error *error);
// With no path it opens the history. Close it even when this fails.
bool stored_run_open(StoredRun *stored, const char *path, const Options *options, Error *error);
// A further reader of the same samples.
Reader *stored_run_new_reader(const StoredRun *stored);
// Finds the time of the last sample, and rewinds.
bool stored_run_find_end(StoredRun *stored, int64_t *last_ms, Error *error);
// Finds a moment on the recording's clock, and rewinds. A clock time means its latest occurrence before `before_ms`,
// which may be NEVER_MS. For one outside the recording, the error names `option` and the range that is covered.
bool stored_run_resolve(StoredRun *stored, const Moment *moment, const char *option, int64_t before_ms, int64_t *at_ms,
                        Error *error);
// The next sample up to the end of the part asked for, or NULL.
const Sample *stored_run_next(StoredRun *stored, bool with_progress);
// Gives the model the part asked for. A reading that holds across either end counts for its share.
bool stored_run_take_part(StoredRun *stored, Model *model, Error *error);
// What a reader must know of the file, besides the counts of what was skipped.
Notes stored_run_notes(const StoredRun *stored);
// How long ago a history that no longer runs took its last sample, if the model ends with that one. Else 0.
double stored_run_lapsed_s(const StoredRun *stored, const Model *model);
// Says on standard error what had to be skipped, if anything.
void stored_run_warn(const StoredRun *stored);
void stored_run_close(StoredRun *stored);
