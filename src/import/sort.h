// Sorts any number of a log's rows by time, in bounded memory.
#pragma once

#include "base/error.h"
#include "model/figure.h"

// In a sparse row, a figure that is known to be missing.
#define ROW_NO_READING (-1.0)

// One device's figures at one time.
typedef struct {
    double time;                       // in seconds
    double figures[MAIN_FIGURE_COUNT]; // NaN where missing
    int device;                        // among all of the log's
    int chip, pid;
    uint32_t line;
    uint32_t stretch; // rows of a device that follow each other in the file and in time share one
    bool free;        // the log says that no job had the device
    bool sparse;      // a missing figure means no news of it
} LogRow;

typedef struct Sorter Sorter;

Sorter *sorter_new(void);
bool sorter_add(Sorter *sorter, const LogRow *row, Error *error);
// Starts, or starts again, to give the rows.
bool sorter_rewind(Sorter *sorter, Error *error);
// Returns false at the end, and after a read error.
bool sorter_next(Sorter *sorter, LogRow *row);
// Call this after the last row. If a read error ended the rows early, it sets `error` and returns false.
bool sorter_gave_all(const Sorter *sorter, Error *error);
void sorter_free(Sorter *sorter);
