#include "attempts.h"

#include "jobs.h"
#include "times.h"

#include <stdlib.h>

// What each kind of time looks like, in the band and in the split alike.
static const struct {
    uint32_t glyph;
    char ascii;
    Ink ink; // INK_TEXT stands for the colour of progress
} SIGNS[SPENT_COUNT] = {
    [SPENT_PRODUCTIVE] = {U'━', '=', INK_TEXT}, [SPENT_REDONE] = {U'▒', '/', INK_WARNING},
    [SPENT_DOWN] = {U'·', '.', INK_LABEL},      [SPENT_STARTING] = {U'╌', '-', INK_KEY},
    [SPENT_PAUSED] = {U'▪', ':', INK_LABEL},    [SPENT_UNKNOWN] = {'?', '?', INK_LABEL},
};

static void draw_signs(Pen *pen, Spent spent, int count) {
    Ink ink = spent == SPENT_PRODUCTIVE ? grid_gradient(GRADIENT_PACE, 100) : SIGNS[spent].ink;
    pen_repeat(pen, ink, SIGNS[spent].glyph, SIGNS[spent].ascii, count);
}

const Run *attempts_run_of(const Model *model, const JobRecord *record) {
    return record ? runs_find(&model->run_list, record->run) : NULL;
}

const Run *attempts_restarted_run(const Model *model, const JobRecord *record) {
    const Run *run = attempts_run_of(model, record);
    return run && run_attempt_total(run) > 1 ? run : NULL;
}

// A column has a round length, and the axis ends on one, so that the picture mostly holds still.
Axis attempts_axis(const Run *run, int columns) {
    Axis axis = {.columns = MAX(columns, 1), .whole_run = true};
    int64_t end_ms = run_last_attempt(run)->end_ms;
    int64_t length_ms = MAX(end_ms - run->attempts[0].start_ms, 0);
    axis.column_ms = length_ms / MAX(axis.columns - 1, 1) + 1;
    int64_t unit_ms = axis.column_ms > SECOND_MS ? SECOND_MS : SECOND_MS / 10;
    axis.column_ms = (axis.column_ms + unit_ms - 1) / unit_ms * unit_ms;
    axis.end_ms = (end_ms / axis.column_ms + 1) * axis.column_ms;
    return axis;
}

// The columns that a stretch of time touches: from `first` up to, but without, `end`.
typedef struct {
    int first, end;
} ColumnSpan;

static ColumnSpan columns_of(const Axis *axis, int64_t from_ms, int64_t to_ms) {
    int64_t start_ms = chart_axis_start(axis);
    if (to_ms <= MAX(from_ms, start_ms))
        return (ColumnSpan){0};
    return (ColumnSpan){.first = (int)CLAMP((from_ms - start_ms) / axis->column_ms, 0, axis->columns),
                        .end = (int)MIN((to_ms - 1 - start_ms) / axis->column_ms + 1, axis->columns)};
}

// Unlike a Mean, this can be negative, as a reward can.
typedef struct {
    double sum;
    int count;
} ColumnSum;

// A point holds until the next, but not across a gap that is far longer than usual, as a hole or a hang leaves.
static void add_points(const JobRecord *record, JobFigure figure, const Axis *axis, ColumnSum *sums) {
    const ProgressHistory *history = &record->progress_history;
    if (!history->count)
        return;
    int64_t spacing_ms = (history->points[history->count - 1].at_ms - history->points[0].at_ms) / history->count;
    for (int i = 0; i < history->count; i++) {
        const ProgressPoint *point = &history->points[i];
        int64_t next_ms = i + 1 < history->count ? point[1].at_ms : record->last_ms;
        int64_t until_ms = MAX(MIN(next_ms, point->at_ms + 2 * spacing_ms), point->at_ms + 1);
        ColumnSpan span = columns_of(axis, point->at_ms, until_ms);
        double number = progress_point_figure(point, figure);
        for (int x = span.first; x < span.end && !isnan(number); x++) {
            sums[x].sum += number;
            sums[x].count++;
        }
    }
}

double *attempts_figure_by_column(const Model *model, const Run *run, JobFigure figure, const Axis *axis) {
    ColumnSum *sums = mem_alloc((size_t)axis->columns * sizeof *sums);
    for (int i = 0; i < model_record_count(model); i++)
        if (model_record_at(model, i)->run == run->serial)
            add_points(model_record_at(model, i), figure, axis, sums);
    double *numbers = mem_alloc((size_t)axis->columns * sizeof *numbers);
    for (int x = 0; x < axis->columns; x++)
        numbers[x] = sums[x].count ? sums[x].sum / sums[x].count : NAN;
    free(sums);
    return numbers;
}

bool *attempts_redone_by_column(const Run *run, const Axis *axis) {
    bool *redone = mem_alloc((size_t)axis->columns * sizeof *redone);
    for (int i = 0; i < run->attempt_count; i++) {
        const RunAttempt *attempt = &run->attempts[i];
        ColumnSpan span = columns_of(axis, attempt->redone_ms, attempt->redone_ms ? attempt->end_ms : 0);
        for (int x = span.first; x < span.end; x++)
            redone[x] = true;
    }
    return redone;
}

// What one column of the band shows.
typedef struct {
    bool is_used;
    Spent spent;
    int number; // of the attempt that starts in it, or 0
} BandColumn;

static void paint(BandColumn *band, const Axis *axis, int64_t from_ms, int64_t to_ms, Spent spent) {
    ColumnSpan span = columns_of(axis, from_ms, to_ms);
    for (int x = span.first; x < span.end; x++) {
        band[x].is_used = true;
        band[x].spent = spent;
    }
}

// Paints the time in which an attempt stood still or was not watched, where that fills a column.
static void paint_pauses(BandColumn *band, const Model *model, const Run *run, const Axis *axis) {
    for (int i = 0; i < model->past_events.count; i++) {
        const PastEvent *event = &model->past_events.items[i];
        bool is_pause = event->kind == EVENT_STOP || event->kind == EVENT_HOLE;
        if (!is_pause || !(event->seconds * SECOND_MS >= (double)axis->column_ms))
            continue;
        const JobRecord *record = model_find_record(model, event->job);
        int64_t from_ms = MAX(event->at_ms, run->attempts[0].start_ms);
        int64_t to_ms = MIN(past_event_end_ms(event), run_last_attempt(run)->end_ms);
        if (event->kind == EVENT_HOLE)
            paint(band, axis, from_ms, to_ms, SPENT_UNKNOWN);
        else if (record && record->run == run->serial)
            paint(band, axis, from_ms, to_ms, SPENT_PAUSED);
    }
    const RunAttempt *last = run_last_attempt(run);
    const JobRecord *latest = model_find_record(model, last->job);
    if (latest && last->last_step_ms && silence_is_overdue(&latest->silence))
        paint(band, axis, last->last_step_ms, last->end_ms, SPENT_PAUSED);
}

// Where a column holds several kinds of time, the one that is painted later shows, so a short loss never vanishes.
static void paint_attempts(BandColumn *band, const Model *model, const Run *run, const Axis *axis) {
    const RunAttempt *end = run->attempts + run->attempt_count;
    for (const RunAttempt *attempt = run->attempts + 1; attempt < end; attempt++)
        paint(band, axis, attempt[-1].end_ms, attempt->start_ms, attempt[-1].seen_ending ? SPENT_DOWN : SPENT_UNKNOWN);
    for (const RunAttempt *attempt = run->attempts; attempt < end; attempt++) {
        int64_t stepping_ms = attempt->stepping_ms ? attempt->stepping_ms : attempt->end_ms;
        paint(band, axis, attempt->start_ms, stepping_ms, SPENT_STARTING);
        paint(band, axis, stepping_ms, attempt->end_ms, SPENT_PRODUCTIVE);
        ColumnSpan first = columns_of(axis, attempt->start_ms, attempt->start_ms + 1);
        if (first.first < first.end)
            band[first.first].number = run->dropped_attempts + (int)(attempt - run->attempts) + 1;
    }
    paint_pauses(band, model, run, axis);
    for (const RunAttempt *attempt = run->attempts; attempt < end; attempt++)
        if (attempt->redone_ms) {
            int64_t stopped_ms = attempt->last_step_ms + llround(attempt->unlogged_s * 1000);
            paint(band, axis, stopped_ms, attempt->end_ms, SPENT_DOWN);
            paint(band, axis, attempt->redone_ms, stopped_ms, SPENT_REDONE);
        }
}

// A number needs columns of its attempt that hide no lost work, and one more before the next number.
static bool has_room_for_number(const BandColumn *band, int x, int width, int columns) {
    if (x + width >= columns)
        return false;
    for (int at = x; at <= x + width; at++) {
        bool hides_loss = at < x + width && band[at].spent == SPENT_REDONE;
        if (hides_loss || (at > x && band[at].number))
            return false;
    }
    return true;
}

void attempts_draw_band(const Model *model, Pen pen, const Run *run, const Axis *axis) {
    BandColumn *band = mem_alloc((size_t)axis->columns * sizeof *band);
    paint_attempts(band, model, run, axis);
    int left = pen.x;
    while (pen.x - left < axis->columns) {
        int x = pen.x - left;
        ShortText number = text_short("%d", band[x].number);
        int width = pen_width(&pen, number.text);
        if (band[x].number && has_room_for_number(band, x, width, axis->columns))
            pen_left(&pen, INK_TEXT, width, number.text);
        else if (band[x].is_used)
            draw_signs(&pen, band[x].spent, 1);
        else
            pen.x++;
    }
    free(band);
}

void attempts_draw_split(Pen *pen, const Goodput *goodput) {
    int width = pen_room(pen);
    int drawn = 0;
    double sum_s = 0;
    for (Spent spent = 0; spent < SPENT_COUNT && goodput->duration_s > 0; spent++) {
        sum_s += goodput->split.seconds[spent];
        int end = (int)CLAMP(lround(width * sum_s / goodput->duration_s), drawn, width);
        draw_signs(pen, spent, end - drawn);
        drawn = end;
    }
    pen_newline(pen);
}

// Draws a sign, a name and a time, on the next row if they do not fit on this one.
static void draw_time(Pen *pen, Spent spent, double seconds) {
    ShortText time = times_elapsed(seconds);
    int width = 2 + pen_width(pen, SPENT_NAMES[spent]) + 1 + pen_width(pen, time.text);
    if (width > pen->area.width)
        return;
    if (width > pen_room(pen))
        pen_newline(pen);
    draw_signs(pen, spent, 1);
    pen->x++;
    pen_pair(pen, SPENT_NAMES[spent], INK_TEXT, time.text);
}

void attempts_draw_times(const Model *model, Pen *pen, const Goodput *goodput) {
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        if (goodput->split.seconds[spent] >= 1)
            draw_time(pen, spent, goodput->split.seconds[spent]);
    if (goodput->lost_usd >= 0.01)
        pen_flow(
            pen, "restarts cost", INK_TEXT,
            text_short("%s%s", summary_spell_usd(model, goodput->lost_usd).text, summary_cost_scope(model).text).text);
    if (pen->x > pen->area.x)
        pen_newline(pen);
}
