#include "pen.h"

#include "base/mem.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

Pen pen_in(Grid *grid, Rect area) {
    area.width = CLAMP(area.width, 0, grid->width - area.x);
    area.height = CLAMP(area.height, 0, grid->height - area.y);
    return (Pen){.grid = grid, .area = area, .x = area.x, .y = area.y};
}

Pen pen_part(const Pen *pen, int column, int width, int height) {
    const Rect *area = &pen->area;
    int top = MAX(pen->y, area->y);
    int bottom = MIN(pen->y + height, area->y + area->height);
    column = CLAMP(column, 0, area->width);
    Pen part = pen_in(pen->grid, (Rect){area->x + column, top, MIN(width, area->width - column), bottom - top});
    part.y = pen->y;
    part.selected = pen->selected;
    return part;
}

Pen pen_ahead(const Pen *pen, int width) {
    return pen_part(pen, pen->x - pen->area.x, width, 1);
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

bool pen_row_shows(const Pen *pen) {
    return pen->y >= pen->area.y && pen->y < pen->area.y + pen->area.height;
}

// Whether writing on a cell hides nothing. A rule counts as free, since titles and labels are written on rules.
static bool is_free(const GridCell *cell) {
    if (cell->glyph == ' ')
        return true;
    bool has_line_ink = cell->ink == INK_FRAME || cell->ink == INK_DIVIDER;
    return has_line_ink && (cell->glyph == U'─' || cell->glyph == '-');
}

// A glyph of 0 is the right half of a wide character.
static void write_cell(const Pen *pen, Ink ink, uint32_t glyph) {
    GridCell *cell = grid_cell(pen->grid, pen->x, pen->y);
    if (!is_free(cell))
        pen->grid->lost++;
    // Half of a wide character cannot stand alone, so the other half of one that is written over is blanked.
    if (glyph && !cell->glyph && pen->x > 0)
        cell[-1] = (GridCell){.glyph = ' '};
    if (pen->x + 1 < pen->grid->width && !cell[1].glyph)
        cell[1].glyph = ' ';
    *cell = (GridCell){.glyph = glyph, .ink = (uint8_t)(glyph == ' ' ? INK_TEXT : ink), .selected = pen->selected};
}

static void put(Pen *pen, Ink ink, uint32_t glyph) {
    if (pen_row_shows(pen)) {
        if (pen_room(pen))
            write_cell(pen, ink, glyph);
        else if (glyph != ' ')
            pen->grid->lost++;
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

// Reads a character as this grid can show it, steps past it, and returns its width.
static int next_glyph(const Pen *pen, const char **cursor, uint32_t *glyph) {
    if (**cursor >= ' ' && **cursor <= '~') {
        *glyph = (uint32_t)(*cursor)[0];
        (*cursor)++;
        return 1;
    }
    *glyph = text_next(cursor);
    if (*glyph < 0x80)
        return 1;
    if (pen->grid->ascii) {
        *glyph = *glyph == U'µ' ? 'u' : '?';
        return 1;
    }
    int width = wcwidth((wchar_t)*glyph);
    if (width >= 0)
        return width;
    *glyph = '?';
    return 1;
}

// The end of as much of the text as fits in `room` columns.
static const char *fitting_end(const Pen *pen, const char *text, int room) {
    while (*text) {
        const char *next = text;
        uint32_t glyph;
        room -= next_glyph(pen, &next, &glyph);
        if (room < 0)
            break;
        text = next;
    }
    return text;
}

int pen_width(const Pen *pen, const char *text) {
    int width = 0;
    uint32_t glyph;
    while (*text)
        width += next_glyph(pen, &text, &glyph);
    return width;
}

bool pen_fits(const Pen *pen, const char *text) {
    return pen_width(pen, text) <= pen_room(pen);
}

// Whether a character can belong to a number with its unit and signs. A range, such as 1-7, is one number.
static bool may_be_in_number(const char *at) {
    if (*at == '-')
        return isdigit((unsigned char)at[1]);
    return isalnum((unsigned char)*at) || (*at && strchr(".%$<~", *at));
}

// Moves a cut back to before the number that it would fall in, since part of a number is a false one.
static const char *cut_before_number(const char *text, const char *cut) {
    if (!may_be_in_number(cut))
        return cut;
    const char *start = cut;
    bool has_digit = false;
    while (start > text && may_be_in_number(start - 1)) {
        start--;
        if (isdigit((unsigned char)*start))
            has_digit = true;
    }
    return has_digit ? start : cut;
}

// Moves a cut back to the end of the last whole word. A first word has to be cut, but not in a number.
static const char *cut_after_word(const char *text, const char *cut) {
    const char *first_word = text + strspn(text, " ");
    // Scripts that have no spaces are cut anywhere.
    bool is_outside_ascii = *cut & 0x80;
    if (is_outside_ascii && cut > first_word)
        return cut;
    for (const char *at = cut; at > first_word; at--)
        if (*at == ' ')
            return at;
    return cut_before_number(text, cut);
}

static void put_span(Pen *pen, Ink ink, const char *text, const char *end) {
    int last_x = -1;
    while (text < end) {
        uint32_t glyph;
        int width = next_glyph(pen, &text, &glyph);
        // A character of no width, such as an accent, joins the one before it.
        if (!width) {
            if (last_x >= 0 && pen_row_shows(pen))
                grid_cell(pen->grid, last_x, pen->y)->mark = glyph;
            continue;
        }
        last_x = pen->x;
        put(pen, ink, glyph);
        if (width > 1)
            put(pen, ink, 0);
    }
}

static void put_shortened(Pen *pen, Ink ink, const char *text) {
    put_span(pen, ink, text, cut_after_word(text, fitting_end(pen, text, pen_room(pen) - 1)));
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

// Whether a comma stands inside a list of numbers, as in "0, 1 and 3". Part of such a list would pass for all of it.
static bool is_in_list(const char *comma) {
    const char *number = comma + strlen(", ");
    const char *after = number + strspn(number, "0123456789-");
    return after > number && (text_starts(after, ", ") || text_starts(after, " and "));
}

// A phrase ends at a stop that a space follows, or at the space before a bracket.
static bool ends_phrase(const char *at) {
    if (*at == ' ')
        return at[1] == '(';
    if (*at == ',' && at[1] == ' ')
        return !is_in_list(at);
    return strchr(";:.", *at) && at[1] == ' ';
}

// The end of the last phrase up to `limit` that is not inside brackets, or `text` if there is none.
static const char *last_phrase_end(const char *text, const char *limit) {
    const char *end = text;
    int open_brackets = 0;
    for (const char *at = text; at <= limit; at++) {
        if (!open_brackets && ends_phrase(at))
            end = at;
        if (*at == '(')
            open_brackets++;
        else if (*at == ')')
            open_brackets--;
    }
    return end;
}

void pen_phrases(Pen *pen, Ink ink, const char *text) {
    const char *end = fitting_end(pen, text, pen_room(pen));
    if (!*end) {
        put_span(pen, ink, text, end);
        return;
    }
    end = last_phrase_end(text, end);
    if (end > text)
        put_span(pen, ink, text, end);
    else if (pen_room(pen))
        put_shortened(pen, ink, text);
}

int pen_phrases_width(const Pen *pen, const char *text) {
    Pen trial = *pen;
    trial.area.height = 0;
    pen_phrases(&trial, INK_TEXT, text);
    return trial.x - pen->x;
}

void pen_format(Pen *pen, Ink ink, const char *format, ...) {
    char text[1024];
    TEXT_FORMAT_ARGUMENTS(text, format);
    pen_text(pen, ink, text);
}

void pen_left(Pen *pen, Ink ink, int width, const char *text) {
    Pen field = pen_ahead(pen, width);
    pen_text(&field, ink, text);
    pen->x += width;
}

void pen_right(Pen *pen, Ink ink, int width, const char *text) {
    int gap = MAX(width - pen_width(pen, text), 0);
    pen->x += gap;
    pen_left(pen, ink, width - gap, text);
}

bool pen_pair(Pen *pen, const char *label, Ink ink, const char *value) {
    int space = *label ? 1 : 0;
    if (pen_width(pen, label) + space + pen_width(pen, value) > pen_room(pen))
        return false;
    pen_text(pen, INK_LABEL, label);
    pen->x += space;
    pen_text(pen, ink, value);
    pen->x += 2;
    return true;
}

void pen_flow(Pen *pen, const char *label, Ink ink, const char *value) {
    if (pen_pair(pen, label, ink, value))
        return;
    if (pen->x > pen->area.x) {
        pen_newline(pen);
        pen_pair(pen, label, ink, value);
    }
}

// Code reads well if it is broken after punctuation. The point in a number does not count.
static bool may_break_code_at(const char *at) {
    if (at[-1] == '.')
        return isalpha((unsigned char)*at);
    return strchr("(=/,_", at[-1]);
}

// Where to break a word that is longer than a row, as code often is. A bracket in the row's second half is best.
static const char *break_in_code(const char *text, const char *limit) {
    const char *bracket = memrchr(text, '(', (size_t)(limit - text));
    if (bracket && bracket - text > (limit - text) / 2)
        return bracket + 1;
    for (const char *at = limit; at > text; at--)
        if (may_break_code_at(at))
            return at;
    return limit;
}

// Where a paragraph's next row ends.
static const char *row_end(const Pen *pen, const char *text, int room) {
    const char *limit = fitting_end(pen, text, room);
    if (!*limit || limit <= text)
        return limit;
    for (const char *at = limit; at > text; at--)
        if (*at == ' ')
            return at;
    return break_in_code(text, limit);
}

void pen_paragraph(Pen *pen, Ink ink, const char *text) {
    int indent = pen->x;
    int room = pen_room(pen);
    do {
        const char *end = row_end(pen, text, room);
        pen->x = indent;
        put_span(pen, ink, text, end);
        pen_newline(pen);
        // A row that has no room for one character would be followed by such rows for ever.
        if (end == text)
            return;
        text = end + strspn(end, " ");
    } while (*text);
}

void pen_select_row(const Pen *pen) {
    if (!pen_row_shows(pen))
        return;
    for (int x = 0; x < pen->area.width; x++)
        grid_cell(pen->grid, pen->area.x + x, pen->y)->selected = true;
}

void pen_target(const Pen *pen, int width, ClickTarget target, int number) {
    if (!pen_row_shows(pen) || number >= TARGET_NUMBERS)
        return;
    for (int x = 0; x < MIN(width, pen_room(pen)); x++)
        grid_cell(pen->grid, pen->x + x, pen->y)->target = (uint16_t)((int)target * TARGET_NUMBERS + number);
}

void pen_target_rows(Pen start, int end_y, ClickTarget target, int number) {
    for (; start.y < end_y; start.y++)
        pen_target(&start, start.area.width, target, number);
}
