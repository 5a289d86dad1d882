#include "strip.h"

#include "base/mem.h"

#define GAP 2

StripItem *strip_add(Strip *strip, int rank, const char *before, Ink ink, ShortText value, const char *after) {
    strip->count = MIN(strip->count + 1, STRIP_ITEM_LIMIT);
    StripItem *item = &strip->items[strip->count - 1];
    *item = (StripItem){.rank = rank, .before = before, .after = after, .value = value, .ink = ink};
    return item;
}

static int width_of(const Pen *pen, const StripItem *item) {
    return (item->before ? pen_width(pen, item->before) + 1 : 0) + pen_width(pen, item->value.text) +
           (item->after ? pen_width(pen, item->after) + 1 : 0) + (item->bar_width ? item->bar_width + 1 : 0);
}

// Returns the columns that are left over.
static int choose(const Pen *pen, Strip *strip, int room) {
    int last_rank = 0;
    for (int i = 0; i < strip->count; i++)
        last_rank = MAX(last_rank, strip->items[i].rank);
    room += GAP;
    for (int rank = 0; rank <= last_rank; rank++)
        for (StripItem *item = strip->items; item < strip->items + strip->count; item++)
            if (item->rank == rank) {
                int width = width_of(pen, item) + GAP;
                item->shown = width <= room;
                room -= item->shown ? width : 0;
            }
    return room;
}

static void draw_one(Pen *pen, StripItem *item) {
    if (item->before) {
        pen_text(pen, INK_LABEL, item->before);
        pen_glyph(pen, INK_TEXT, ' ', ' ');
    }
    pen_text(pen, item->ink, item->value.text);
    if (item->after) {
        pen_glyph(pen, INK_TEXT, ' ', ' ');
        pen_text(pen, INK_LABEL, item->after);
    }
    item->bar_x = pen->x + 1;
    pen->x += item->bar_width ? item->bar_width + 1 : 0;
}

static void draw_chosen(Pen *pen, StripItem *first, int count, int gap) {
    bool any = false;
    for (StripItem *item = first; item < first + count; item++)
        if (item->shown) {
            pen_repeat(pen, INK_TEXT, ' ', ' ', any ? gap : 0);
            draw_one(pen, item);
            any = true;
        }
}

void strip_draw(Pen *pen, Strip *strip) {
    int spare = choose(pen, strip, pen_room(pen)), gaps = -1;
    for (StripItem *item = strip->items; item < strip->items + strip->count; item++) {
        int more = item->shown ? CLAMP(item->most_bar_width - item->bar_width, 0, spare) : 0;
        item->bar_width += more;
        spare -= more;
        gaps += item->shown;
    }
    draw_chosen(pen, strip->items, strip->count, GAP + (spare >= gaps));
}

void strip_draw_tight(Pen *pen, Strip *strip) {
    choose(pen, strip, pen_room(pen));
    draw_chosen(pen, strip->items, strip->count, GAP);
}

void strip_flow(Pen *pen, Strip *strip) {
    for (StripItem *item = strip->items; item < strip->items + strip->count; item++) {
        int width = width_of(pen, item);
        item->shown = width <= pen->area.width;
        if (!item->shown)
            continue;
        if (width > pen_room(pen))
            pen_newline(pen);
        draw_one(pen, item);
        pen->x += GAP;
    }
}

// Returns the columns that they take with their padding, or 0 for none.
static int draw_padded(const Pen *pen, StripItem *first, int count, bool at_right) {
    int width = 0;
    for (const StripItem *item = first; item < first + count; item++)
        width += item->shown ? width_of(pen, item) + GAP : 0;
    Pen field = pen_part(pen, at_right ? pen->area.width - width : pen->x - pen->area.x, width, 1);
    if (width) {
        pen_blank(&field, ' ');
        draw_chosen(&field, first, count, GAP);
        pen_blank(&field, ' ');
    }
    return width;
}

void strip_draw_ends(Pen *pen, Strip *strip, int left) {
    choose(pen, strip, pen_room(pen) - GAP);
    int right = draw_padded(pen, strip->items + left, strip->count - left, true);
    pen->x += draw_padded(pen, strip->items, left, false);
    pen->area.width = MAX(pen->area.width - (right ? right + 1 : 0), 0);
}

void strip_draw_right(Pen *pen, Strip *strip) {
    strip_draw_ends(pen, strip, 0);
}
