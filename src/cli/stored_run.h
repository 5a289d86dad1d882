// A run that is read from files or from the history, for replay, report and compare. This opens it, finds the part that
// --from and --to ask for, and walks through its samples.
#pragma once

#include "cli/options.h"
#include "export/run_table.h"
#include "history/archive.h"
#include "model/model.h"

typedef struct {
    const char *path; // the file's or the folder's, or the words "the history"
    Input input;      // for files
    Archive archive;  // for a history
    bool is_copy;     // the history is one that the user has named
    Reader *reader;
    Timing timing;
    int64_t first_ms;            // the time of the first sample
    int64_t from_ms, to_ms;      // the part that was asked for; `to_ms` may be NEVER_MS
    const RunTableRow *only_run; // with --run, the one whose jobs and devices alone go into a model; else NULL
    unsigned samples_read;
} StoredRun;

// Whether there is a history to open in place of a file. If not, the error says how to start one.
bool stored_run_has_history(Error *error);
// Opens a file, all that a folder holds, or the history if `path` is NULL. Close the run even when this fails.
bool stored_run_open(StoredRun *run, const char *path, const Options *options, Error *error);
// Opens all that the command's arguments name as one run, or the history if it has none. Close the run likewise.
bool stored_run_open_arguments(StoredRun *run, const Options *options, Error *error);
// Opens some files of a list from input_files_list as one run. `title` stands for them in errors and reports, and must
// last as long as the run. Close the run even when this fails.
bool stored_run_open_files(StoredRun *run, const InputFile *files, int count, const char *title, const Options *options,
                           Error *error);
// Opens a further reader of the same samples.
Reader *stored_run_new_reader(const StoredRun *run);
// Gives the next sample, or NULL after the end of the part that was asked for.
const Sample *stored_run_next(StoredRun *run, bool shows_progress);
// Adds the part that was asked for to the model. A reading that spans either end counts for its share of the time.
bool stored_run_take_part(StoredRun *run, Model *model, Error *error);
// What the user must know of the file, besides the counts of what was skipped.
Notes stored_run_notes(const StoredRun *run);
// If the model ends with the last sample of a history that no longer runs, gives that sample's age. Otherwise gives 0.
double stored_run_lapsed_s(const StoredRun *run, const Model *model);
// Says on standard error what had to be skipped, if anything.
void stored_run_warn(const StoredRun *run);
void stored_run_close(StoredRun *run);

// The rest is in stored_run_times.c.

// Sets `error` to the reason why the run has no samples, and gives false.
bool stored_run_fail_empty(const StoredRun *run, Error *error);
// Finds the time of the last sample, and rewinds the reader.
bool stored_run_find_end(StoredRun *run, int64_t *last_ms, Error *error);
// Finds a moment on the recording's clock, and rewinds the reader. A clock time means its latest occurrence before
// `before_ms`, which may be NEVER_MS. For a moment outside the run, the error names `option` and what the run covers.
bool stored_run_resolve(StoredRun *run, const Moment *moment, const char *option, int64_t before_ms, int64_t *at_ms,
                        Error *error);
// Sets `from_ms` and `to_ms` by --from, --to and --at.
bool stored_run_choose_part(StoredRun *run, const Options *options, Error *error);
