// What happened in a whole run, and whether one run differs from another.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"

typedef struct {
    const Model *model;
    const char *title;
    int64_t origin_ms; // offsets count from here
    int damaged_stretches, skipped_rows;
    Notes notes;     // from reading the file
    double lapsed_s; // how long ago the history stopped, where the run ends with that; or 0
} ReportInput;

// As text, JSON or HTML.
void report_write(Format format, const ReportInput *run, Buf *out);
// As text or JSON.
void compare_write(Format format, const ReportInput *before, const ReportInput *after, Buf *out);
