// The table that `tputop runs` prints, with a row for each run of one or more models.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"
#include "model/run_summary.h"

// One attempt, as it is found again among the samples.
typedef struct {
    int64_t from_ms, to_ms;
    int job_id;
    bool job_goes_on; // as another run
    DeviceSet devices;
} AttemptPlace;

typedef struct {
    RunSummary run;
    int source;                // the caller's number for the files that it was read from
    char file[HOST_NAME_SIZE]; // their name, where the table has several sources
    char host[HOST_NAME_SIZE]; // in a fleet, the host that it ran on
    AttemptPlace *places;
    int place_count;
    Buf details; // its attempts, progress and goodput, as the members of a JSON object

    // run_table_number sets these.
    int number;
    char differing[JOB_SETTINGS_SIZE];
} RunTableRow;

// Zeroed memory is an empty table.
typedef struct {
    RunTableRow *rows;
    int count;
    Notes notes;
} RunTable;

// What a row is called: by its run's title, or else by its file. It may be "".
static inline const char *run_table_row_name(const RunTableRow *row) {
    return *row->run.title ? row->run.title : row->file;
}

// Adds a row for each of the model's runs.
void run_table_add(RunTable *table, const Model *model);
// Moves all rows and notes of `other` to the end of the table.
void run_table_take(RunTable *table, RunTable *other);
void run_table_remove(RunTable *table, int index);
// Puts the rows in order of time, numbers them from 1, and finds the settings in which they differ.
void run_table_number(RunTable *table);
void run_table_free(RunTable *table);

// Puts the best first, by a column's key or a setting's. It fails if the key is neither.
bool run_table_sort(RunTable *table, const char *key, Error *error);
// Writes text, JSON, CSV or HTML. `unicode` says whether text may draw with more than ASCII.
void run_table_write(Format format, const RunTable *table, bool unicode, Buf *out);
