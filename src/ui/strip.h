// A row of figures that shortens by dropping whole ones, those of least worth first.
#pragma once

#include "pen.h"

#define STRIP_ITEM_LIMIT 20

typedef struct {
    int rank;                   // the lowest is the last to be dropped
    const char *before, *after; // dim words around the value, or NULL
    ShortText value;
    Ink ink;
    int bar_width, most_bar_width; // columns left free behind it, for a bar or a graph
    bool shown;
    int bar_x;
} StripItem;

typedef struct {
    StripItem items[STRIP_ITEM_LIMIT];
    int count;
} Strip;

StripItem *strip_add(Strip *strip, int rank, const char *before, Ink ink, ShortText value, const char *after);
// Afterwards each phrase says whether it was shown, and where its blank is and how wide.
void strip_draw(Pen *pen, Strip *strip);
// The same with no blanks, and no more between them than they need.
void strip_draw_tight(Pen *pen, Strip *strip);
// All of them, on as many rows as they take.
void strip_flow(Pen *pen, Strip *strip);
// The first `left` at the left of the pen's area and the rest at its right, padded. The pen keeps what is between.
void strip_draw_ends(Pen *pen, Strip *strip, int left);
// All ending at the right of the pen's area, which then ends before them. On a rule they are padded.
void strip_draw_right(Pen *pen, Strip *strip);
