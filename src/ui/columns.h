// The columns of a table of text. A table that is too wide first narrows its gaps, and then drops the columns of least
// worth.
#pragma once

#include "pen.h"

#define COLUMN_LIMIT 16
// A row starts with the sign of the selection and a space.
#define COLUMNS_MARKER_WIDTH 2

typedef struct {
    const char *title;
    int worth;      // the lowest is the first to be dropped
    bool is_number; // it is aligned to the right, and never cut
} ColumnKind;

typedef struct {
    const ColumnKind *kinds;
    int count;
    int widths[COLUMN_LIMIT]; // 0 leaves a column out
    int gap;
} Columns;

// Makes room for a row's cells. A column whose cells are all empty gets none, and words get at most `most_width`.
void columns_widen(Columns *columns, const Pen *pen, const ShortText *cells, int most_width);
// Makes the table fit in a width, and returns the columns of the screen that are left over.
int columns_fit(Columns *columns, int width);
// Draws a cell unless its column is left out, and moves the pen to the next.
void columns_draw_cell(Pen *pen, const Columns *columns, int column, Ink ink, const char *text);
// Draws the row of titles.
void columns_draw_titles(Pen *pen, const Columns *columns);
