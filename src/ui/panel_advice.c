// The steps of a finding's cure, with what is to be typed set apart.
#include "panels.h"

#include <string.h>

// The width of a step's number, such as "1. ".
#define NUMBER_WIDTH 3

// The code to type at the end of a step, or NULL. Such a step has no full stop, and a colon in its last sentence.
static const char *code_of(const char *step) {
    if (text_ends(step, "."))
        return NULL;
    const char *last_sentence = step;
    for (const char *stop = strstr(step, ". "); stop; stop = strstr(last_sentence, ". "))
        last_sentence = stop + 2;
    const char *colon = strstr(last_sentence, ": ");
    return colon ? colon + 2 : NULL;
}

static bool has_several_steps(const Finding *finding) {
    return finding->steps[1] != NULL;
}

// Draws the first `length` bytes of a step and then `ending`, behind the step's number if there are several.
static void draw_words(Pen *pen, const Finding *finding, int index, size_t length, const char *ending) {
    char words[1024];
    TEXT_FORMAT(words, "%.*s%s", (int)length, finding->steps[index], ending);
    if (has_several_steps(finding))
        pen_format(pen, INK_LABEL, "%d. ", index + 1);
    pen_paragraph(pen, INK_TEXT, words);
}

void advice_draw_step(Pen *pen, const Finding *finding, int index) {
    const char *step = finding->steps[index];
    const char *code = code_of(step);
    if (!code) {
        draw_words(pen, finding, index, strlen(step), "");
        return;
    }
    int indent = pen->x + (has_several_steps(finding) ? NUMBER_WIDTH : 0);
    draw_words(pen, finding, index, (size_t)(code - 1 - step), "");
    pen->x = indent;
    pen_paragraph(pen, INK_KEY, code);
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

// Draws the longest start of a step that ends before a separator and fits with `ending` after it. Returns false if
// there is none.
static bool draw_up_to(Pen *pen, const Finding *finding, int index, const char *separator, const char *ending) {
    const char *step = finding->steps[index];
    size_t longest = 0;
    for (const char *cut = strstr(step, separator); cut; cut = strstr(cut + 1, separator)) {
        Pen counter = counting_pen(pen);
        draw_words(&counter, finding, index, (size_t)(cut - step), ending);
        if (counter.y - pen->y <= pen_rows(pen))
            longest = (size_t)(cut - step);
    }
    if (!longest)
        return false;
    draw_words(pen, finding, index, longest, ending);
    return true;
}

// Draws as many of a step's whole sentences as fit.
static void draw_start(Pen *pen, const Finding *finding, int index) {
    if (draw_up_to(pen, finding, index, ". ", ".") || index > 0)
        return;
    // Something of the first step must show, so it falls back on ever smaller parts of a sentence.
    static const struct { const char *separator, *ending; } cuts[] = {{": ", "."}, {", ", " ..."}, {" ", " ..."}};
    for (int i = 0; i < COUNT_OF(cuts); i++)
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
