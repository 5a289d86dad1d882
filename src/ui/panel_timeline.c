// The whole run on one row: its duty, its holes, its findings and the moment on screen.
#include "frame.h"
#include "marks.h"
#include "panels.h"

#include <stdlib.h>

// Marks any closer would hide the duty of a long run.
#define MARK_SPACING 4

static int64_t length_ms_of(const Scene *scene) {
    return MAX(scene->last_ms - scene->first_ms, 1);
}

static void draw_titles(const Scene *scene, Pen rule) {
    int64_t length_ms = length_ms_of(scene);
    int64_t offset_ms = scene->position_ms - scene->first_ms;
    if (scene->replay)
        frame_title(&rule, INK_HEADING, "%s of %s", units_duration((double)offset_ms / 1000).text,
                    units_duration((double)length_ms / 1000).text);
    else
        frame_title(&rule, INK_HEADING, "%s ago", units_duration((double)(length_ms - offset_ms) / 1000).text);
    frame_title(&rule, INK_KEY, "%s", scene->paused ? "paused" : text_short("%gx", scene->speed).text);
    frame_title_right(&rule, INK_LABEL, scene->replay ? "Left/Right seek" : "End returns to live");
}

// Draws a column that has no mark: its duty, or that a replay has not read this far, or that a log alone has no duty.
static void draw_duty(const Scene *scene, Pen *pen, int64_t from_ms, const TimelineSlot *slot) {
    if (from_ms > scene->run->now.at_ms)
        pen_glyph(pen, INK_FAINT, U'·', '?');
    else if (scene->model->now.timing != TIMING_WATCHED)
        pen_glyph(pen, INK_FAINT, U'─', '-');
    else
        chart_bar(pen, GRADIENT_BUSY, mean_of(slot->means[CURVE_DUTY]), 1);
}

// Findings are not taken from the marks but from the timeline, which remembers more of them.
static bool is_event(const TimeMark *mark) {
    return mark->weight && mark->glyph != FINDING_GLYPH;
}

void timeline_draw(const ViewContext *context, Pen *pen) {
    const Scene *scene = context->scene;
    int width = pen->area.width;
    int64_t length_ms = length_ms_of(scene);
    int cursor = (int)CLAMP((scene->position_ms - scene->first_ms) * width / length_ms, 0, width - 1);
    draw_titles(scene, frame_rule(pen));

    TimeMark *marks = marks_by_column(scene->run, 0, scene->first_ms, scene->first_ms + length_ms + 1, width);
    // These are the first columns that are far enough from the last mark to take another.
    int next_finding_x = 0, next_event_x = 0;
    for (int x = 0; x < width; x++) {
        int64_t from_ms = scene->first_ms + length_ms * x / width;
        int64_t to_ms = MAX(scene->first_ms + length_ms * (x + 1) / width, from_ms + 1);
        TimelineSlot slot = timeline_span(&scene->run->timeline, from_ms, to_ms);
        bool shows_finding = slot.mark_ms >= from_ms && slot.mark_ms < to_ms && x >= next_finding_x;
        bool shows_event = is_event(&marks[x]) && (x >= next_event_x || marks[x].ink == INK_CRITICAL);
        if (shows_finding)
            next_finding_x = x + MARK_SPACING;
        if (shows_finding || shows_event)
            next_event_x = x + MARK_SPACING;

        pen->selected = x == cursor;
        if (x == cursor)
            pen_glyph(pen, INK_KEY, U'┃', '|');
        else if (shows_finding)
            pen_glyph(pen, INK_WARNING, FINDING_GLYPH, '!');
        else if (shows_event)
            pen_glyph(pen, marks[x].ink, marks[x].glyph, marks[x].ascii);
        else
            draw_duty(scene, pen, from_ms, &slot);
        // A click seeks to the middle of the column.
        Pen cell = pen_part(pen, x, 1, 1);
        pen_target(&cell, 1, TARGET_MOMENT, (2 * x + 1) * TARGET_NUMBERS / (2 * width));
    }
    free(marks);
}
