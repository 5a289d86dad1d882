#include "frame.h"

#include "panels.h"

#include <string.h>

static bool is_line(const GridCell *cell) {
    return cell->ink == INK_FRAME;
}

static void set_line(const Grid *grid, GridCell *cell, uint32_t glyph, char ascii) {
    *cell = (GridCell){.glyph = grid->ascii ? (uint32_t)ascii : glyph, .ink = INK_FRAME};
}

// From the line on the left of the pen's area to that on its right.
static Pen draw_line(const Pen *pen, uint32_t left, uint32_t right) {
    Grid *grid = pen->grid;
    bool shows = pen->y >= pen->area.y && pen->y < pen->area.y + pen->area.height;
    int from = MAX(pen->area.x - FRAME_SIDE_WIDTH, 0),
        to = MIN(pen->area.x + pen->area.width + FRAME_SIDE_WIDTH, grid->width) - 1;
    if (shows && from < to) {
        GridCell *row = grid_cell(grid, 0, pen->y);
        for (int x = from + 1; x < to; x++) {
            grid->lost += row[x].glyph != ' ';
            set_line(grid, &row[x], U'─', '-');
        }
        set_line(grid, &row[from], is_line(&row[from]) ? U'┼' : left, '+');
        set_line(grid, &row[to], is_line(&row[to]) ? U'┼' : right, '+');
    }
    return pen_in(grid, (Rect){from + 1, MAX(pen->y, 0), to - from - 1, shows});
}

Pen frame_rule(Pen *pen) {
    Pen rule = draw_line(pen, U'├', U'┤');
    pen_newline(pen);
    return rule;
}

void frame_title(Pen *rule, Ink ink, const char *format, ...) {
    char text[400];
    TEXT_FORMAT_ARGUMENTS(text, format);
    int room = pen_room(rule) - 2;
    // Not even its first word would be whole.
    if (!*text || room < 3 || (pen_width(rule, text) > room && (int)strcspn(text, " ,:") >= room && room < 16))
        return;
    pen_glyph(rule, INK_TEXT, ' ', ' ');
    rule->area.width--;
    pen_phrases(rule, ink, text);
    rule->area.width++;
    pen_glyph(rule, INK_TEXT, ' ', ' ');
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

// Divides the rows below a rule at a column.
static void frame_split(const Pen *pen, int column, int height) {
    int x = pen->area.x + column, end = MIN(pen->y + height, pen->area.y + pen->area.height);
    for (int y = MAX(pen->y - 1, pen->area.y); y < end && x < pen->grid->width; y++) {
        GridCell *cell = grid_cell(pen->grid, x, y);
        pen->grid->lost += cell->glyph != ' ' && !is_line(cell);
        if (y < pen->y)
            set_line(pen->grid, cell, U'┬', '+');
        else if (!is_line(cell))
            set_line(pen->grid, cell, U'│', '|');
    }
}

Halves frame_halve(const Pen *pen, int right_width) {
    int left_width = pen->area.width - right_width - 2 * FRAME_SIDE_WIDTH + 1, rows = pen_rows(pen);
    return (Halves){pen_part(pen, 0, left_width, rows),
                    pen_part(pen, pen->area.width - right_width, right_width, rows)};
}

void frame_join(Pen *pen, const Halves *halves) {
    pen->y++;
    frame_split(pen, halves->left.area.width + 1, pen_rows(pen));
    pen->y = MAX(halves->left.y, halves->right.y);
    pen_to(pen, 0);
}

// Where a dividing line meets the rule below it.
static void join_lines(Grid *grid) {
    for (int y = MAX(grid->height - 1 - TIMELINE_ROWS, 1); y < grid->height; y++)
        for (int x = 1; x < grid->width - 1; x++) {
            const GridCell *above = grid_cell(grid, x, y - 1);
            if (is_line(above) && above->glyph != U'─' && above->glyph != U'┴' && grid_cell(grid, x, y)->glyph == U'─')
                grid_cell(grid, x, y)->glyph = U'┴';
        }
}

void frame_draw(const ViewContext *context, Grid *grid, const View *view, bool more_below) {
    int top = frame_top(grid);
    Pen pen = pen_in(grid, (Rect){FRAME_SIDE_WIDTH, 0, grid->width - 2 * FRAME_SIDE_WIDTH, grid->height});
    pen.y = top;
    Pen rule = draw_line(&pen, U'╭', U'╮');
    bool named = header_draw(context, top ? pen_in(grid, (Rect){1, 0, grid->width - 2, 1}) : rule, top ? &rule : NULL);
    for (int y = top + 1; y < grid->height - 1; y++)
        for (int x = 0; x < grid->width; x += grid->width - 1)
            if (!is_line(grid_cell(grid, x, y)))
                set_line(grid, grid_cell(grid, x, y), U'│', '|');
    pen.y = grid->height - 1;
    footer_draw(context, draw_line(&pen, U'╰', U'╯'), named ? NULL : view, more_below);
    join_lines(grid);
    pen.y = top + 1;
    Pen verdict = pen_part(&pen, 0, pen.area.width, 1);
    frame_verdict(&verdict, context);
}
