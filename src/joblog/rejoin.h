// Puts together what a job prints on different lines: the cells of a table and the names in its header, the rows of a
// box of names and values, JSON that has a line for each key, and a message and the stamp above it.
#pragma once

#include "lines.h"

#define COLUMN_LIMIT 48
#define LEAD_IN_BYTES 96

// Where a cell's text is in its line.
typedef struct {
    int start, end;
} TableCell;

// Zeroed memory has seen none of these.
typedef struct {
    char header[256];
    TableCell columns[COLUMN_LIMIT];
    int column_count;
    const char *separator;            // of the table's cells
    char object[2048];                // the names and values of the box or the JSON object that is being read
    char lead_in[LEAD_IN_BYTES];      // the line before this one, if that broke off before its message
    char next_lead_in[LEAD_IN_BYTES]; // this line, if it does
    char joined[JOBLOG_LINE_LIMIT + LINE_PADDING];
} Rejoiner;

// Notes the line if it is the header of a table with a step or an epoch, and a loss.
void rejoin_note_header(Rejoiner *rejoiner, const Line *line);
// If the line is a table's row, or ends a box or an object, replaces it with one that has the names beside the values.
void rejoin_line(Rejoiner *rejoiner, Line *line);
