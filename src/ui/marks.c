#include "marks.h"

#include "frame.h"
#include "jobs.h"

#include <stdlib.h>
#include <string.h>

// The one of most weight takes a column that several fall in.
static const TimeMark EVENT_MARKS[EVENT_KIND_COUNT] = {
    [EVENT_START] = {"start", U'▸', '>', INK_TEXT, 4},
    [EVENT_END] = {"end", U'▪', ']', INK_TEXT, 4},
    [EVENT_OOM_KILL] = {"killed", U'×', 'X', INK_CRITICAL, 6},
    [EVENT_COMPILE] = {"compile", U'◆', '*', INK_KEY, 3},
    [EVENT_SAVE] = {"save", U'▼', '=', INK_KEY, 2},
    [EVENT_EVAL] = {"eval", U'○', '@', INK_KEY, 1},
    [EVENT_OUT_OF_MEMORY] = {"out of HBM", U'×', 'X', INK_CRITICAL, 7},
    [EVENT_VMEM_OUT_OF_MEMORY] = {"out of VMEM", U'×', 'X', INK_CRITICAL, 7},
    [EVENT_TPU_IN_USE] = {"TPU in use", U'×', 'X', INK_CRITICAL, 7},
    [EVENT_ON_CPU] = {"on CPU", U'×', 'X', INK_CRITICAL, 7},
    [EVENT_NAN_LOSS] = {"NaN", U'×', 'X', INK_CRITICAL, 7},
    [EVENT_TERMINATED] = {"signal", U'×', 'X', INK_CRITICAL, 6},
    [EVENT_ERROR] = {"error", U'×', 'X', INK_CRITICAL, 6},
};

const TimeMark *marks_for_event(EventKind kind) {
    return &EVENT_MARKS[kind];
}

typedef struct {
    TimeMark *marks;
    int count;
    int64_t from_ms, to_ms;
} MarkColumns;

static void place(const MarkColumns *columns, int64_t at_ms, TimeMark mark) {
    if (at_ms < columns->from_ms || at_ms >= columns->to_ms)
        return;
    TimeMark *column =
        &columns->marks[(at_ms - columns->from_ms) * columns->count / (columns->to_ms - columns->from_ms)];
    if (mark.weight > column->weight)
        *column = mark;
}

static void place_finding(const MarkColumns *columns, const Finding *finding, int job) {
    bool critical = finding->severity == SEVERITY_CRITICAL;
    Ink ink = critical ? INK_CRITICAL : finding->severity == SEVERITY_WARNING ? INK_WARNING : INK_KEY;
    if (!job || !finding->job || finding->job == job)
        place(columns, finding->raised_ms, (TimeMark){FINDING_IDS[finding->id], U'▲', '!', ink, 5});
}

TimeMark *marks_by_column(const Model *model, int job, int64_t from_ms, int64_t to_ms, int count) {
    MarkColumns columns = {mem_alloc((size_t)(count + 1) * sizeof(TimeMark)), count, from_ms, to_ms};
    const PastEvents *list = &model->past_events;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= from_ms; i--)
        if (!job || !list->items[i].job || list->items[i].job == job)
            place(&columns, list->items[i].at_ms, EVENT_MARKS[list->items[i].kind]);
    for (int i = 0; i < model->findings.past_count; i++)
        place_finding(&columns, &model->findings.past[i], job);
    FindingList now = summary_findings(model);
    for (int i = 0; i < now.count; i++)
        place_finding(&columns, now.items[i], job);
    free(now.items);
    return columns.marks;
}

static bool is_line(const Pen *pen, int x, int width) {
    for (int i = x; i < x + width; i++)
        if (i < pen->area.x || i >= pen->area.x + pen->area.width ||
            grid_cell(pen->grid, i, pen->y)->ink != INK_DIVIDER)
            return false;
    return true;
}

// Only on what is still bare line, with a column of it to spare.
static bool label_line(Pen pen, int x, Ink ink, const char *text) {
    if (!is_line(&pen, x, pen_width(&pen, text) + 1))
        return false;
    pen.x = x;
    pen_text(&pen, ink, text);
    return true;
}

// Each word stands once, as a key to its sign, and the weightiest get their room first.
static void draw_words(const Pen *line, const TimeMark *marks, int count) {
    const char *said[32];
    int said_count = 0;
    for (int weight = 7; weight > 0; weight--)
        for (int x = count - 1; x >= 0 && said_count < COUNT_OF(said); x--) {
            const TimeMark *mark = &marks[x];
            if (mark->weight != weight || text_find(said, said_count, mark->word) >= 0)
                continue;
            int at = line->area.x + x, before = at - pen_width(line, mark->word);
            Pen left = *line;
            left.x = before;
            if (label_line(*line, at + 1, mark->ink, mark->word)) {
                said[said_count++] = mark->word;
            } else if (is_line(line, before - 1, at - before + 1)) {
                pen_text(&left, mark->ink, mark->word);
                said[said_count++] = mark->word;
            }
        }
}

static void draw_times(const Model *model, const Pen *line, const Axis *axis) {
    static const int steps_s[] = {10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400};
    int step = 0;
    while (step < COUNT_OF(steps_s) && steps_s[step] * SECOND_MS < (steps_s[step] < 60 ? 16 : 12) * axis->column_ms)
        step++;
    if (model->now.timing == TIMING_ORDER || step == COUNT_OF(steps_s))
        return;
    bool clocked = model->now.timing <= TIMING_CLOCKED;
    int64_t step_ms = steps_s[step] * SECOND_MS, start_ms = chart_axis_start(axis);
    // In whole seconds, or the labels would wander as the two clocks do.
    int64_t shift_ms = clocked ? (model->now.wall_ms - model->now.at_ms) / SECOND_MS * SECOND_MS : -model->start_ms;
    for (int64_t at_ms = (MAX(start_ms + shift_ms, 0) + step_ms - 1) / step_ms * step_ms;
         at_ms - shift_ms < axis->end_ms; at_ms += step_ms) {
        ShortText label =
            clocked ? units_local_time(at_ms, steps_s[step] >= 43200) : units_duration((double)at_ms / 1000);
        if (clocked && steps_s[step] >= 60)
            label.text[strlen(label.text) - 3] = '\0';
        int x = line->area.x + (int)((at_ms - shift_ms - start_ms) / axis->column_ms);
        const char *text = label.text + (clocked && steps_s[step] >= 43200 ? 5 : 0);
        // It is centred on its moment, or stands beside the sign that is there.
        int width = pen_width(line, text), tries[] = {x - width / 2, x + 2, x - width - 1};
        for (int i = 0; i < COUNT_OF(tries) && (!i || !is_line(line, x - 1, 3)); i++)
            if (is_line(line, tries[i] - 1, 1) && label_line(*line, tries[i], INK_LABEL, text))
                break;
    }
}

void marks_draw_axis(const ViewContext *context, Pen *pen, const Axis *axis, const JobTrack *job) {
    pen_glyph(pen, INK_DIVIDER, U'└', '+');
    Pen line = pen_part(pen, pen->x - pen->area.x, axis->columns, 1);
    pen_newline(pen);
    if (!line.area.height)
        return;
    TimeMark *marks = marks_by_column(context->model, job ? job->record.serial : 0, chart_axis_start(axis),
                                      axis->end_ms, axis->columns);
    for (int x = 0; x < line.area.width; x++)
        if (marks[x].weight)
            pen_glyph(&line, marks[x].ink, marks[x].glyph, marks[x].ascii);
        else
            pen_glyph(&line, INK_DIVIDER, U'─', '-');
    draw_words(&line, marks, line.area.width);
    draw_times(context->model, &line, axis);
    free(marks);
}

static bool is_listed(const PastEvent *event, const JobTrack *job) {
    return EVENT_MARKS[event->kind].weight && (!job || !event->job || event->job == job->record.serial);
}

int marks_count(const Model *model, const JobTrack *job) {
    int count = 0;
    for (int i = 0; i < model->past_events.count; i++)
        count += is_listed(&model->past_events.items[i], job);
    return count;
}

static ShortText moment_of(const Model *model, const PastEvent *event) {
    if (event->untimed || model->now.timing == TIMING_ORDER)
        return (ShortText){""};
    if (model->now.timing == TIMING_ELAPSED)
        return units_duration(fmax((double)(event->at_ms - model->start_ms) / 1000, 0));
    double age_s = summary_age_s(model, event->at_ms);
    int64_t shift_ms = (model->now.wall_ms - model->now.at_ms) / SECOND_MS * SECOND_MS;
    return age_s >= 86400 ? text_short("%s ago", units_age(age_s).text)
                          : units_local_time(event->at_ms + shift_ms, false);
}

void marks_draw_list(const ViewContext *context, Pen *pen, const JobTrack *job, int most_rows) {
    const Model *model = context->model;
    frame_heading(pen, "what happened");
    for (int i = model->past_events.count - 1; i >= 0 && most_rows > 0; i--) {
        PastEvent event = model->past_events.items[i];
        const TimeMark *mark = &EVENT_MARKS[event.kind];
        if (!is_listed(&event, job))
            continue;
        // Where there is only one job to speak of, "The job" is left unsaid.
        event.pid = job || jobs_record_count(model) == 1 ? 0 : event.pid;
        ShortText text = past_event_text(&event);
        if (model->now.timing != TIMING_ORDER)
            pen_left(pen, INK_LABEL, 9, moment_of(model, &event).text);
        pen_glyph(pen, mark->ink, mark->glyph, mark->ascii);
        pen->x++;
        char *words = text.text + (text_starts(text.text, "The job ") ? strlen("The job ") : 0);
        char *step = strstr(words, " at step ");
        if (step && pen_width(pen, words) > pen_room(pen))
            *step = '\0';
        pen_phrases(pen, mark->ink == INK_CRITICAL ? INK_CRITICAL : INK_TEXT, words);
        pen_newline(pen);
        most_rows--;
    }
}
