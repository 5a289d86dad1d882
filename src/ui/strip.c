#include "strip.h"

#include "base/mem.h"

#define GAP 2

Phrase *strip_add(Strip *strip, int rank, const char *before, Ink ink, ShortText value, const char *after) {
    strip->count = MIN(strip->count + 1, PHRASE_LIMIT);
    Phrase *phrase = &strip->items[strip->count - 1];
    *phrase = (Phrase){.rank = rank, .before = before, .after = after, .value = value, .ink = ink};
    return phrase;
}

static int width_of(const Pen *pen, const Phrase *phrase) {
    return (phrase->before ? pen_width(pen, phrase->before) + 1 : 0) + pen_width(pen, phrase->value.text) +
           (phrase->after ? pen_width(pen, phrase->after) + 1 : 0) + (phrase->blank ? phrase->blank + 1 : 0);
}

// Returns the columns that are left over.
static int choose(const Pen *pen, Strip *strip, int room) {
    int last_rank = 0;
    for (int i = 0; i < strip->count; i++)
        last_rank = MAX(last_rank, strip->items[i].rank);
    room += GAP;
    for (int rank = 0; rank <= last_rank; rank++)
        for (Phrase *phrase = strip->items; phrase < strip->items + strip->count; phrase++)
            if (phrase->rank == rank) {
                int width = width_of(pen, phrase) + GAP;
                phrase->shown = width <= room;
                room -= phrase->shown ? width : 0;
            }
    return room;
}

static void draw_one(Pen *pen, Phrase *phrase) {
    if (phrase->before) {
        pen_text(pen, INK_LABEL, phrase->before);
        pen_glyph(pen, INK_TEXT, ' ', ' ');
    }
    pen_text(pen, phrase->ink, phrase->value.text);
    if (phrase->after) {
        pen_glyph(pen, INK_TEXT, ' ', ' ');
        pen_text(pen, INK_LABEL, phrase->after);
    }
    phrase->blank_x = pen->x + 1;
    pen->x += phrase->blank ? phrase->blank + 1 : 0;
}

static void draw_chosen(Pen *pen, Phrase *first, int count, int gap) {
    bool any = false;
    for (Phrase *phrase = first; phrase < first + count; phrase++)
        if (phrase->shown) {
            pen_repeat(pen, INK_TEXT, ' ', ' ', any ? gap : 0);
            draw_one(pen, phrase);
            any = true;
        }
}

void strip_draw(Pen *pen, Strip *strip) {
    int spare = choose(pen, strip, pen_room(pen)), gaps = -1;
    for (Phrase *phrase = strip->items; phrase < strip->items + strip->count; phrase++) {
        int more = phrase->shown ? CLAMP(phrase->most_blank - phrase->blank, 0, spare) : 0;
        phrase->blank += more;
        spare -= more;
        gaps += phrase->shown;
    }
    draw_chosen(pen, strip->items, strip->count, GAP + (spare >= gaps));
}

void strip_draw_tight(Pen *pen, Strip *strip) {
    choose(pen, strip, pen_room(pen));
    draw_chosen(pen, strip->items, strip->count, GAP);
}

void strip_flow(Pen *pen, Strip *strip) {
    for (Phrase *phrase = strip->items; phrase < strip->items + strip->count; phrase++) {
        int width = width_of(pen, phrase);
        phrase->shown = width <= pen->area.width;
        if (!phrase->shown)
            continue;
        if (width > pen_room(pen))
            pen_newline(pen);
        draw_one(pen, phrase);
        pen->x += GAP;
    }
}

// Returns the columns that they take with their padding, or 0 for none.
static int draw_padded(const Pen *pen, Phrase *first, int count, bool at_right) {
    int width = 0;
    for (const Phrase *phrase = first; phrase < first + count; phrase++)
        width += phrase->shown ? width_of(pen, phrase) + GAP : 0;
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
