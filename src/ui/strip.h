// A strip is a row of labelled figures. Where it does not fit, it drops whole figures, the least important first.
#pragma once

#include "pen.h"

#define STRIP_ITEM_LIMIT 28

typedef struct {
    int rank;                   // the lowest is the last to be dropped
    const char *before, *after; // dim words around the value, or NULL
    ShortText value;
    Ink ink;
    // The caller may have columns left free behind the item, to draw a bar or a graph there. With room to spare,
    // strip_draw widens them up to `most_bar_width`.
    int bar_width, most_bar_width;
    // Drawing sets these two.
    bool shown;
    int bar_x;
} StripItem;

typedef struct {
    StripItem items[STRIP_ITEM_LIMIT];
    int count;
} Strip;

// Adds an item, and returns it. In a full strip it replaces the last.
StripItem *strip_add(Strip *strip, int rank, const char *before, Ink ink, ShortText value, const char *after);
// Draws the items that fit on the pen's row, and spends the room that is left on their bars and gaps.
void strip_draw(Pen *pen, Strip *strip);
// Draws the items that fit, in no more room than they need.
void strip_draw_tight(Pen *pen, Strip *strip);
// Draws all the items, on as many rows as they take.
void strip_flow(Pen *pen, Strip *strip);
// Draws the first `left_count` items at the left of the pen's area and the rest at its right, with a space around each
// group. The pen's area shrinks to what is between them.
void strip_draw_ends(Pen *pen, Strip *strip, int left_count);
// Draws all the items as such a group at the right.
void strip_draw_right(Pen *pen, Strip *strip);
