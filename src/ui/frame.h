// The frame around a view, with its header, verdict and footer, and the rules that divide a view. A rule is a line
// across the view that can carry titles.
#pragma once

#include "view.h"

// The columns that the frame takes on each side: a line and a space.
#define FRAME_SIDE_WIDTH 2
// The columns between two halves: a line with a space on each side.
#define FRAME_DIVIDER_WIDTH 3
// From this width on, a page has two columns.
#define TWO_COLUMNS_WIDTH 116

// Draws a rule on the pen's row, moves the pen below it, and returns a pen for titles on the rule.
Pen frame_rule(Pen *pen);
// Draws a title on a rule at the pen's position, shortened if need be.
PRINTF_LIKE(3) void frame_title(Pen *rule, Ink ink, const char *format, ...);
// Draws a title at the rule's right end if it fits whole. Later titles end before it.
void frame_title_right(Pen *rule, Ink ink, const char *text);
// Draws a rule with one title, and moves the pen below it.
PRINTF_LIKE(2) void frame_heading(Pen *pen, const char *format, ...);

typedef struct {
    Pen left, right;
} Halves;
// Gives a pen for each of two columns, from the pen's row down. Each column must start with a rule.
Halves frame_halve(const Pen *pen, int right_width);
// Draws the line between two columns that have been filled, and moves the pen below the longer.
void frame_join(Pen *pen, const Halves *halves);

// The row of the frame's top line. A tall screen has the machine's name in a row above it.
static inline int frame_top(const Grid *grid) {
    return grid->height >= 20 ? 1 : 0;
}
// Pens for titles on the frame's top and bottom lines.
typedef struct {
    Pen top, bottom;
} FrameLines;
// Draws the frame's four lines alone, from row `top` down, around what has been drawn.
FrameLines frame_outline(Grid *grid, int top);
// Draws the frame with its header, verdict and footer, around a view that has been drawn.
void frame_draw(const ViewContext *context, Grid *grid, const View *view, bool more_below);

// Draws what fits on a screen that is too small for the frame.
void frameless_draw(const ViewContext *context, Grid *grid);

// Draws the machine on `row` and the views' tabs on `rule`. With a NULL rule, the tabs get what is left of the row.
// Returns false if they did not fit.
bool header_draw(const ViewContext *context, Pen row, Pen *rule);
// Draws the hints for the keys, or a notice. `unnamed` is the open view if the header had no room to name it, or NULL.
void footer_draw(const ViewContext *context, Pen rule, const View *unnamed, bool more_below);
// Draws hints until one does not fit. Each is a key, a space, and what the key does.
void footer_draw_hints(Pen *rule, const char *const *hints, int count);
// Draws a filter that is being typed.
void footer_draw_filter(Pen *rule, const char *filter);
// Adds the labels that must show at every size: simulated, replay, paused, capturing and recording.
void frame_badges(Strip *strip, const ViewContext *context);

// Draws the one row that says whether all is well.
void frame_verdict(Pen *pen, const ViewContext *context);
// Draws the symbol of a tone and a space.
void frame_sign(Pen *pen, Tone tone);
Ink frame_tone_ink(Tone tone);
