// The table of the runs in a command's files or in the history, and the way back from a row to its samples. Each file
// is an experiment of its own, unless its name makes it a worker's or its run continues another file's.
#pragma once

#include "export/run_table.h"
#include "input_files.h"
#include "stored_run.h"

typedef struct {
    RunTable table;
    InputFiles files;    // none for the history
    int *sources;        // for each file, the place of the first file that is read together with it
    char titles[2][400]; // of the runs that --run has opened
} RunCatalog;

// Free the catalog even when this fails.
bool run_catalog_read(RunCatalog *catalog, const Options *options, Error *error);
// Opens the run that the first or the second --run names, or without --run all that the arguments name. The catalog
// starts as zeros, and must outlive the run. Close the run even when this fails.
bool run_catalog_open(RunCatalog *catalog, int choice, const Options *options, StoredRun *stored, Error *error);
void run_catalog_free(RunCatalog *catalog);
