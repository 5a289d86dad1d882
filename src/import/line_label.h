// Reads the label with which a launcher says which worker printed a line.
#pragma once

#include <stdbool.h>

#define LABEL_SIZE 128

typedef struct {
    char name[LABEL_SIZE];
    int worker;          // where the label states it, else NO_WORKER
    const char *rest;    // what the worker printed
    bool owns_following; // the lines without a label that follow are this worker's traceback
} LineLabel;

// Returns false for a line that has no label.
bool line_label_read(const char *line, LineLabel *label);
// Reads "==> NAME <==", which tail and head print above each of several files.
bool line_label_read_heading(const char *line, LineLabel *label);
// Reads a number that may be a worker's, and returns what follows it, or NULL.
const char *line_label_read_worker(const char *at, int *worker);
