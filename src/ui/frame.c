// The lines of the screen: rules with their titles, the dividers between halves, and the frame around a view.
#include "frame.h"

#include "panels.h"

#include <string.h>

// With less room than this, a title whose first word would be cut is left out.
#define CUT_WORD_LEAST_WIDTH 16
#define TITLE_LEAST_WIDTH 3

static bool is_line(const GridCell *cell) {
    return cell->ink == INK_FRAME;
}

static void set_line(const Grid *grid, GridCell *cell, uint32_t glyph, char ascii) {
    *cell = (GridCell){.glyph = grid->ascii ? (uint32_t)ascii : glyph, .ink = INK_FRAME};
}

// Draws a line on the pen's row, from the frame on the left of its area to that on its right, with these glyphs at the
// ends. Returns a pen for titles on it.
static Pen draw_line(const Pen *pen, uint32_t left_end, uint32_t right_end) {
    Grid *grid = pen->grid;
    int from = MAX(pen->area.x - FRAME_SIDE_WIDTH, 0);
    int to = MIN(pen->area.x + pen->area.width + FRAME_SIDE_WIDTH, grid->width) - 1;
    if (pen_row_shows(pen) && from < to) {
        GridCell *row = grid_cell(grid, 0, pen->y);
        for (int x = from + 1; x < to; x++) {
            if (row[x].glyph != ' ')
                grid->lost++;
            set_line(grid, &row[x], U'─', '-');
        }
        // The rules of two halves share an end where they lie on the same row.
        set_line(grid, &row[from], is_line(&row[from]) ? U'┼' : left_end, '+');
        set_line(grid, &row[to], is_line(&row[to]) ? U'┼' : right_end, '+');
    }
    Rect titles = {.x = from + 1, .y = MAX(pen->y, 0), .width = to - from - 1, .height = pen_row_shows(pen) ? 1 : 0};
    return pen_in(grid, titles);
}

Pen frame_rule(Pen *pen) {
    Pen rule = draw_line(pen, U'├', U'┤');
    pen_newline(pen);
    return rule;
}

static bool is_worth_showing(const Pen *rule, const char *title, int room) {
    if (!*title || room < TITLE_LEAST_WIDTH)
        return false;
    if (room >= CUT_WORD_LEAST_WIDTH || pen_width(rule, title) <= room)
        return true;
    return (int)strcspn(title, " ,:") < room;
}

void frame_title(Pen *rule, Ink ink, const char *format, ...) {
    char text[400];
    TEXT_FORMAT_ARGUMENTS(text, format);
    if (!is_worth_showing(rule, text, pen_room(rule) - 2))
        return;
    pen_blank(rule, ' ');
    // The last column is held back for the space after the title.
    rule->area.width--;
    pen_phrases(rule, ink, text);
    rule->area.width++;
    pen_blank(rule, ' ');
    rule->x++;
}

void frame_title_right(Pen *rule, Ink ink, const char *text) {
    int width = pen_width(rule, text) + 2;
    if (!*text || width > pen_room(rule))
        return;
    Pen title = pen_part(rule, rule->area.width - width, width, 1);
    pen_glyph(&title, INK_TEXT, ' ', ' ');
    pen_text(&title, ink, text);
    pen_glyph(&title, INK_TEXT, ' ', ' ');
    rule->area.width = MAX(rule->area.width - width - 1, 0);
}

void frame_heading(Pen *pen, const char *format, ...) {
    char text[400];
    TEXT_FORMAT_ARGUMENTS(text, format);
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%s", text);
}

// Draws a line down a column, from the rule above the pen's row to the bottom of its area.
static void draw_divider(const Pen *pen, int column) {
    int x = pen->area.x + column;
    if (x >= pen->grid->width)
        return;
    for (int y = MAX(pen->y - 1, pen->area.y); y < pen->area.y + pen->area.height; y++) {
        GridCell *cell = grid_cell(pen->grid, x, y);
        if (cell->glyph != ' ' && !is_line(cell))
            pen->grid->lost++;
        if (y < pen->y)
            set_line(pen->grid, cell, U'┬', '+');
        else if (!is_line(cell))
            set_line(pen->grid, cell, U'│', '|');
    }
}

Halves frame_halve(const Pen *pen, int right_width) {
    int left_width = pen->area.width - right_width - FRAME_DIVIDER_WIDTH;
    return (Halves){.left = pen_part(pen, 0, left_width, pen_rows(pen)),
                    .right = pen_part(pen, pen->area.width - right_width, right_width, pen_rows(pen))};
}

void frame_join(Pen *pen, const Halves *halves) {
    pen->y++;
    draw_divider(pen, halves->left.area.width + 1);
    pen->y = MAX(halves->left.y, halves->right.y);
    pen_to(pen, 0);
}

static bool runs_down(const GridCell *cell) {
    return is_line(cell) && cell->glyph != U'─' && cell->glyph != U'┴';
}

// Joins each divider to the rule that it ends on, which is the timeline's or the bottom line.
static void join_dividers(Grid *grid) {
    for (int y = MAX(grid->height - 1 - TIMELINE_ROWS, 1); y < grid->height; y++)
        for (int x = 1; x < grid->width - 1; x++) {
            GridCell *cell = grid_cell(grid, x, y);
            if (cell->glyph == U'─' && runs_down(grid_cell(grid, x, y - 1)))
                cell->glyph = U'┴';
        }
}

// Draws one side of the frame, between the ends of the rules that are there already.
static void draw_side(Grid *grid, int x, int top) {
    for (int y = top + 1; y < grid->height - 1; y++)
        if (!is_line(grid_cell(grid, x, y)))
            set_line(grid, grid_cell(grid, x, y), U'│', '|');
}

static Pen pen_inside(Grid *grid, int y) {
    Rect inside = {.x = FRAME_SIDE_WIDTH, .width = grid->width - 2 * FRAME_SIDE_WIDTH, .height = grid->height};
    Pen pen = pen_in(grid, inside);
    pen.y = y;
    return pen;
}

FrameLines frame_outline(Grid *grid, int top) {
    draw_side(grid, 0, top);
    draw_side(grid, grid->width - 1, top);
    Pen above = pen_inside(grid, top);
    Pen below = pen_inside(grid, grid->height - 1);
    return (FrameLines){.top = draw_line(&above, U'╭', U'╮'), .bottom = draw_line(&below, U'╰', U'╯')};
}

// Returns whether there was room for the views' tabs.
static bool draw_top(const ViewContext *context, Pen rule) {
    Grid *grid = rule.grid;
    if (frame_top(grid) == 0)
        return header_draw(context, rule, NULL);
    Pen row_above = pen_in(grid, (Rect){.x = 1, .width = grid->width - 2, .height = 1});
    return header_draw(context, row_above, &rule);
}

void frame_draw(const ViewContext *context, Grid *grid, const View *view, bool more_below) {
    FrameLines lines = frame_outline(grid, frame_top(grid));
    bool has_tabs = draw_top(context, lines.top);
    footer_draw(context, lines.bottom, has_tabs ? NULL : view, more_below);
    join_dividers(grid);

    Pen pen = pen_inside(grid, frame_top(grid) + 1);
    Pen verdict = pen_part(&pen, 0, pen.area.width, 1);
    frame_verdict(&verdict, context);
}
