// Two runs side by side, with the verdict on whether they differ.
#pragma once

#include "../report/report.h"
#include "speed.h"

typedef struct {
    const Report *before, *after;
    Buf verdict; // one sentence
    SpeedTrend trend;
} RunComparison;

// Compares two reports, which must outlive the result. The caller frees `verdict`.
RunComparison comparison_make(const Report *before, const Report *after);
// How much one of a job's figures changed. It is unavailable if either side is NULL or has no number for it.
Value comparison_figure_change(const Value *before, const Value *after, JobFigure figure);
