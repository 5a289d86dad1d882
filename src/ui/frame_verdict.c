// The one line that says whether all is well.
#include "frame.h"
#include "jobs.h"
#include "profile.h"

#include <stdlib.h>
#include <string.h>

// The tone's symbol and the space after it.
#define SIGN_WIDTH 2
// The hint "2 why", and the room that it needs to stand clear of the verdict.
#define WHY_WIDTH 5
#define WHY_LEAST_ROOM 8

static const struct {
    Ink ink;
    uint32_t glyph;
    char ascii;
} TONES[] = {[TONE_NEUTRAL] = {INK_LABEL, U'○', '-'},
             [TONE_GOOD] = {INK_GOOD, U'●', '*'},
             [TONE_INFO] = {INK_KEY, U'◆', 'i'},
             [TONE_WARNING] = {INK_WARNING, U'▲', '!'},
             [TONE_CRITICAL] = {INK_CRITICAL, U'■', 'X'}};

Ink frame_tone_ink(Tone tone) {
    return TONES[tone].ink;
}

void frame_sign(Pen *pen, Tone tone) {
    pen_glyph(pen, TONES[tone].ink, TONES[tone].glyph, TONES[tone].ascii);
    pen->x++;
}

// Among several jobs, this starts the verdict with the job that it is about. A summary may name the job itself, but at
// its end, which is the first part to be dropped.
static void name_job_first(Pen *pen, const Model *model, const char *summary) {
    FindingList findings = summary_findings(model);
    const JobTrack *job = findings.count ? model_find_track(model, findings.items[0]->job) : NULL;
    free(findings.items);
    if (!job || screen_has_many_hosts(model) || !jobs_has_neighbours(model, job))
        return;
    ShortText label = jobs_label(&job->record);
    bool will_show = strstr(summary, label.text) && pen_fits(pen, summary);
    if (!will_show)
        pen_format(pen, INK_TEXT, "%s: ", label.text);
}

// The longest hint about the history that fits. The shorter ones may push out all but the verdict's first phrase, since
// the screen has its figures elsewhere too.
static ShortText history_hint(int room, const char *verdict) {
    static const char *const hints[] = {" (to spare this wait next time: tputop history start)",
                                        " (next time: tputop history start)", " (try: tputop history start)"};
    for (int i = 0; i < COUNT_OF(hints); i++) {
        size_t kept = i == 0 ? strlen(verdict) : strcspn(verdict, ",");
        if ((int)(kept + strlen(hints[i])) <= room)
            return text_short("%s", hints[i]);
    }
    return (ShortText){""};
}

// The dim words after a verdict: how many more findings there are, or the hint about the history, or nothing.
static ShortText suffix_of(const Pen *pen, const Scene *scene, const Verdict *verdict) {
    ShortText suffix = {""};
    if (verdict->early && scene->suggests_history && !scene->in_past)
        suffix = history_hint(pen_room(pen), verdict->text);
    else if (verdict->more)
        suffix = text_short(" (+%d finding%s)", verdict->more, text_plural(verdict->more));
    if (verdict->more && pen_width(pen, verdict->text) + pen_width(pen, suffix.text) > pen_room(pen))
        suffix = text_short(" +%d", verdict->more);
    return pen_width(pen, suffix.text) < pen_room(pen) ? suffix : (ShortText){""};
}

// Trouble is a band of colour, which nothing else on the screen is. Good news has only its first words in colour.
static void emphasise(const Pen *start, int end_x, const Verdict *verdict) {
    if (!start->area.height)
        return;
    GridCell *row = grid_cell(start->grid, 0, start->y);
    if (verdict->tone == TONE_GOOD)
        for (int x = start->x + SIGN_WIDTH; x < end_x && row[x].glyph != ':'; x++)
            row[x].ink = INK_GOOD;
    if (verdict->tone >= TONE_WARNING)
        for (int x = MAX(start->x - 1, 0); x < MIN(end_x + 1, start->grid->width); x++)
            row[x].ink = verdict->tone == TONE_CRITICAL ? INK_CRITICAL_BAND : INK_WARNING_BAND;
}

// Ends the row with the key that explains the verdict, which a click anywhere on the row then presses.
static void draw_why(Pen *pen, const Pen *start, char key) {
    if (pen_room(pen) < WHY_LEAST_ROOM)
        return;
    pen_to(pen, pen->area.width - WHY_WIDTH);
    pen_glyph(pen, INK_KEY, (uint32_t)key, key);
    pen_text(pen, INK_LABEL, " why");
    pen_target(start, pen->x - start->x, TARGET_KEY, key);
}

static void draw_verdict(Pen *pen, const ViewContext *context, const Verdict *verdict, bool may_name_job) {
    Pen start = *pen;
    frame_sign(pen, verdict->tone);
    ShortText suffix = suffix_of(pen, context->scene, verdict);
    int suffix_width = pen_width(pen, suffix.text);
    Pen words = pen_ahead(pen, pen_room(pen) - suffix_width);
    if (may_name_job)
        name_job_first(&words, context->model, verdict->text);
    // Trouble is cut after a word where dropping its last phrase would leave most of the row empty.
    bool loses_most = 2 * pen_phrases_width(&words, verdict->text) < pen_room(&words);
    if (loses_most && verdict->tone >= TONE_WARNING)
        pen_text(&words, INK_TEXT, verdict->text);
    else
        pen_phrases(&words, INK_TEXT, verdict->text);
    pen->x = words.x;
    // A band of colour reaches one column past the words.
    if (verdict->tone >= TONE_WARNING && suffix_width < pen_room(pen))
        pen->x++;
    pen_text(pen, INK_LABEL, suffix.text);
    emphasise(&start, words.x, verdict);
}

void frame_verdict(Pen *pen, const ViewContext *context) {
    const Screen *screen = context->screen;
    const Scene *scene = context->scene;
    Pen start = *pen;
    bool has_trace = scene->profile || capture_stage(scene) != CAPTURE_NONE;
    if (screen->view == VIEW_PROFILE && has_trace) {
        Verdict verdict = profile_verdict(scene);
        draw_verdict(pen, context, &verdict, false);
        if (profile_shown(scene) && !screen->help && screen->profile.page != PAGE_REASONS)
            draw_why(pen, &start, 'w');
    } else if (scene_is_in_hole(scene)) {
        draw_verdict(pen, context, &(Verdict){.text = "No data here: nothing was recorded at this moment"}, false);
    } else {
        Verdict verdict = summary_verdict(context->model);
        draw_verdict(pen, context, &verdict, true);
        if (verdict.tone >= TONE_INFO && screen->view != VIEW_FINDINGS)
            draw_why(pen, &start, FINDINGS_VIEW.key);
    }
}
