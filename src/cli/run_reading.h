// Reads the runs of one stored source into a table. Of a history it reads only what its cache lacks.
#pragma once

#include "export/run_table.h"
#include "stored_run.h"

// Fills an empty table. The caller sets each row's `source`. `scope` is that of the samples, where any were read.
bool run_reading_fill(StoredRun *stored, const Settings *settings, RunTable *table, Scope *scope, Error *error);
// Whether a run says by its name or its first step that it may continue an earlier one.
bool run_may_continue(const RunSummary *run, const RunSummary *earlier);
