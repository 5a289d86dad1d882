// The bottom line of every view: the hints for the keys, or a notice, or the filter being typed.
#include "frame.h"
#include "key_lookup.h"

#include <string.h>

#define MOST_HINTS 32
#define VIEW_NAME_LEAST_WIDTH 50

// The key that a click on a hint presses, or 0 for a hint that names several.
static int key_of_hint(const char *hint, int key_length) {
    static const struct {
        const char *name;
        int key;
    } named[] = {{"Space", ' '}, {"Tab", '\t'}, {"Enter", '\n'}, {"Esc", PRESS_ESCAPE}};
    for (int i = 0; i < COUNT_OF(named); i++)
        if (text_starts(hint, named[i].name))
            return named[i].key;
    return key_length == 1 ? *hint : 0;
}

void footer_draw_hints(Pen *rule, const char *const *hints, int count) {
    for (int i = 0; i < count; i++) {
        const char *hint = hints[i];
        int width = (int)strlen(hint) + 2;
        if (width > pen_room(rule))
            return;
        int key_length = (int)strcspn(hint, " ");
        Pen start = *rule;
        pen_blank(rule, ' ');
        pen_format(rule, INK_KEY, "%.*s", key_length, hint);
        pen_blank(rule, ' ');
        pen_text(rule, INK_LABEL, hint + key_length + 1);
        pen_blank(rule, ' ');
        int key = key_of_hint(hint, key_length);
        if (key)
            pen_target(&start, width, TARGET_KEY, key);
    }
}

void footer_draw_filter(Pen *rule, const char *filter) {
    static const char *const hints[] = {"Enter keep", "Esc clear"};
    frame_title(rule, INK_KEY, "filter: %s_", filter);
    footer_draw_hints(rule, hints, COUNT_OF(hints));
}

void footer_draw(const ViewContext *context, Pen rule, const View *unnamed, bool more_below) {
    const Screen *screen = context->screen;
    if (screen->filtering) {
        footer_draw_filter(&rule, screen->view == VIEW_PROFILE ? screen->profile.filter : screen->host_filter);
        return;
    }
    if (context->scene->notice) {
        frame_title(&rule, INK_WARNING, "%s", context->scene->notice);
        return;
    }
    if (unnamed && !screen->help && rule.area.width >= VIEW_NAME_LEAST_WIDTH)
        frame_title_right(&rule, INK_TEXT, text_short("%c %s", unnamed->key, unnamed->name).text);
    if (more_below)
        frame_title_right(&rule, INK_KEY, rule.grid->ascii ? "more v" : "more ↓");
    if (screen_escape_leaves(context))
        footer_draw_hints(&rule, (const char *const[]){"Esc list"}, 1);
    const char *hints[MOST_HINTS];
    int count = keys_hints(context, hints, MOST_HINTS);
    footer_draw_hints(&rule, hints, count);
}
