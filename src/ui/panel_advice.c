// The steps of a finding's cure, with what is to be typed set apart.
#include "panels.h"

#include <string.h>

// A step that ends in code has no full stop, and a colon before the code.
static const char *code_of(const char *step) {
    const char *sentence = step;
    for (const char *stop; (stop = strstr(sentence, ". "));)
        sentence = stop + 2;
    const char *colon = text_ends(step, ".") ? NULL : strstr(sentence, ": ");
    return colon ? colon + 2 : NULL;
}

static void draw_words(Pen *pen, const Finding *finding, int index, size_t length, const char *ending) {
    char words[1024];
    TEXT_FORMAT(words, "%.*s%s", (int)length, finding->steps[index], ending);
    if (finding->steps[1])
        pen_format(pen, INK_LABEL, "%d. ", index + 1);
    pen_paragraph(pen, INK_TEXT, words);
}

void advice_draw_step(Pen *pen, const Finding *finding, int index) {
    const char *step = finding->steps[index], *code = code_of(step);
    int indent = pen->x + (finding->steps[1] ? 3 : 0);
    draw_words(pen, finding, index, code ? (size_t)(code - 1 - step) : strlen(step), "");
    if (code) {
        pen->x = indent;
        pen_paragraph(pen, INK_KEY, code);
    }
}

// A pen that shows nothing, and so only counts rows.
static Pen counting_pen(const Pen *pen) {
    Pen counter = *pen;
    counter.area.height = 0;
    return counter;
}

int advice_rows(const Pen *pen, const Finding *finding) {
    Pen counter = counting_pen(pen);
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++)
        advice_draw_step(&counter, finding, i);
    return counter.y - pen->y;
}

// The longest start of a step that ends before `joint` and fits with `ending` after it. False if there is none.
static bool draw_up_to(Pen *pen, const Finding *finding, int index, const char *separator, const char *ending) {
    const char *step = finding->steps[index];
    size_t fitting = 0;
    for (const char *stop = step; (stop = strstr(stop, separator)); stop++) {
        Pen counter = counting_pen(pen);
        draw_words(&counter, finding, index, (size_t)(stop - step), ending);
        fitting = counter.y - pen->y <= pen_rows(pen) ? (size_t)(stop - step) : fitting;
    }
    if (fitting)
        draw_words(pen, finding, index, fitting, ending);
    return fitting;
}

// As many of a step's whole sentences as fit. The first step must show, so it falls back on smaller parts.
static void draw_start(Pen *pen, const Finding *finding, int index) {
    static const struct {
        const char *separator, *ending;
    } cuts[] = {{". ", "."}, {": ", "."}, {", ", " ..."}, {" ", " ..."}};
    for (int i = 0; i < (index ? 1 : COUNT_OF(cuts)); i++)
        if (draw_up_to(pen, finding, index, cuts[i].separator, cuts[i].ending))
            return;
}

bool advice_draw_fitting(Pen *pen, const Finding *finding) {
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++) {
        Pen counter = counting_pen(pen);
        advice_draw_step(&counter, finding, i);
        if (counter.y - pen->y > pen_rows(pen)) {
            draw_start(pen, finding, i);
            return false;
        }
        advice_draw_step(pen, finding, i);
    }
    return true;
}
