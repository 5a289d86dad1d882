// Opens what `replay`, `report` and `compare` are given. Anything but one recording is turned into one: another tool's
// log, a job's output, or the files of several workers or attempts.
#pragma once

#include "base/error.h"
#include "joblog/line_event.h"
#include "model/generation.h"
#include "model/model.h"

typedef enum { DATES_UNKNOWN, DATES_DAY_FIRST, DATES_MONTH_FIRST } DateOrder;

typedef struct {
    DateOrder date_order;
    void (*progress)(double share); // called now and then during long work, or NULL
    const Generation *accelerator;  // for a log that names none, or NULL
    // Hears what was taken from each line of a job's output. It is NULL unless the caller expects just that.
    void (*take_line)(void *context, const LineEvent *event);
    void *context;
} InputOptions;

// A file that the user has named, or that lies in a folder which they named.
typedef struct {
    char *path;
    bool is_history; // it is the folder of a history, from this machine or another
} InputFile;

typedef struct JobOutput JobOutput;

// Where the progress of an attempt is logged.
typedef struct {
    const JobOutput *output;
    int attempt;      // among the output's own
    int64_t shift_ms; // from the output's clock to the recording's
} AttemptOutput;

typedef struct {
    int fd;           // a recording, for reader_open
    int skipped_rows; // of a log: notes, totals and a torn last row
    Notes notes;      // what was guessed or left out
    // These are empty unless the files are a job's own output.
    JobOutput **outputs;
    AttemptOutput *attempts; // a job's id is one more than its place here
    int output_count, attempt_count;
} Input;

// The path "-" is standard input. After a success, the caller must call input_close.
bool input_open(Input *input, const char *path, const InputOptions *options, Error *error);
// Does the same for several files. Those that overlap in time are workers, and those that follow one another are
// attempts. A file that cannot be used is named in the notes, and this fails only if none can.
bool input_open_files(Input *input, const InputFile *files, int count, const InputOptions *options, Error *error);
// For a job's own output: gives each attempt's job the figures and progress of all that it logged between two times.
void input_sum_up(const Input *input, int64_t from_ms, int64_t to_ms, Model *model);
void input_close(Input *input);

// The length of the folder that all the paths begin with.
size_t input_shared_folder_length(const InputFile *files, int count);

typedef struct {
    int number;          // or -1 if the name has no word such as "worker-3"
    size_t start_length; // of the name before that word
} WorkerInName;

WorkerInName input_worker_in_name(const char *name);
