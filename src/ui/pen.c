#include "pen.h"

#include "base/mem.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

Pen pen_in(Grid *grid, Rect area) {
    area.width = CLAMP(area.width, 0, grid->width - area.x);
    area.height = CLAMP(area.height, 0, grid->height - area.y);
    return (Pen){grid, area, area.x, area.y, false};
}

Pen pen_part(const Pen *pen, int column, int width, int height) {
    const Rect *area = &pen->area;
    int top = MAX(pen->y, area->y), bottom = MIN(pen->y + height, area->y + area->height);
    column = CLAMP(column, 0, area->width);
    Pen part = pen_in(pen->grid, (Rect){area->x + column, top, MIN(width, area->width - column), bottom - top});
    part.y = pen->y;
    part.selected = pen->selected;
    return part;
}

int pen_room(const Pen *pen) {
    return MAX(pen->area.x + pen->area.width - pen->x, 0);
}

int pen_rows(const Pen *pen) {
    return pen->area.y + pen->area.height - pen->y;
}

void pen_to(Pen *pen, int column) {
    pen->x = pen->area.x + MAX(column, 0);
}

void pen_newline(Pen *pen) {
    pen->x = pen->area.x;
    pen->y++;
}

static bool row_shows(const Pen *pen) {
    return pen->y >= pen->area.y && pen->y < pen->area.y + pen->area.height;
}

// Titles and labels are written on rules.
static bool takes_text(const GridCell *cell) {
    bool line = cell->ink == INK_FRAME || cell->ink == INK_DIVIDER;
    return cell->glyph == ' ' || (line && (cell->glyph == U'─' || cell->glyph == '-'));
}

static void put(Pen *pen, Ink ink, uint32_t glyph) {
    if (row_shows(pen) && pen_room(pen)) {
        GridCell *cell = grid_cell(pen->grid, pen->x, pen->y);
        pen->grid->lost += !takes_text(cell);
        // Half of a wide character cannot stand alone.
        if (glyph && !cell->glyph && pen->x)
            cell[-1] = (GridCell){.glyph = ' '};
        if (pen->x + 1 < pen->grid->width && !cell[1].glyph)
            cell[1].glyph = ' ';
        *cell = (GridCell){glyph, 0, (uint8_t)(glyph == ' ' ? INK_TEXT : ink), pen->selected, 0};
    } else {
        pen->grid->lost += row_shows(pen) && glyph != ' ';
    }
    pen->x++;
}

void pen_glyph(Pen *pen, Ink ink, uint32_t glyph, char ascii) {
    put(pen, ink, pen->grid->ascii ? (uint32_t)ascii : glyph);
}

void pen_blank(Pen *pen, char ascii) {
    pen_glyph(pen, INK_TEXT, ' ', ascii);
}

void pen_repeat(Pen *pen, Ink ink, uint32_t glyph, char ascii, int count) {
    for (int i = 0; i < count; i++)
        pen_glyph(pen, ink, glyph, ascii);
}

// Reads a character as this grid can show it, and gives its width.
static int next_glyph(const Pen *pen, const char **cursor, uint32_t *glyph) {
    if (**cursor >= ' ' && **cursor < 0x7f) {
        *glyph = (uint32_t) * (*cursor)++;
        return 1;
    }
    *glyph = text_next(cursor);
    *glyph = pen->grid->ascii && *glyph == U'µ' ? 'u' : *glyph;
    int width = *glyph < 0x80 ? 1 : pen->grid->ascii ? -1 : wcwidth((wchar_t)*glyph);
    if (width < 0)
        *glyph = '?';
    return width < 0 ? 1 : width;
}

// The end of as much of the text as fits in `room` columns.
static const char *fitting_end(const Pen *pen, const char *text, int room) {
    uint32_t glyph;
    for (const char *next = text; *text && (room -= next_glyph(pen, &next, &glyph)) >= 0;)
        text = next;
    return text;
}

int pen_width(const Pen *pen, const char *text) {
    int width = 0;
    for (uint32_t glyph; *text;)
        width += next_glyph(pen, &text, &glyph);
    return width;
}

// A range, such as 1-7, is one number.
static bool in_number(const char *at) {
    return isalnum((unsigned char)*at) || (*at && strchr(".%$<~", *at)) ||
           (*at == '-' && isdigit((unsigned char)at[1]));
}

// Moves a cut back to before the number that it would fall in.
static const char *spare_number(const char *text, const char *end) {
    const char *start = end;
    bool digits = false;
    while (in_number(end) && start > text && in_number(start - 1))
        digits |= isdigit((unsigned char)*--start) != 0;
    return digits ? start : end;
}

static const char *spare_word(const char *text, const char *end) {
    const char *first = text + strspn(text, " "), *space = end;
    // Scripts that have no spaces are cut anywhere.
    while (space > first && *space != ' ' && !(*space & 0x80 && space == end))
        space--;
    return space > first ? space : spare_number(text, end);
}

static void put_span(Pen *pen, Ink ink, const char *text, const char *end) {
    for (int base_x = -1; text < end;) {
        uint32_t glyph;
        int width = next_glyph(pen, &text, &glyph);
        if (!width && base_x >= 0 && row_shows(pen))
            grid_cell(pen->grid, base_x, pen->y)->mark = glyph;
        if (width) {
            base_x = pen->x;
            put(pen, ink, glyph);
        }
        if (width > 1)
            put(pen, ink, 0);
    }
}

static void put_shortened(Pen *pen, Ink ink, const char *text) {
    put_span(pen, ink, text, spare_word(text, fitting_end(pen, text, pen_room(pen) - 1)));
    pen_glyph(pen, INK_LABEL, U'…', '>');
}

void pen_text(Pen *pen, Ink ink, const char *text) {
    int room = pen_room(pen);
    if (!room)
        return;
    const char *end = fitting_end(pen, text, room);
    if (!*end) {
        put_span(pen, ink, text, end);
        return;
    }
    put_shortened(pen, ink, text);
    pen_to(pen, pen->area.width);
}

void pen_phrases(Pen *pen, Ink ink, const char *text) {
    const char *end = fitting_end(pen, text, pen_room(pen)), *cut = text;
    int depth = 0;
    for (const char *at = text; *end && at <= end; at++) {
        if (!depth && ((strchr(",;:.", *at) && at[1] == ' ') || (*at == ' ' && at[1] == '(')))
            cut = at;
        depth += (*at == '(') - (*at == ')');
    }
    if (cut > text || !*end)
        put_span(pen, ink, text, *end ? cut : end);
    else if (pen_room(pen))
        put_shortened(pen, ink, text);
}

void pen_format(Pen *pen, Ink ink, const char *format, ...) {
    char text[1024];
    TEXT_FORMAT_ARGUMENTS(text, format);
    pen_text(pen, ink, text);
}

void pen_left(Pen *pen, Ink ink, int width, const char *text) {
    Pen field = pen_part(pen, pen->x - pen->area.x, width, 1);
    pen_text(&field, ink, text);
    pen->x += width;
}

void pen_right(Pen *pen, Ink ink, int width, const char *text) {
    int gap = MAX(width - pen_width(pen, text), 0);
    pen->x += gap;
    pen_left(pen, ink, width - gap, text);
}

bool pen_pair(Pen *pen, const char *label, Ink ink, const char *value) {
    if (pen_width(pen, label) + (*label != 0) + pen_width(pen, value) > pen_room(pen))
        return false;
    pen_text(pen, INK_LABEL, label);
    pen->x += *label != 0;
    pen_text(pen, ink, value);
    pen->x += 2;
    return true;
}

void pen_flow(Pen *pen, const char *label, Ink ink, const char *value) {
    if (!pen_pair(pen, label, ink, value) && pen->x > pen->area.x) {
        pen_newline(pen);
        pen_pair(pen, label, ink, value);
    }
}

// Code that is longer than a row is broken where it has a joint.
static const char *after_joint(const char *text, const char *end) {
    const char *bracket = memrchr(text, '(', (size_t)(end - text)), *at = end;
    if (bracket && bracket - text > (end - text) / 2)
        return bracket + 1;
    while (at > text && !strchr("(=/,_", at[-1]) && !(at[-1] == '.' && isalpha((unsigned char)*at)))
        at--;
    return at > text ? at : end;
}

void pen_paragraph(Pen *pen, Ink ink, const char *text) {
    int indent = pen->x, room = pen_room(pen);
    do {
        const char *end = fitting_end(pen, text, room), *space = end;
        while (*end && space > text && *space != ' ')
            space--;
        end = space > text ? space : *end ? after_joint(text, end) : end;
        pen->x = indent;
        put_span(pen, ink, text, end);
        pen_newline(pen);
        text = end > text ? end + strspn(end, " ") : "";
    } while (*text);
}

void pen_select_row(const Pen *pen) {
    for (int x = 0; row_shows(pen) && x < pen->area.width; x++)
        grid_cell(pen->grid, pen->area.x + x, pen->y)->selected = true;
}

void pen_target(const Pen *pen, int width, ClickTarget target, int number) {
    for (int x = 0; row_shows(pen) && number < TARGET_NUMBERS && x < MIN(width, pen_room(pen)); x++)
        grid_cell(pen->grid, pen->x + x, pen->y)->target = (uint16_t)((int)target * TARGET_NUMBERS + number);
}
