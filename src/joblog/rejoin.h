// Puts a figure back beside its name where the two are printed on different lines: in a table under a header, and in
// JSON that has a line for each key.
#pragma once

#include "lines.h"

// Zeroed memory has seen neither.
typedef struct {
    char header[256]; // the columns' names, with a NUL after each
    int column_count;
    bool is_csv;
    char object[1024]; // the keys of the JSON object that is being read
    char joined[JOBLOG_LINE_LIMIT + LINE_PADDING];
} Rejoiner;

// Notes the line if it is the header of a table with a step or an epoch, and a loss.
void rejoin_note_header(Rejoiner *rejoiner, const Line *line);
// If the line is a table's row, or ends an object, replaces it with one that has the names beside the values.
void rejoin_line(Rejoiner *rejoiner, Line *line);
