// Writes what happened in a whole run, and whether one run differs from another.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"

// A run that has been read into a model, with what was learnt in reading it.
typedef struct {
    const Model *model;
    const char *title;
    int64_t origin_ms;     // Offsets in the report count from this time.
    int damaged_stretches; // parts of a recording that could not be read
    int skipped_rows;      // rows of a log that could not be read
    Notes notes;
    double history_stopped_s; // If the run ends because the history stopped, this is how long ago. Otherwise it is 0.
} ReportInput;

// Writes a report as text, JSON or HTML.
void report_write(Format format, const ReportInput *input, Buf *out);
// Writes a comparison of two runs as text or JSON.
void compare_write(Format format, const ReportInput *before, const ReportInput *after, Buf *out);
