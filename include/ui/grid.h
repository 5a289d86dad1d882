// The screen as a grid of cells. Views draw glyphs and inks into it, so they can be tested without a terminal.
#pragma once

#include "base/buf.h"

#define GRADIENT_STEPS 11
// The point on a gradient whose colour the title of a graph has.
#define GRADIENT_TITLE_PCT 70

// Each quantity has its own range of colours.
typedef enum {
    GRADIENT_BUSY,
    GRADIENT_MXU,
    GRADIENT_HBM,
    GRADIENT_BANDWIDTH,
    GRADIENT_IDLE,
    GRADIENT_HOST,
    GRADIENT_LOSS,
    GRADIENT_PACE, // steps, and a server's tokens
    GRADIENT_COUNT
} Gradient;

// An ink says what a cell is for. The theme gives each its colour.
typedef enum {
    INK_TEXT,
    INK_LABEL,
    INK_FAINT,
    INK_FRAME,
    INK_DIVIDER,
    INK_TITLE,
    INK_KEY,
    INK_GOOD,
    INK_WARNING,
    INK_CRITICAL,
    INK_HEADING,
    INK_WARNING_BAND, // in the two bands, the colour is the background
    INK_CRITICAL_BAND,
    INK_GRADIENTS, // the steps of every gradient follow from here
    INK_COUNT = INK_GRADIENTS + GRADIENT_COUNT * GRADIENT_STEPS
} Ink;

// What a click on a cell means. The comments say what its number is.
typedef enum {
    TARGET_NONE,
    TARGET_KEY,    // the key that it presses
    TARGET_CORE,   // a device of the open host
    TARGET_JOB,    // a place in the list of jobs
    TARGET_HOST,   // a place in the sample
    TARGET_OP,     // a place in the list of ops
    TARGET_MOMENT, // a share of the run, in TARGET_NUMBERS
} ClickTarget;
#define TARGET_NUMBERS 8192

typedef struct {
    uint32_t glyph; // 0 for the right half of a wide one
    uint32_t mark;  // a combining character, or 0
    uint8_t ink;
    bool selected;
    uint16_t target; // a ClickTarget times TARGET_NUMBERS, plus its number
} GridCell;

typedef struct {
    GridCell *cells;
    int cell_count, width, height;
    bool ascii, braille;
    // This counts the glyphs that fell off the side of a pen's area, or over another pen's text. A layout that fits has
    // none.
    int lost;
} Grid;

// Sets the size and blanks every cell.
void grid_reset(Grid *grid, int width, int height);
// Appends the glyphs as lines of text, without the spaces at their ends.
void grid_text(const Grid *grid, Buf *out);
void grid_free(Grid *grid);
// The ink at a percentage of a gradient.
Ink grid_gradient(Gradient gradient, double percent);

static inline GridCell *grid_cell(const Grid *grid, int x, int y) {
    return &grid->cells[y * grid->width + x];
}
