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
    int width = pen_width(pen, item->value.text);
    if (item->before)
        width += pen_width(pen, item->before) + 1;
    if (item->after)
        width += 1 + pen_width(pen, item->after);
    if (item->bar_width)
        width += 1 + item->bar_width;
    return width;
}

// Marks the items that fit as shown, in order of rank, and returns the columns that are left over.
static int choose(const Pen *pen, Strip *strip, int room) {
    int last_rank = 0;
    for (int i = 0; i < strip->count; i++)
        last_rank = MAX(last_rank, strip->items[i].rank);
    // Each item is counted with a gap, which the last does not need.
    room += GAP;
    for (int rank = 0; rank <= last_rank; rank++)
        for (int i = 0; i < strip->count; i++) {
            StripItem *item = &strip->items[i];
            if (item->rank != rank)
                continue;
            int width = width_of(pen, item) + GAP;
            item->shown = width <= room;
            if (item->shown)
                room -= width;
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
    if (item->bar_width)
        pen->x += 1 + item->bar_width;
}

static void draw_chosen(Pen *pen, StripItem *items, int count, int gap) {
    bool is_first = true;
    for (int i = 0; i < count; i++) {
        if (!items[i].shown)
            continue;
        if (!is_first)
            pen_repeat(pen, INK_TEXT, ' ', ' ', gap);
        draw_one(pen, &items[i]);
        is_first = false;
    }
}

void strip_draw(Pen *pen, Strip *strip) {
    int spare = choose(pen, strip, pen_room(pen));
    int shown = 0;
    for (int i = 0; i < strip->count; i++) {
        StripItem *item = &strip->items[i];
        if (!item->shown)
            continue;
        int more = CLAMP(item->most_bar_width - item->bar_width, 0, spare);
        item->bar_width += more;
        spare -= more;
        shown++;
    }
    bool can_widen_gaps = spare >= shown - 1;
    draw_chosen(pen, strip->items, strip->count, can_widen_gaps ? GAP + 1 : GAP);
}

void strip_draw_tight(Pen *pen, Strip *strip) {
    choose(pen, strip, pen_room(pen));
    draw_chosen(pen, strip->items, strip->count, GAP);
}

void strip_flow(Pen *pen, Strip *strip) {
    for (int i = 0; i < strip->count; i++) {
        StripItem *item = &strip->items[i];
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

// Draws a group with a space on each side. Returns the columns that this took, or 0 for an empty group.
static int draw_padded(const Pen *pen, StripItem *items, int count, bool at_right) {
    int width = 0;
    for (int i = 0; i < count; i++)
        if (items[i].shown)
            width += width_of(pen, &items[i]) + GAP;
    if (!width)
        return 0;
    Pen field = at_right ? pen_part(pen, pen->area.width - width, width, 1) : pen_ahead(pen, width);
    pen_blank(&field, ' ');
    draw_chosen(&field, items, count, GAP);
    pen_blank(&field, ' ');
    return width;
}

void strip_draw_ends(Pen *pen, Strip *strip, int left_count) {
    choose(pen, strip, pen_room(pen) - GAP);
    int right_width = draw_padded(pen, strip->items + left_count, strip->count - left_count, true);
    int left_width = draw_padded(pen, strip->items, left_count, false);
    pen->x += left_width;
    if (right_width)
        pen->area.width = MAX(pen->area.width - right_width - 1, 0);
}

void strip_draw_right(Pen *pen, Strip *strip) {
    strip_draw_ends(pen, strip, 0);
}
