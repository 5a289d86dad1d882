#include "marks.h"

#include "frame.h"
#include "jobs.h"
#include "times.h"

#include "base/calendar.h"

#include <stdlib.h>
#include <string.h>

#define FINDING_WEIGHT 5
#define MOST_WEIGHT 7
#define MOST_WORDS 32
// "14:02:11" and a space.
#define EVENT_TIME_WIDTH 9

// A kind of event that has no row here is neither marked nor listed.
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

// Whether something that happened to the job with serial `owner` is shown for the one with serial `wanted`. For either,
// 0 stands for all jobs.
static bool concerns(int owner, int wanted) {
    return !wanted || !owner || owner == wanted;
}

static int serial_of(const JobTrack *job) {
    return job ? job->record.serial : 0;
}

typedef struct {
    TimeMark *marks;
    int count;
    int64_t from_ms, to_ms;
} MarkColumns;

// Puts a mark in the column of its moment, unless a heavier one is there.
static void place(const MarkColumns *columns, int64_t at_ms, TimeMark mark) {
    if (at_ms < columns->from_ms || at_ms >= columns->to_ms)
        return;
    TimeMark *column =
        &columns->marks[(at_ms - columns->from_ms) * columns->count / (columns->to_ms - columns->from_ms)];
    if (mark.weight > column->weight)
        *column = mark;
}

static Ink finding_ink(Severity severity) {
    if (severity == SEVERITY_CRITICAL)
        return INK_CRITICAL;
    return severity == SEVERITY_WARNING ? INK_WARNING : INK_KEY;
}

static void place_finding(const MarkColumns *columns, const Finding *finding, int job) {
    if (!concerns(finding->job, job))
        return;
    TimeMark mark = {FINDING_IDS[finding->id], FINDING_GLYPH, '!', finding_ink(finding->severity), FINDING_WEIGHT};
    place(columns, finding->raised_ms, mark);
}

TimeMark *marks_by_column(const Model *model, int job, int64_t from_ms, int64_t to_ms, int count) {
    MarkColumns columns = {.count = count, .from_ms = from_ms, .to_ms = to_ms};
    columns.marks = mem_alloc((size_t)(count + 1) * sizeof *columns.marks);
    const PastEvents *list = &model->past_events;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= from_ms; i--)
        if (concerns(list->items[i].job, job))
            place(&columns, list->items[i].at_ms, EVENT_MARKS[list->items[i].kind]);
    for (int i = 0; i < model->findings.past_count; i++)
        place_finding(&columns, &model->findings.past[i], job);
    FindingList now = summary_findings(model);
    for (int i = 0; i < now.count; i++)
        place_finding(&columns, now.items[i], job);
    free(now.items);
    return columns.marks;
}

// Whether `width` cells from `x` on are still bare line, with no mark or label on them.
static bool is_bare(const Pen *line, int x, int width) {
    for (int at = x; at < x + width; at++) {
        bool is_inside = at >= line->area.x && at < line->area.x + line->area.width;
        if (!is_inside || grid_cell(line->grid, at, line->y)->ink != INK_DIVIDER)
            return false;
    }
    return true;
}

static void write_at(Pen line, int x, Ink ink, const char *text) {
    line.x = x;
    pen_text(&line, ink, text);
}

// Writes a mark's word on its right, or else on its left, with a cell of line to spare. Returns whether it had room.
static bool label_mark(const Pen *line, int mark_x, const TimeMark *mark) {
    int width = pen_width(line, mark->word);
    if (is_bare(line, mark_x + 1, width + 1))
        write_at(*line, mark_x + 1, mark->ink, mark->word);
    else if (is_bare(line, mark_x - width - 1, width + 1))
        write_at(*line, mark_x - width, mark->ink, mark->word);
    else
        return false;
    return true;
}

// Writes each word once, beside its latest mark that has room, to explain the glyph. The heaviest get their room first.
static void draw_words(const Pen *line, const TimeMark *marks, int count) {
    const char *written[MOST_WORDS];
    int written_count = 0;
    for (int weight = MOST_WEIGHT; weight > 0; weight--)
        for (int x = count - 1; x >= 0 && written_count < MOST_WORDS; x--) {
            const TimeMark *mark = &marks[x];
            if (mark->weight != weight || text_find(written, written_count, mark->word) >= 0)
                continue;
            if (label_mark(line, line->area.x + x, mark))
                written[written_count++] = mark->word;
        }
}

// The shortest round time between labels that leaves them room, or 0 if even a day does not.
static int label_step_s(const Axis *axis) {
    static const int steps_s[] = {10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, DAY_S / 2, DAY_S};
    for (int i = 0; i < COUNT_OF(steps_s); i++) {
        // Labels that have seconds are longer.
        int least_columns = steps_s[i] < 60 ? 16 : 12;
        if (steps_s[i] * SECOND_MS >= least_columns * axis->column_ms)
            return steps_s[i];
    }
    return 0;
}

// What to add to the model's time to get the wall time. It is in whole seconds, or labels would wander as the two
// clocks drift.
static int64_t wall_shift_ms(const Model *model) {
    return (model->now.wall_ms - model->now.at_ms) / SECOND_MS * SECOND_MS;
}

// "14:02:10", "14:02" or "12-25 12:00", as the step between labels grows.
static ShortText clock_label(int64_t wall_ms, int step_s) {
    bool with_date = step_s >= DAY_S / 2;
    ShortText label = units_local_time(wall_ms, with_date);
    if (step_s >= 60)
        label = times_without_seconds(label);
    return with_date ? text_short("%s", label.text + strlen("2026-")) : label;
}

// Writes a label with bare line on both sides of it. Returns whether it had room.
static bool try_time_label(const Pen *line, int x, const char *label) {
    if (!is_bare(line, x - 1, pen_width(line, label) + 2))
        return false;
    write_at(*line, x, INK_LABEL, label);
    return true;
}

// A label is centred on its moment. If a mark is there, it stands to the right or the left of that.
static void draw_time_label(const Pen *line, int x, const char *label) {
    int width = pen_width(line, label);
    if (try_time_label(line, x - width / 2, label))
        return;
    bool is_moment_taken = !is_bare(line, x - 1, 3);
    if (is_moment_taken && !try_time_label(line, x + 2, label))
        try_time_label(line, x - width - 1, label);
}

// Labels round times of day, or for a log that has none, round times since its start.
static void draw_times(const Model *model, const Pen *line, const Axis *axis) {
    int step_s = label_step_s(axis);
    if (model->now.timing == TIMING_ORDER || !step_s)
        return;
    bool has_clock = model->now.timing <= TIMING_CLOCKED;
    int64_t shift_ms = has_clock ? wall_shift_ms(model) : -model->start_ms;
    int64_t start_ms = chart_axis_start(axis) + shift_ms;
    int64_t step_ms = step_s * SECOND_MS;
    int64_t first_ms = (MAX(start_ms, 0) + step_ms - 1) / step_ms * step_ms;
    for (int64_t at_ms = first_ms; at_ms < axis->end_ms + shift_ms; at_ms += step_ms) {
        ShortText label = has_clock ? clock_label(at_ms, step_s) : units_duration((double)at_ms / 1000);
        draw_time_label(line, line->area.x + (int)((at_ms - start_ms) / axis->column_ms), label.text);
    }
}

void marks_draw_axis(const ViewContext *context, Pen *pen, const Axis *axis, const JobTrack *job) {
    pen_glyph(pen, INK_DIVIDER, U'└', '+');
    Pen line = pen_ahead(pen, axis->columns);
    pen_newline(pen);
    if (!line.area.height)
        return;
    TimeMark *marks =
        marks_by_column(context->model, serial_of(job), chart_axis_start(axis), axis->end_ms, axis->columns);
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
    return EVENT_MARKS[event->kind].weight && concerns(event->job, serial_of(job));
}

int marks_count(const Model *model, const JobTrack *job) {
    int count = 0;
    for (int i = 0; i < model->past_events.count; i++)
        if (is_listed(&model->past_events.items[i], job))
            count++;
    return count;
}

// When an event happened, as well as that is known: a time of day, an age, a time since the start, or "".
static ShortText time_of(const Model *model, const PastEvent *event) {
    if (event->untimed)
        return (ShortText){""};
    if (model->now.timing == TIMING_ELAPSED)
        return units_duration(fmax((double)(event->at_ms - model->start_ms) / 1000, 0));
    double age_s = summary_age_s(model, event->at_ms);
    if (age_s >= DAY_S)
        return text_short("%s ago", units_age(age_s).text);
    return units_local_time(event->at_ms + wall_shift_ms(model), false);
}

static void draw_event(const Model *model, Pen *pen, PastEvent event, bool names_job) {
    const TimeMark *mark = &EVENT_MARKS[event.kind];
    if (model->now.timing != TIMING_ORDER)
        pen_left(pen, INK_LABEL, EVENT_TIME_WIDTH, time_of(model, &event).text);
    pen_glyph(pen, mark->ink, mark->glyph, mark->ascii);
    pen->x++;
    // Without a pid the sentence starts with "The job", which is then left unsaid.
    if (!names_job)
        event.pid = 0;
    ShortText sentence = past_event_text(&event);
    char *words = sentence.text;
    if (text_starts(words, "The job "))
        words += strlen("The job ");
    char *step = strstr(words, " at step ");
    if (step && !pen_fits(pen, words))
        *step = '\0';
    pen_phrases(pen, mark->ink == INK_CRITICAL ? INK_CRITICAL : INK_TEXT, words);
    pen_newline(pen);
}

void marks_draw_list(const ViewContext *context, Pen *pen, const JobTrack *job, int most_rows) {
    const Model *model = context->model;
    bool names_jobs = !job && model_record_count(model) != 1;
    frame_heading(pen, "what happened");
    for (int i = model->past_events.count - 1; i >= 0 && most_rows > 0; i--) {
        if (!is_listed(&model->past_events.items[i], job))
            continue;
        draw_event(model, pen, model->past_events.items[i], names_jobs);
        most_rows--;
    }
}
