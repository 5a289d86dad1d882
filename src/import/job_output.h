// A job's own output, read alone: job_output.c boils it down, job_samples.c writes that as a recording, and
// job_sum.c gives a report its figures.
#pragma once

#include "import/input.h"
#include "joblog/tell.h"
#include "log.h"

// What was known after some piece of the file.
typedef struct {
    LogProgress progress; // LOG_RECENT
    OutputFacts log;
    int event_count; // so far
    int64_t at_ms;
} Waypoint;

typedef struct {
    LogEvent logged;
    double step;
    int64_t records; // before it
    int waypoint;
    int64_t at_ms; // or 0 where the log does not say when
} Occurrence;

typedef struct {
    LogRecord logged;
    int waypoint;
    int64_t at_ms;
} KeptRecord;

struct JobOutput {
    Waypoint *waypoints;
    Occurrence *events;
    KeptRecord *records; // one in two to the power of `halvings`
    int waypoint_count, event_count, record_count, halvings;
    LogProgress whole;
    Timing timing;
    int64_t start_wall_ms; // of CLOCK_ORIGIN_MS
};

// Sets every `at_ms`, `start_wall_ms` and `timing`. `dated` is whether the stamps, if any, state their date.
void job_samples_place(JobOutput *output, bool dated);
bool job_samples_write(Log *log, int fd);
// The job as a sample has it.
Job job_samples_job(const LogProgress *progress, const OutputFacts *told);
void job_output_free(JobOutput *output);
