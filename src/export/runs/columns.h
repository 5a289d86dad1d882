// The columns of a table of runs, which text, CSV, HTML and --sort share.
#pragma once

#include "export/run_table.h"

typedef struct {
    char text[JOB_SETTINGS_SIZE];
} RunTableCell;

typedef struct {
    const char *title;
    const char *key;                               // for --sort, or NULL
    const char *field;                             // its heading in CSV, or NULL if it is not there
    RunTableCell (*cell)(const RunTableRow *row);  // for people; "" where not known. NULL stands for the loss's curve
    double (*number)(const RunTableRow *row);      // NULL for a column of words
    RunTableCell (*plain)(const RunTableRow *row); // for CSV, where neither of those will do
    bool highest_first;
} RunTableColumn;

// It ends in a column without a title.
extern const RunTableColumn RUN_TABLE_COLUMNS[];

// Whether any row has something to show in it.
bool run_column_is_used(const RunTableColumn *column, const RunTable *table);
// Where each point of the loss's curve lies between its lowest, 0, and its highest, 1. It is NaN before the first
// reading and after the last.
void run_column_curve(const RunTableRow *row, double heights[RUN_CURVE_POINTS]);
