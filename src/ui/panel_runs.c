// The table of the runs on the open host, and the selected one's attempts on a time axis.
#include "attempts.h"
#include "columns.h"
#include "frame.h"
#include "jobs.h"
#include "marks.h"
#include "panels.h"
#include "times.h"

#include "model/outcome.h"

#include <stdlib.h>

#define TEXT_MOST_WIDTH 32
#define SPARK_LEAST_WIDTH 8
#define SPARK_MOST_WIDTH 24

typedef enum {
    RUN_NAME,
    RUN_SETTINGS,
    RUN_START,
    RUN_OUTCOME,
    RUN_ATTEMPTS,
    RUN_STEP,
    RUN_LOSS,
    RUN_BEST,
    RUN_CURVE,
    RUN_STEP_TIME,
    RUN_MFU,
    RUN_GOODPUT,
    RUN_TIME,
    RUN_COST,
    RUN_COLUMNS
} RunColumn;

static const ColumnKind COLUMNS[RUN_COLUMNS] = {
    [RUN_NAME] = {"run", 13},
    [RUN_SETTINGS] = {"settings", 12},
    [RUN_START] = {"start", 4},
    [RUN_OUTCOME] = {"outcome", 10},
    [RUN_ATTEMPTS] = {"attempts", 5, true},
    [RUN_STEP] = {"step", 9, true},
    [RUN_LOSS] = {"loss", 11, true},
    [RUN_BEST] = {"best", 3, true},
    [RUN_CURVE] = {"", 6},
    [RUN_STEP_TIME] = {"step time", 1, true},
    [RUN_MFU] = {"MFU", 2, true},
    [RUN_GOODPUT] = {"goodput", 8, true},
    [RUN_TIME] = {"time", 0, true},
    [RUN_COST] = {"cost", 7, true},
};

typedef struct {
    const Run *run;
    ShortText cells[RUN_COLUMNS];
} RunRow;

// A job that has logged no step has nothing to say that its own row does not.
static bool is_listed(const ViewContext *context, const Run *run) {
    bool is_here = run->host_id == NO_HOST_ID || run->host_id == context->track->id;
    return is_here && (!isnan(run->last_step) || run_attempt_total(run) > 1);
}

// The runs of the open host, the latest first.
typedef struct {
    const Run **items;
    int count;
    int selected; // a place in `items`, or -1
} ListedRuns;

// The caller frees `items`.
static ListedRuns list_runs(const ViewContext *context, const JobRecord *selected) {
    const RunList *all = &context->model->run_list;
    ListedRuns list = {.selected = -1};
    for (int i = all->count - 1; i >= 0; i--) {
        if (!is_listed(context, &all->items[i]))
            continue;
        if (all->items[i].serial == selected->run)
            list.selected = list.count;
        *APPEND(list.items, list.count) = &all->items[i];
    }
    return list;
}

// A time of day, or for a run that began over a day ago, an age.
static ShortText start_of(const Model *model, const Run *run) {
    double age_s = summary_age_s(model, run->start_ms);
    if (model->now.timing > TIMING_CLOCKED)
        return (ShortText){""};
    if (age_s * SECOND_MS >= DAY_MS)
        return text_short("%s ago", units_age(age_s).text);
    return times_without_seconds(units_local_time(run->start_wall_ms, false));
}

static RunRow row_of(const Model *model, const Run *run, const RunSummary *summary, const char *settings) {
    RunRow row = {.run = run};
    ShortText *cells = row.cells;
    cells[RUN_NAME] = text_short("%s", *summary->title ? summary->title : "--");
    cells[RUN_SETTINGS] = text_short("%s", settings);
    cells[RUN_START] = start_of(model, run);
    cells[RUN_OUTCOME] = text_short("%s", run_summary_outcome_words(summary));
    cells[RUN_ATTEMPTS] = text_short("%d", summary->attempts);
    cells[RUN_STEP] = run_summary_spell(summary, JOB_STEP, value_of(summary->last_step));
    cells[RUN_LOSS] = run_summary_spell(summary, JOB_LOSS, summary->loss);
    cells[RUN_BEST] = run_summary_spell(summary, JOB_LOSS, value_of(summary->best_loss));
    cells[RUN_STEP_TIME] = run_summary_spell(summary, JOB_STEP_TIME, value_of(summary->step_s));
    cells[RUN_MFU] = run_summary_spell(summary, JOB_MFU, value_of(summary->mfu_pct));
    cells[RUN_GOODPUT] = summary->goodput_words;
    if (!isnan(summary->duration_s))
        cells[RUN_TIME] = times_elapsed(summary->duration_s);
    cells[RUN_COST] = summary->usd_words;
    return row;
}

// The runs just off the page are summed up too, since a row's settings are those that differ from its neighbours'.
static void fill_rows(const Model *model, const ListedRuns *list, int first, RunRow *rows, int row_count) {
    int from = MAX(first - NEARBY_RUNS, 0);
    int count = MIN(first + row_count + NEARBY_RUNS, list->count) - from;
    RunSummary *summaries = mem_alloc((size_t)count * sizeof *summaries);
    const RunSummary **nearby = mem_alloc((size_t)count * sizeof(const RunSummary *));
    for (int i = 0; i < count; i++) {
        summaries[i] = run_summarize(model, list->items[from + i]);
        nearby[i] = &summaries[i];
    }
    for (int i = 0; i < row_count; i++) {
        char settings[JOB_SETTINGS_SIZE];
        run_summary_differing_settings(nearby, count, first + i - from, settings);
        rows[i] = row_of(model, list->items[first + i], nearby[first + i - from], settings);
    }
    free(nearby);
    free(summaries);
}

// The loss's sparkline gets the width that is left.
static Columns lay_out(const Pen *pen, const RunRow *rows, int count) {
    Columns layout = {.kinds = COLUMNS, .count = RUN_COLUMNS};
    for (int i = 0; i < count; i++)
        columns_widen(&layout, pen, rows[i].cells, TEXT_MOST_WIDTH);
    if (layout.widths[RUN_LOSS])
        layout.widths[RUN_CURVE] = SPARK_LEAST_WIDTH;
    int spare = columns_fit(&layout, pen->area.width);
    if (layout.widths[RUN_CURVE])
        layout.widths[RUN_CURVE] = MIN(SPARK_LEAST_WIDTH + spare, SPARK_MOST_WIDTH);
    return layout;
}

static void draw_curve(const Model *model, const Pen *pen, const Run *run, int width) {
    static const LaneSet no_readings = {0};
    Axis axis = attempts_axis(run, width);
    double *losses = attempts_figure_by_column(model, run, JOB_LOSS, &axis);
    Plot plot = {.lane.set = &no_readings, .earlier = losses, .gradient = GRADIENT_LOSS, .height = 1};
    plot.scale = chart_fit(&plot, &axis, SCALE_RANGE);
    chart_plot(pen, &plot, &axis);
    free(losses);
}

static Ink ink_of(const RunRow *row, RunColumn column) {
    if (!*row->cells[column].text)
        return INK_LABEL;
    bool tells_failure = column == RUN_OUTCOME && outcome_is_failure(run_last_attempt(row->run)->outcome);
    return tells_failure ? INK_CRITICAL : INK_TEXT;
}

static void draw_row(const Model *model, Pen *pen, const Columns *layout, const RunRow *row, bool selected) {
    if (selected)
        pen_glyph(pen, INK_KEY, U'▸', '>');
    pen_to(pen, COLUMNS_MARKER_WIDTH);
    for (RunColumn column = 0; column < RUN_COLUMNS; column++) {
        const char *text = *row->cells[column].text ? row->cells[column].text : "--";
        if (column == RUN_CURVE && layout->widths[column])
            draw_curve(model, pen, row->run, layout->widths[column]);
        columns_draw_cell(pen, layout, (int)column, ink_of(row, column), column == RUN_CURVE ? "" : text);
    }
    pen_newline(pen);
}

// A click on a run selects the job of its last attempt.
static void add_target(const Pen *row, const JobList *jobs, const Run *run) {
    for (int i = 0; i < jobs->count; i++)
        if (jobs->items[i]->serial == run_last_attempt(run)->job)
            pen_target(row, row->area.width, TARGET_JOB, i);
}

static void draw_table(const ViewContext *context, Pen *pen, const JobList *jobs, const ListedRuns *list,
                       int most_rows) {
    int first = MAX(list->selected, 0) / most_rows * most_rows;
    int shown = MIN(list->count - first, most_rows);
    RunRow *rows = mem_alloc((size_t)shown * sizeof *rows);
    fill_rows(context->model, list, first, rows, shown);
    Columns layout = lay_out(pen, rows, shown);
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%d run%s%s", list->count, text_plural(list->count),
                summary_cost_scope(context->model).text);
    if (shown < list->count)
        frame_title_right(&rule, INK_KEY, text_short("%d-%d of %d", first + 1, first + shown, list->count).text);
    columns_draw_titles(pen, &layout);
    for (int i = 0; i < shown; i++) {
        Pen start = *pen;
        draw_row(context->model, pen, &layout, &rows[i], list->count > 1 && first + i == list->selected);
        add_target(&start, jobs, rows[i].run);
    }
    free(rows);
}

// Only a run whose attempts have times has an axis.
static void draw_attempts(const ViewContext *context, Pen *pen, const Run *run) {
    const Model *model = context->model;
    Goodput goodput = run_goodput(&model->run_list, run);
    if (isnan(goodput.duration_s))
        return;
    Axis axis = attempts_axis(run, pen->area.width - 1);
    Pen rule = frame_rule(pen);
    frame_title(&rule, INK_HEADING, "%d attempts", run_attempt_total(run));
    frame_title(&rule, INK_LABEL, "%s", run_title(run));
    pen_glyph(pen, INK_DIVIDER, U'│', '|');
    attempts_draw_band(model, *pen, run, &axis);
    pen_newline(pen);
    marks_draw_axis(context, pen, &axis, context->job_among_others);
    attempts_draw_times(model, pen, &goodput);
}

void runlist_draw(const ViewContext *context, Pen *pen, const JobList *jobs, int most_rows) {
    const JobRecord *selected = jobs->items[jobs->selected];
    const Run *restarted = attempts_restarted_run(context->model, selected);
    ListedRuns list = list_runs(context, selected);
    if (list.count > 1 || (list.count && run_attempt_total(list.items[0]) > 1))
        draw_table(context, pen, jobs, &list, most_rows);
    if (restarted)
        draw_attempts(context, pen, restarted);
    free(list.items);
}
