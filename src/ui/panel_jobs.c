// The table of a host's jobs. A narrow screen drops the columns of least worth.
#include "columns.h"
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include <stdlib.h>

#define TEXT_MOST_WIDTH 16
// A finding's sign and the space after it.
#define SIGN_WIDTH 2

typedef enum {
    COLUMN_PID,
    COLUMN_USER,
    COLUMN_NAME,
    COLUMN_KIND,
    COLUMN_CORES,
    COLUMN_BUSY,
    COLUMN_MXU,
    COLUMN_HBM,
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_TIME,
    COLUMN_COST,
    COLUMN_FINDING,
    COLUMN_COUNT
} JobColumn;

static const ColumnKind COLUMNS[COLUMN_COUNT] = {
    [COLUMN_PID] = {"pid", 11, true},      [COLUMN_USER] = {"user", 7},       [COLUMN_NAME] = {"name", 8},
    [COLUMN_KIND] = {"kind", 0},           [COLUMN_CORES] = {"cores", 10},    [COLUMN_BUSY] = {"busy", 12, true},
    [COLUMN_MXU] = {"MXU", 4, true},       [COLUMN_HBM] = {"HBM", 3, true},   [COLUMN_CPU] = {"CPU", 2, true},
    [COLUMN_MEMORY] = {"memory", 1, true}, [COLUMN_TIME] = {"time", 5, true}, [COLUMN_COST] = {"cost", 6, true},
    [COLUMN_FINDING] = {"finding", 9},
};

typedef struct {
    bool runs;
    const Finding *worst; // or NULL
    const char *command;  // it replaces the name where there is room; "" if it is not known
    ShortText cells[COLUMN_COUNT];
} JobRow;

static int latest_first(const void *left, const void *right) {
    const JobRecord *a = *(const JobRecord *const *)left, *b = *(const JobRecord *const *)right;
    if (a->last_ms == b->last_ms)
        return b->serial - a->serial;
    return a->last_ms > b->last_ms ? -1 : 1;
}

static bool is_selected(const ViewContext *context, const JobRecord *record, bool runs) {
    return runs ? record == &context->job->record : record->serial == context->screen->job;
}

JobList joblist_of(const ViewContext *context) {
    const Model *model = context->model;
    JobList list = {0};
    for (int i = 0; i < model->job_count; i++)
        if (jobs_runs_here(context, &model->jobs[i]))
            *APPEND(list.items, list.count) = &model->jobs[i].record;
    list.running = list.count;
    for (int i = 0; i < model_record_count(model); i++) {
        const JobRecord *record = model_record_at(model, i);
        bool gone = record->ended || i < model->past_jobs.count;
        if (gone && jobs_belongs_here(context, record))
            *APPEND(list.items, list.count) = record;
    }
    if (list.count)
        qsort(list.items + list.running, (size_t)(list.count - list.running), sizeof *list.items, latest_first);
    for (int i = 0; i < list.count; i++)
        if (is_selected(context, list.items[i], i < list.running))
            list.selected = i;
    return list;
}

// Among findings of one severity, the lower id is the worse.
static bool is_worse(const Finding *a, const Finding *b) {
    return a->severity == b->severity ? a->id < b->id : a->severity > b->severity;
}

static const Finding *worst_finding(const JobTrack *job) {
    const Finding *worst = NULL;
    for (int i = 0; job && i < job->active_findings.count; i++) {
        const Finding *each = &job->active_findings.items[i];
        if (!worst || is_worse(each, worst))
            worst = each;
    }
    return worst;
}

static ShortText bytes_of(Value value, double unit) {
    return value_good(value) ? units_bytes(value.number * unit) : text_short("--");
}

static ShortText cores_of(const Host *host, const JobRecord *record, const Totals *totals, bool runs) {
    if (jobs_spans_pod(record))
        return text_short("all %d", totals->most_devices);
    if (!runs)
        return device_set_spell(&record->devices);
    DeviceSet held_now = device_set_of_job(host, record->job.id);
    return device_set_spell(&held_now);
}

static void fill_current_figures(ShortText *cells, const Value *figures) {
    Value cpu = figures[JOB_CPU];
    cells[COLUMN_BUSY] = units_percent(value_or_nan(figures[JOB_DUTY]));
    cells[COLUMN_MXU] = units_percent(value_or_nan(figures[JOB_MXU]));
    cells[COLUMN_HBM] = bytes_of(figures[JOB_HBM_USED], 1);
    cells[COLUMN_CPU] = value_good(cpu) ? text_short("%.0f%%", 100 * cpu.number) : text_short("--");
    cells[COLUMN_MEMORY] = bytes_of(figures[JOB_MEMORY], MIB);
}

// A job that runs shows its figures of the moment, and one that has ended its means.
static JobRow row_of(const ViewContext *context, const JobRecord *record, bool runs) {
    const Job *job = &record->job;
    const Process *process = runs && job->pid && !job->orphaned ? host_process(context->host, job->pid) : NULL;
    Totals totals = summary_record_totals(record);
    JobRow row = {.runs = runs,
                  .worst = worst_finding(model_find_track(context->model, record->serial)),
                  .command = process ? process->command : ""};
    ShortText *cells = row.cells;
    cells[COLUMN_PID] = job->pid ? text_short("%d", job->pid) : text_short("--");
    cells[COLUMN_USER] = text_short("%s", job->user);
    cells[COLUMN_NAME] = text_short("%s", jobs_name(context, record));
    cells[COLUMN_KIND] = text_short("%s", JOB_KINDS[job->kind]);
    cells[COLUMN_CORES] = cores_of(context->host, record, &totals, runs);
    if (runs) {
        fill_current_figures(cells, job->figures);
    } else {
        cells[COLUMN_BUSY] = units_percent(mean_of(totals.duty));
        cells[COLUMN_MXU] = units_percent(mean_of(totals.mxu));
    }
    // A job that was there first, and whose start is not known, has run for longer than it was seen.
    bool knows_start = record->seen_starting || value_good(job->started_wall_s);
    cells[COLUMN_TIME] = text_short("%s%s", times_elapsed(record->run_s).text, knows_start ? "" : "+");
    cells[COLUMN_COST] = summary_usd_cell(context->model, totals.usd);
    cells[COLUMN_FINDING] = text_short("%s", row.worst ? FINDING_IDS[row.worst->id] : "");
    return row;
}

// The name gets the width that is left, for the command.
static Columns lay_out(const Pen *pen, const JobRow *rows, int count) {
    Columns layout = {.kinds = COLUMNS, .count = COLUMN_COUNT};
    int longest_command = 0;
    for (int i = 0; i < count; i++) {
        columns_widen(&layout, pen, rows[i].cells, TEXT_MOST_WIDTH);
        longest_command = MAX(longest_command, pen_width(pen, rows[i].command));
    }
    if (layout.widths[COLUMN_FINDING])
        layout.widths[COLUMN_FINDING] += SIGN_WIDTH;
    int spare = columns_fit(&layout, pen->area.width);
    int name_width = layout.widths[COLUMN_NAME];
    if (name_width)
        layout.widths[COLUMN_NAME] = CLAMP(longest_command, name_width, name_width + spare);
    return layout;
}

static void draw_row(Pen *pen, const Columns *layout, const JobRow *row, bool selected) {
    Ink ink = row->runs ? INK_TEXT : INK_LABEL;
    if (selected)
        pen_glyph(pen, INK_KEY, U'▸', '>');
    pen_to(pen, COLUMNS_MARKER_WIDTH);
    for (JobColumn column = 0; column < COLUMN_FINDING; column++) {
        bool shows_command = column == COLUMN_NAME && *row->command && layout->widths[column] >= TEXT_MOST_WIDTH;
        columns_draw_cell(pen, layout, (int)column, ink, shows_command ? row->command : row->cells[column].text);
    }
    if (row->worst && layout->widths[COLUMN_FINDING]) {
        frame_sign(pen, summary_tone(row->worst->severity));
        pen_text(pen, ink, row->cells[COLUMN_FINDING].text);
    }
    if (selected)
        pen_select_row(pen);
    pen_newline(pen);
}

// The figures of a row whose columns were left out.
static Strip dropped_from(const Columns *layout, const JobRow *row) {
    Strip dropped = {0};
    for (JobColumn column = 0; column < COLUMN_FINDING; column++)
        if (!layout->widths[column] && *row->cells[column].text)
            strip_add(&dropped, 0, COLUMNS[column].title, INK_TEXT, row->cells[column], NULL);
    return dropped;
}

static void draw_title(const Model *model, Pen *pen, const JobList *list, int first, int shown) {
    Pen rule = frame_rule(pen);
    int ended = list->count - list->running;
    frame_title(&rule, INK_HEADING, "%d job%s running", list->running, text_plural(list->running));
    if (shown < list->count)
        frame_title_right(&rule, INK_KEY, text_short("%d-%d of %d", first + 1, first + shown, list->count).text);
    if (ended)
        frame_title(&rule, INK_LABEL, "%d ended", ended);
    if (summary_part_of_slice(model))
        frame_title(&rule, INK_LABEL, "costs%s", summary_cost_scope(model).text);
}

Strip joblist_draw(const ViewContext *context, Pen *pen, const JobList *list, int most_rows) {
    int first = list->selected / most_rows * most_rows;
    int shown = MIN(list->count - first, most_rows);
    JobRow *rows = mem_alloc((size_t)shown * sizeof *rows);
    for (int i = 0; i < shown; i++)
        rows[i] = row_of(context, list->items[first + i], first + i < list->running);
    Columns layout = lay_out(pen, rows, shown);
    draw_title(context->model, pen, list, first, shown);
    columns_draw_titles(pen, &layout);
    for (int i = 0; i < shown; i++) {
        if (first + i == list->running) {
            pen_to(pen, COLUMNS_MARKER_WIDTH);
            pen_text(pen, INK_LABEL, "ended, with their means:");
            pen_newline(pen);
        }
        Pen start = *pen;
        draw_row(pen, &layout, &rows[i], list->count > 1 && first + i == list->selected);
        pen_target(&start, start.area.width, TARGET_JOB, first + i);
    }
    Strip dropped = dropped_from(&layout, &rows[list->selected - first]);
    free(rows);
    return dropped;
}
