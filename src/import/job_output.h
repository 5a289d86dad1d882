// Imports a job's own output, with no TPU figures beside it. job_output.c reads it into a bounded summary,
// job_attempts.c finds where the job began again, job_samples.c puts all that on a clock, and job_sum.c gives a report
// its figures. worker_files.h says how it becomes a recording.
#pragma once

#include "import/input.h"
#include "joblog/tell.h"
#include "log.h"

// What was known after some piece of the file.
typedef struct {
    LogProgress progress; // of LOG_RECENT
    OutputFacts log;
    int event_count; // so far
    int attempt;     // from 0
    bool has_steps;  // its attempt has logged progress by now. If not, `progress` is still that of the one before
    int64_t started_wall_ms; // the stamp of a line in this piece which says that the job starts, or 0
    int64_t at_ms;
} Waypoint;

typedef struct {
    LogEvent logged;
    double step;
    int64_t records_before;
    int waypoint;
    int64_t at_ms; // or 0 where the log does not say when
} KeptEvent;

typedef struct {
    LogRecord logged;
    int waypoint;
    int64_t at_ms;
} KeptRecord;

struct JobOutput {
    Waypoint *waypoints;
    KeptEvent *events;
    KeptRecord *records;
    int waypoint_count, event_count, record_count;
    int halvings; // how often every second record has been dropped, to keep their number bounded
    LogProgress whole;
    int64_t first_stamp_ms;      // or 0
    int64_t first_stamp_end;     // where the piece that had it ends
    const char *given_up_format; // or NULL
    bool has_known_line;         // some format has read a line, if only one of start-up
    bool has_clue;               // a line warns of a failure
    bool is_joined;              // it goes through the same steps at the same time again, as logs joined by cat do
    bool day_first;              // in dates such as 02/03
    Timing timing;
    int64_t restored_wall_ms; // the stamp of a line before any step which says that the job restores, or 0
    int64_t start_wall_ms;    // the wall time of CLOCK_ORIGIN_MS
};

// The most waypoints that a log gets. Logs that are read together share them.
#define MOST_PIECES 4096
// One sample ends an attempt's job, and the next begins the next one's.
#define BETWEEN_ATTEMPTS_MS 2

// The waypoints that each of so many logs gets, where one would get `pieces`.
int job_output_pieces_each(int pieces, int log_count);
// Reads a whole file and places it in time. Returns NULL if it cannot be read.
JobOutput *job_output_read(const Log *log);

// Whether the output is worth reading as a job's, alone or beside those of its peers.
bool job_output_tells_enough(const JobOutput *output, bool has_peers);

// Reads one job's output from pieces of any size.
typedef struct OutputReading OutputReading;
// The output has about `size` bytes. `log` gives its options, its time and its number of waypoints.
OutputReading *job_output_begin(const Log *log, int64_t size);
void job_output_feed(OutputReading *reading, const char *bytes, size_t length);
// Frees the reading, and gives what it found, which is not yet placed in time.
JobOutput *job_output_end(OutputReading *reading, bool is_cut);
// Whether the first stamp in the file's first `size` bytes states its date.
bool job_output_is_dated(const Log *log, int64_t size);

// Finds where the attempts of an appended log begin. Zeroed memory has read nothing.
typedef struct {
    int *firsts; // the first waypoint of each attempt after the first
    int count;
    bool has_steps, has_started; // of the current attempt: it has logged progress, or has said that it starts
    // A line says that the job starts again. Only what follows can show that it did, as it may only load a model.
    struct {
        bool is_open, follows_failure, has_failed, has_evaluated;
        int waypoint;
        double restored_step;
    } claim;
} AttemptFinder;

// Takes a line that says that the job starts. Returns whether a waypoint must end before that line; it will have the
// index `waypoint`. `in_failure` says that the log so far ends in one.
bool job_attempts_take_start(AttemptFinder *finder, int waypoint, double restored_step, bool in_failure);
void job_attempts_take_event(AttemptFinder *finder, EventKind kind);
// Takes a step that falls into the waypoint with this index.
void job_attempts_take_step(AttemptFinder *finder, int waypoint, double step, double step_before);
// Gives each waypoint its attempt, and frees the finder's memory.
void job_attempts_finish(AttemptFinder *finder, JobOutput *output);

// Sets every `at_ms`, `start_wall_ms` and `timing`. `dated` is whether the stamps, if any, state their date.
void job_samples_place(JobOutput *output, bool dated);
// The job as a sample has it at a waypoint, but for the time of its last step.
Job job_samples_job_seen(const JobOutput *output, int index);
// When the last record up to a waypoint was logged.
int64_t job_samples_logged_ms(const JobOutput *output, const Waypoint *waypoint);
// Whether the output shows that its last attempt has ended.
bool job_samples_proves_end(const JobOutput *output);
// The job as a sample has it.
Job job_samples_job(const LogProgress *progress, const OutputFacts *facts);
// The job of a waypoint's attempt, whose id is one more than the attempt's number, with these figures.
Job job_samples_job_at(const Waypoint *waypoint, const LogProgress *progress);
void job_output_free(JobOutput *output);
