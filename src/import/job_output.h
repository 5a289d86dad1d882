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
    Timing timing;
    int64_t start_wall_ms; // the wall time of CLOCK_ORIGIN_MS
};

// Sets every `at_ms`, `start_wall_ms` and `timing`. `dated` is whether the stamps, if any, state their date.
void job_samples_place(JobOutput *output, bool dated);
// Writes a recording with a sample for each waypoint.
bool job_samples_write(Log *log, int fd);
// The job as a sample has it.
Job job_samples_job(const LogProgress *progress, const OutputFacts *facts);
void job_output_free(JobOutput *output);
