#include "columns.h"

#include "base/mem.h"

void columns_widen(Columns *columns, const Pen *pen, const ShortText *cells, int most_width) {
    for (int i = 0; i < columns->count; i++) {
        int width = pen_width(pen, cells[i].text);
        if (!width)
            continue;
        if (!columns->kinds[i].is_number)
            width = MIN(width, most_width);
        width = MAX(width, pen_width(pen, columns->kinds[i].title));
        columns->widths[i] = MAX(columns->widths[i], width);
    }
}

static int width_of(const Columns *columns) {
    int width = COLUMNS_MARKER_WIDTH - columns->gap;
    for (int i = 0; i < columns->count; i++)
        if (columns->widths[i])
            width += columns->widths[i] + columns->gap;
    return width;
}

int columns_fit(Columns *columns, int width) {
    columns->gap = 2;
    if (width_of(columns) > width)
        columns->gap = 1;
    for (int worth = 0; worth < columns->count && width_of(columns) > width; worth++)
        for (int i = 0; i < columns->count; i++)
            if (columns->kinds[i].worth == worth)
                columns->widths[i] = 0;
    return width - width_of(columns);
}

void columns_draw_cell(Pen *pen, const Columns *columns, int column, Ink ink, const char *text) {
    int width = columns->widths[column];
    if (!width)
        return;
    if (columns->kinds[column].is_number)
        pen_right(pen, ink, width, text);
    else
        pen_left(pen, ink, width, text);
    pen->x += columns->gap;
}

void columns_draw_titles(Pen *pen, const Columns *columns) {
    pen_to(pen, COLUMNS_MARKER_WIDTH);
    for (int i = 0; i < columns->count; i++)
        columns_draw_cell(pen, columns, i, INK_LABEL, columns->kinds[i].title);
    pen_newline(pen);
}
