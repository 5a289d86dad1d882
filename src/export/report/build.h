// Builds a whole report from a model, so that what draws it has nothing left to decide.
#pragma once

#include "report.h"

// The report points into `input` and its model, which must outlive it.
Report *report_build(const ReportInput *input);
void report_free(Report *report);
