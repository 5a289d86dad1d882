// A pen writes into a rectangle of the grid, its area. Nothing that a pen does shows outside it.
#pragma once

#include "ui/grid.h"

typedef struct {
    int x, y, width, height;
} Rect;

typedef struct {
    Grid *grid;
    Rect area;
    int x, y;      // on the grid; `y` may be above or below the area, as in a scrolled page
    bool selected; // what it writes is highlighted
} Pen;

// A pen at the top left of an area.
Pen pen_in(Grid *grid, Rect area);
// A pen for a part of another's area, from its current row down.
Pen pen_part(const Pen *pen, int column, int width, int height);
// A pen for the next `width` cells of another's row.
Pen pen_ahead(const Pen *pen, int width);
// Whether the pen's row lies in its area, so that what it writes there can be seen.
bool pen_row_shows(const Pen *pen);
// The columns from the pen's own to the right of its area.
int pen_room(const Pen *pen);
// The rows from the pen's own to the bottom of its area.
int pen_rows(const Pen *pen);
// Moves to a column of the area.
void pen_to(Pen *pen, int column);
void pen_newline(Pen *pen);

// Writes one of our own glyphs, or on an ASCII screen the character that stands for it.
void pen_glyph(Pen *pen, Ink ink, uint32_t glyph, char ascii);
// Writes a space, or on an ASCII screen this character.
void pen_blank(Pen *pen, char ascii);
void pen_repeat(Pen *pen, Ink ink, uint32_t glyph, char ascii, int count);
// Text that does not fit ends after a whole word, and is marked so. Only a first word is ever cut, and not in a number.
void pen_text(Pen *pen, Ink ink, const char *text);
// A sentence that does not fit loses its last phrases, and words only when its first phrase is too long.
void pen_phrases(Pen *pen, Ink ink, const char *text);
// The columns that pen_phrases would fill.
int pen_phrases_width(const Pen *pen, const char *text);
PRINTF_LIKE(3) void pen_format(Pen *pen, Ink ink, const char *format, ...);
// These align text in a field of `width` columns, and leave the pen after the field.
void pen_left(Pen *pen, Ink ink, int width, const char *text);
void pen_right(Pen *pen, Ink ink, int width, const char *text);
// Writes a dim label, a value and a gap: whole, or not at all. Returns whether they fitted.
bool pen_pair(Pen *pen, const char *label, Ink ink, const char *value);
// Writes such a pair, on the next row if it does not fit on this one.
void pen_flow(Pen *pen, const char *label, Ink ink, const char *value);
// Wraps words from the pen's column on, and ends with a new line.
void pen_paragraph(Pen *pen, Ink ink, const char *text);
// Marks the whole of the current row as selected.
void pen_select_row(const Pen *pen);
// Says what a click means on `width` cells from the pen's position. Call it after they have been drawn.
void pen_target(const Pen *pen, int width, ClickTarget target, int number);

// Says what a click means on the rows from `start`'s own down to, but without, row `end_y`.
void pen_target_rows(Pen start, int end_y, ClickTarget target, int number);

// The columns that a text takes on this pen's grid.
int pen_width(const Pen *pen, const char *text);
// Whether a text fits in what is left of the pen's row.
bool pen_fits(const Pen *pen, const char *text);
