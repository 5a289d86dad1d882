// The help: the keys, and what the figures and signs of the view beneath it mean.
#include "frame.h"
#include "key_lookup.h"
#include "marks.h"

#define TERM_WIDTH 14
#define MEANING_LEAST_WIDTH 24
// With this width no key's help is wrapped.
#define KEYS_WIDTH 72

static void draw_entry(Pen *pen, const char *term, const char *meaning) {
    pen_left(pen, INK_KEY, TERM_WIDTH, term);
    if (pen_room(pen) < MEANING_LEAST_WIDTH)
        pen_newline(pen);
    pen_paragraph(pen, INK_TEXT, meaning);
}

static void draw_keys(const Scene *scene, Pen *pen) {
    char views[256] = "";
    frame_heading(pen, "keys");
    for (int i = 0; i < KEY_COUNT; i++)
        if (keys_apply(scene, &KEYS[i]))
            draw_entry(pen, KEYS[i].keys, KEYS[i].help);
    for (int i = 0; i < VIEW_COUNT; i++)
        TEXT_APPEND(views, "%s%c %s", i ? ", " : "", VIEWS[i]->key, VIEWS[i]->name);
    if (!scene->only_profile)
        draw_entry(pen, "views", views);
}

static void draw_marks(Pen *pen) {
    static const EventKind kinds[] = {EVENT_START, EVENT_END, EVENT_COMPILE, EVENT_SAVE, EVENT_EVAL, EVENT_ERROR};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        const TimeMark *sign = marks_for_event(kinds[i]);
        if (pen_room(pen) < 2 + pen_width(pen, sign->word))
            pen_newline(pen);
        pen_glyph(pen, sign->ink, sign->glyph, sign->ascii);
        pen->x++;
        pen_pair(pen, "", INK_TEXT, sign->word);
    }
    if (pen_room(pen) < 2 + pen_width(pen, "finding"))
        pen_newline(pen);
    frame_sign(pen, TONE_WARNING);
    pen_paragraph(pen, INK_TEXT, "finding");
}

static void draw_meanings(Pen *pen) {
    frame_heading(pen, "figures");
    for (Figure figure = 0; figure < FIGURE_HBM_TOTAL; figure++)
        draw_entry(pen, FIGURES[figure].title, FIGURES[figure].help);
    draw_entry(pen, "idle", "100 minus busy. Its cost is an estimate at the list price, or at --price.");
    draw_entry(pen, "MXU by core", "The agent does not say which chip is which, so the pairing is inferred.");
    draw_entry(pen, "MFU", JOB_FIGURES[JOB_MFU].help);
    draw_entry(pen, "step time", JOB_FIGURES[JOB_STEP_TIME].help);
    draw_entry(pen, "done in", "At the pace so far, evaluations and saves included.");
    frame_heading(pen, "signs");
    draw_marks(pen);
    draw_entry(pen, "--", "No reading. A graph is blank where it has none, and shows _ for zero.");
    draw_entry(pen, "~52%", "A stale reading: its source has failed, or is asked seldom.");
    draw_entry(pen, "97%?", "A gauge that looks stuck. Its time is left out of every total.");
}

static void draw_profile_meanings(Pen *pen) {
    frame_heading(pen, "a profile's figures");
    draw_entry(pen, "busy", "The time in ops, from a core's first op to its last. Outside them its lane is blank.");
    draw_entry(pen, "waiting", "The part of busy time in ops that only wait for a transfer to end.");
    draw_entry(pen, "idle time", "Each bar sums the gaps from the length beneath it up to the next.");
    draw_entry(pen, "time", "An op's share of busy time, with its numbered copies and without the ops inside it.");
    draw_entry(pen, "runs, each", "How often it ran on a core, and its mean time.");
    draw_entry(pen, "TFLOP/s, HBM", "Its rate, and its share of HBM's bandwidth, by the compiler's estimates.");
    draw_entry(pen, "padding", "The share of the bytes that it puts out which only fill up tiles.");
    draw_entry(pen, "--", "The trace cannot support this figure. w says why.");
}

static void draw(const ViewContext *context, Pen *pen) {
    void (*explain)(Pen *) = context->screen->view == VIEW_PROFILE ? draw_profile_meanings : draw_meanings;
    if (pen->area.width < TWO_COLUMNS_WIDTH) {
        draw_keys(context->scene, pen);
        explain(pen);
        return;
    }
    Halves halves = frame_halve(pen, MIN(pen->area.width - KEYS_WIDTH - FRAME_DIVIDER_WIDTH, pen->area.width / 2));
    draw_keys(context->scene, &halves.left);
    explain(&halves.right);
    frame_join(pen, &halves);
}

const View HELP_VIEW = {.name = "help", .ignores_time = true, .draw = draw};
