#include "ui/grid.h"

#include "base/mem.h"

#include <stdlib.h>

void grid_reset(Grid *grid, int width, int height) {
    grid->width = width;
    grid->height = height;
    grid->lost = 0;
    RESIZE(grid->cells, grid->cell_count, width * height);
    for (int i = 0; i < grid->cell_count; i++)
        grid->cells[i] = (GridCell){.glyph = ' '};
}

void grid_text(const Grid *grid, Buf *out) {
    char bytes[4];
    for (int y = 0; y < grid->height; y++) {
        int width = grid->width;
        while (width && grid_cell(grid, width - 1, y)->glyph == ' ')
            width--;
        for (int x = 0; x < width; x++) {
            const GridCell *cell = grid_cell(grid, x, y);
            if (cell->glyph)
                buf_add(out, bytes, text_encode(cell->glyph, bytes));
            if (cell->mark)
                buf_add(out, bytes, text_encode(cell->mark, bytes));
        }
        buf_char(out, '\n');
    }
}

void grid_free(Grid *grid) {
    free(grid->cells);
    *grid = (Grid){0};
}

Ink grid_gradient(Gradient gradient, double percent) {
    int step = 0;
    if (percent > 0)
        step = (int)(MIN(percent, 100) / 100 * (GRADIENT_STEPS - 1) + 0.5);
    return (Ink)(INK_GRADIENTS + (int)gradient * GRADIENT_STEPS + step);
}
