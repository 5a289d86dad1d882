// Imports a job's own output, with no TPU figures beside it. job_output.c reads it into a bounded summary,
// job_samples.c writes that as a recording, and job_sum.c gives a report its figures.
#pragma once

#include "import/input.h"
#include "joblog/tell.h"
#include "log.h"

// What was known after some piece of the file.
typedef struct {
    LogProgress progress; // of LOG_RECENT
    OutputFacts log;
    int event_count; // so far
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
    Timing timing;
    int64_t start_wall_ms; // the wall time of CLOCK_ORIGIN_MS
};

// The most waypoints that a log gets. Logs that are read together share them.
#define MOST_PIECES 4096

// Reads one job's output from pieces of any size.
typedef struct OutputReading OutputReading;
// The output has about `size` bytes. `log` gives its options, its time and its number of waypoints.
OutputReading *job_output_begin(const Log *log, int64_t size);
void job_output_feed(OutputReading *reading, const char *bytes, size_t length);
// Frees the reading, and gives what it found, which is not yet placed in time.
JobOutput *job_output_end(OutputReading *reading, bool is_cut);
// Whether the first stamp in the file's first `size` bytes states its date.
bool job_output_is_dated(const Log *log, int64_t size);

// Sets every `at_ms`, `start_wall_ms` and `timing`. `dated` is whether the stamps, if any, state their date.
void job_samples_place(JobOutput *output, bool dated);
typedef void SampleTaker(void *context, const Sample *sample);
// Gives `take` a sample for each waypoint, in order of time.
void job_samples_give(const JobOutput *output, SampleTaker *take, void *context);
// Writes those samples as a recording.
bool job_samples_write(Log *log, int fd);
// The job as a sample has it.
Job job_samples_job(const LogProgress *progress, const OutputFacts *facts);
void job_output_free(JobOutput *output);
