// The whole run on one row: its duty, its holes, its findings and the moment on screen.
#include "frame.h"
#include "marks.h"
#include "panels.h"

#include <stdlib.h>

// Marks any closer would hide the duty of a long run.
#define MARK_SPACING 4

void timeline_draw(const ViewContext *context, Pen *pen) {
    const Scene *scene = context->scene;
    int width = pen->area.width;
    int64_t length_ms = MAX(scene->last_ms - scene->first_ms, 1), offset_ms = scene->position_ms - scene->first_ms;
    int cursor = (int)CLAMP(offset_ms * width / length_ms, 0, width - 1);
    Pen rule = frame_rule(pen);
    if (scene->replay)
        frame_title(&rule, INK_HEADING, "%s of %s", units_duration((double)offset_ms / 1000).text,
                    units_duration((double)length_ms / 1000).text);
    else
        frame_title(&rule, INK_HEADING, "%s ago", units_duration((double)(length_ms - offset_ms) / 1000).text);
    frame_title(&rule, INK_KEY, "%s", scene->paused ? "paused" : text_short("%gx", scene->speed).text);
    frame_title_right(&rule, INK_LABEL, scene->replay ? "Left/Right seek" : "End returns to live");
    TimeMark *signs = marks_by_column(scene->run, 0, scene->first_ms, scene->first_ms + length_ms + 1, width);
    for (int x = 0, next_mark = 0, next_event = 0; x < width; x++) {
        int64_t from_ms = scene->first_ms + length_ms * x / width;
        int64_t to_ms = MAX(scene->first_ms + length_ms * (x + 1) / width, from_ms + 1);
        TimelineSlot slot = timeline_span(&scene->run->timeline, from_ms, to_ms);
        double duty = mean_of(slot.means[CURVE_DUTY]);
        bool marked = slot.mark_ms >= from_ms && slot.mark_ms < to_ms && x >= next_mark;
        next_mark = marked ? x + MARK_SPACING : next_mark;
        bool happened = signs[x].weight && signs[x].glyph != U'▲' && (x >= next_event || signs[x].ink == INK_CRITICAL);
        next_event = marked || happened ? x + MARK_SPACING : next_event;
        pen->selected = x == cursor;
        if (x == cursor)
            pen_glyph(pen, INK_KEY, U'┃', '|');
        else if (marked)
            pen_glyph(pen, INK_WARNING, U'▲', '!');
        else if (happened)
            pen_glyph(pen, signs[x].ink, signs[x].glyph, signs[x].ascii);
        else if (from_ms > scene->run->now.at_ms)
            pen_glyph(pen, INK_FAINT, U'·', '?');
        else if (scene->model->now.timing != TIMING_WATCHED)
            pen_glyph(pen, INK_FAINT, U'─', '-');
        else
            chart_bar(pen, GRADIENT_BUSY, duty, 1);
        Pen cell = pen_part(pen, x, 1, 1);
        pen_target(&cell, 1, TARGET_MOMENT, (2 * x + 1) * TARGET_NUMBERS / (2 * width));
    }
    free(signs);
}
