// The one line that says whether all is well.
#include "frame.h"
#include "jobs.h"
#include "profile.h"

#include <stdlib.h>
#include <string.h>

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

// A summary names its job last, which is the first thing to be dropped.
static void say_whose_first(Pen *pen, const Model *model, Ink ink, const char *summary) {
    FindingList findings = summary_findings(model);
    const JobTrack *job = findings.count ? jobs_find_track(model, findings.items[0]->job) : NULL;
    free(findings.items);
    if (!job || model->now.host_count > 1 || !jobs_has_neighbours(model, job))
        return;
    ShortText label = jobs_label(&job->record);
    if (!strstr(summary, label.text) || pen_width(pen, summary) > pen_room(pen))
        pen_format(pen, ink, "%s: ", label.text);
}

// It may push out the verdict's last figure, which the screen has elsewhere too.
static ShortText history_hint(int room, const char *verdict) {
    static const char *const hints[] = {" (to spare this wait next time: tputop history start)",
                                        " (next time: tputop history start)", " (try: tputop history start)"};
    for (int i = 0; i < COUNT_OF(hints); i++)
        if ((int)(strlen(hints[i]) + strcspn(verdict, i ? "," : "")) <= room)
            return text_short("%s", hints[i]);
    return (ShortText){""};
}

// Trouble is a band of colour, which nothing else on the screen is. Good news has only its first words in colour.
static void emphasise(const Pen *start, int end_x, const Verdict *verdict) {
    if (!start->area.height)
        return;
    GridCell *row = grid_cell(start->grid, 0, start->y);
    if (verdict->tone == TONE_GOOD)
        for (int x = start->x + 2; x < end_x && row[x].glyph != ':'; x++)
            row[x].ink = INK_GOOD;
    if (verdict->tone >= TONE_WARNING)
        for (int x = MAX(start->x - 1, 0); x < MIN(end_x + 1, start->grid->width); x++)
            row[x].ink = verdict->tone == TONE_CRITICAL ? INK_CRITICAL_BAND : INK_WARNING_BAND;
}

void frame_verdict(Pen *pen, const ViewContext *context) {
    const Screen *screen = context->screen;
    bool traced = screen->view == VIEW_PROFILE && (context->scene->profile || capture_stage(context->scene));
    bool hole = !traced && scene_is_in_hole(context->scene);
    Verdict verdict = traced ? profile_verdict(context->scene) : summary_verdict(context->model);
    if (hole)
        verdict = (Verdict){.text = "No data here: nothing was recorded at this moment"};
    ShortText more =
        verdict.more ? text_short(" (+%d finding%s)", verdict.more, text_plural(verdict.more)) : (ShortText){""};
    Pen start = *pen;
    frame_sign(pen, verdict.tone);
    if (verdict.early && context->scene->suggests_history && !context->scene->in_past)
        more = history_hint(pen_room(pen), verdict.text);
    if (verdict.more && pen_width(pen, verdict.text) + pen_width(pen, more.text) > pen_room(pen))
        more = text_short(" +%d", verdict.more);
    if (pen_width(pen, more.text) >= pen_room(pen))
        more = (ShortText){""};
    Pen words = pen_part(pen, pen->x - pen->area.x, pen_room(pen) - pen_width(pen, more.text), 1);
    if (!hole && !traced)
        say_whose_first(&words, context->model, INK_TEXT, verdict.text);
    pen_phrases(&words, INK_TEXT, verdict.text);
    pen->x =
        words.x + (verdict.tone >= TONE_WARNING && words.x + pen_width(pen, more.text) < pen->area.x + pen->area.width);
    pen_text(pen, INK_LABEL, more.text);
    emphasise(&start, words.x, &verdict);
    bool has_why = traced ? profile_shown(context->scene) && !screen->help && screen->profile.page != PAGE_REASONS
                          : verdict.tone >= TONE_INFO && screen->view != VIEW_FINDINGS;
    if (!has_why || pen_room(pen) < 8)
        return;
    const char *key = traced ? "w" : "2";
    pen_to(pen, pen->area.width - 5);
    pen_text(pen, INK_KEY, key);
    pen_text(pen, INK_LABEL, " why");
    pen_target(&start, pen->x - start.x, TARGET_KEY, *key);
}
