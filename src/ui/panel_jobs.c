// The table of a host's jobs. A narrow screen drops the columns of least worth.
#include "frame.h"
#include "jobs.h"
#include "panels.h"
#include "times.h"

#include <stdlib.h>

#define MARKER_WIDTH 2
#define TEXT_MOST_WIDTH 16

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

static const struct {
    const char *title;
    int worth;
    bool number;
} COLUMNS[COLUMN_COUNT] = {
    [COLUMN_PID] = {"pid", 11, true},      [COLUMN_USER] = {"user", 7},       [COLUMN_NAME] = {"name", 8},
    [COLUMN_KIND] = {"kind", 0},           [COLUMN_CORES] = {"cores", 10},    [COLUMN_BUSY] = {"busy", 12, true},
    [COLUMN_MXU] = {"MXU", 4, true},       [COLUMN_HBM] = {"HBM", 3, true},   [COLUMN_CPU] = {"CPU", 2, true},
    [COLUMN_MEMORY] = {"memory", 1, true}, [COLUMN_TIME] = {"time", 5, true}, [COLUMN_COST] = {"cost", 6, true},
    [COLUMN_FINDING] = {"finding", 9},
};

typedef struct {
    const JobRecord *record;
    const JobTrack *running; // or NULL
    const Finding *worst;    // or NULL
    const char *command;
    ShortText cells[COLUMN_COUNT];
} JobRow;

// A width of 0 leaves a column out.
typedef struct {
    int widths[COLUMN_COUNT], gap;
} JobTableLayout;

static int by_place(const void *left, const void *right) {
    const JobRecord *a = *(const JobRecord *const *)left, *b = *(const JobRecord *const *)right;
    return a->last_ms != b->last_ms ? (a->last_ms < b->last_ms) - (a->last_ms > b->last_ms) : b->serial - a->serial;
}

JobList joblist_of(const ViewContext *context) {
    const Model *model = context->model;
    JobList list = {0};
    for (int i = 0; i < model->job_count; i++)
        if (jobs_runs_here(context, &model->jobs[i]))
            *APPEND(list.items, list.count) = &model->jobs[i].record;
    list.running = list.count;
    for (int i = 0; i < jobs_record_count(model); i++) {
        const JobRecord *record = jobs_record_at(model, i);
        bool gone = record->ended || i < model->past_jobs.count;
        if (gone && (record->host_id == NO_HOST_ID || record->host_id == context->track->id))
            *APPEND(list.items, list.count) = record;
    }
    if (list.count)
        qsort(list.items + list.running, (size_t)(list.count - list.running), sizeof *list.items, by_place);
    for (int i = 0; i < list.count; i++)
        if (i < list.running ? list.items[i] == &context->job->record : list.items[i]->serial == context->screen->job)
            list.selected = i;
    return list;
}

static const Finding *worst_finding(const JobTrack *job) {
    const Finding *worst = NULL;
    for (int i = 0; job && i < job->active_findings.count; i++) {
        const Finding *each = &job->active_findings.items[i];
        if (!worst || each->severity > worst->severity || (each->severity == worst->severity && each->id < worst->id))
            worst = each;
    }
    return worst;
}

static ShortText bytes_of(Value value, double unit) {
    return value_good(value) ? units_bytes(value.number * unit) : text_short("--");
}

static JobRow row_of(const ViewContext *context, const JobRecord *record, bool runs) {
    const JobTrack *track = jobs_find_track(context->model, record->serial);
    const Job *job = &record->job;
    const Process *process = runs && job->pid && !job->orphaned ? host_process(context->host, job->pid) : NULL;
    Totals totals = summary_record_totals(record);
    JobRow row = {record, runs ? track : NULL, worst_finding(track), process ? process->command : "", {{""}}};
    ShortText *cells = row.cells;
    cells[COLUMN_PID] = job->pid ? text_short("%d", job->pid) : text_short("--");
    cells[COLUMN_USER] = text_short("%s", job->user);
    cells[COLUMN_NAME] = text_short("%s", jobs_name(context, record));
    cells[COLUMN_KIND] = text_short("%s", JOB_KINDS[job->kind]);
    cells[COLUMN_CORES] = record->host_id == NO_HOST_ID ? text_short("all %d", totals.most_devices)
                          : runs ? device_set_spell((DeviceSet[]){device_set_of_job(context->host, job->id)})
                                 : device_set_spell(&record->devices);
    cells[COLUMN_BUSY] = units_percent(runs ? value_or_nan(job->figures[JOB_DUTY]) : mean_of(totals.duty));
    cells[COLUMN_MXU] = units_percent(runs ? value_or_nan(job->figures[JOB_MXU]) : mean_of(totals.mxu));
    if (runs) {
        Value cpu = job->figures[JOB_CPU];
        cells[COLUMN_HBM] = bytes_of(job->figures[JOB_HBM_USED], 1);
        cells[COLUMN_CPU] = value_good(cpu) ? text_short("%.0f%%", 100 * cpu.number) : text_short("--");
        cells[COLUMN_MEMORY] = bytes_of(job->figures[JOB_MEMORY], MIB);
    }
    // A job that was there first, and whose start is not known, has run for longer than it was seen.
    bool whole = record->seen_starting || value_good(job->started_wall_s);
    cells[COLUMN_TIME] = text_short("%s%s", times_elapsed(record->run_s).text, whole ? "" : "+");
    cells[COLUMN_COST] = isnan(totals.usd) ? text_short("--") : units_usd(totals.usd);
    cells[COLUMN_FINDING] = text_short("%s", row.worst ? FINDING_IDS[row.worst->id] : "");
    return row;
}

static int width_of(const JobTableLayout *layout) {
    int width = MARKER_WIDTH - layout->gap;
    for (JobColumn column = 0; column < COLUMN_COUNT; column++)
        width += layout->widths[column] ? layout->widths[column] + layout->gap : 0;
    return width;
}

static JobTableLayout lay_out(const Pen *pen, const JobRow *rows, int count) {
    JobTableLayout layout = {.gap = 2};
    int longest_name = 0;
    for (const JobRow *row = rows; row < rows + count; row++) {
        longest_name = MAX(longest_name, pen_width(pen, row->command));
        for (JobColumn column = 0; column < COLUMN_COUNT; column++) {
            int width = pen_width(pen, row->cells[column].text);
            if (!width)
                continue;
            width = COLUMNS[column].number ? width : MIN(width, TEXT_MOST_WIDTH) + 2 * (column == COLUMN_FINDING);
            layout.widths[column] = MAX(layout.widths[column], MAX(width, pen_width(pen, COLUMNS[column].title)));
        }
    }
    layout.gap -= width_of(&layout) > pen->area.width;
    for (int worth = 0; worth < COLUMN_COUNT && width_of(&layout) > pen->area.width; worth++)
        for (JobColumn column = 0; column < COLUMN_COUNT; column++)
            layout.widths[column] *= COLUMNS[column].worth != worth;
    int *name = &layout.widths[COLUMN_NAME];
    if (*name)
        *name = CLAMP(longest_name, *name, *name + pen->area.width - width_of(&layout));
    return layout;
}

static void draw_cell(Pen *pen, const JobTableLayout *layout, JobColumn column, Ink ink, const char *text) {
    if (layout->widths[column]) {
        (COLUMNS[column].number ? pen_right : pen_left)(pen, ink, layout->widths[column], text);
        pen->x += layout->gap;
    }
}

static void draw_row(Pen *pen, const JobTableLayout *layout, const JobRow *row, bool selected) {
    Ink ink = row->running ? INK_TEXT : INK_LABEL;
    if (selected)
        pen_glyph(pen, INK_KEY, U'▸', '>');
    pen_to(pen, MARKER_WIDTH);
    for (JobColumn column = 0; column < COLUMN_FINDING; column++) {
        bool commanded = column == COLUMN_NAME && *row->command && layout->widths[column] >= TEXT_MOST_WIDTH;
        draw_cell(pen, layout, column, ink, commanded ? row->command : row->cells[column].text);
    }
    if (row->worst && layout->widths[COLUMN_FINDING]) {
        frame_sign(pen, summary_tone(row->worst->severity));
        pen_text(pen, ink, row->cells[COLUMN_FINDING].text);
    }
    if (selected)
        pen_select_row(pen);
    pen_newline(pen);
}

static Strip dropped_from(const JobTableLayout *layout, const JobRow *row) {
    Strip dropped = {0};
    for (JobColumn column = 0; column < COLUMN_FINDING; column++)
        if (!layout->widths[column] && *row->cells[column].text)
            strip_add(&dropped, 0, COLUMNS[column].title, INK_TEXT, row->cells[column], NULL);
    return dropped;
}

static void draw_title(Pen *pen, const JobList *list, int first, int shown) {
    Pen rule = frame_rule(pen);
    int ended = list->count - list->running;
    frame_title(&rule, INK_HEADING, "%d job%s running", list->running, text_plural(list->running));
    if (shown < list->count)
        frame_title_right(&rule, INK_KEY, text_short("%d-%d of %d", first + 1, first + shown, list->count).text);
    if (ended)
        frame_title(&rule, INK_LABEL, "%d ended", ended);
}

Strip joblist_draw(const ViewContext *context, Pen *pen, const JobList *list, int most_rows) {
    int first = list->selected / most_rows * most_rows, shown = MIN(list->count - first, most_rows);
    JobRow *rows = mem_alloc((size_t)shown * sizeof *rows);
    for (int i = 0; i < shown; i++)
        rows[i] = row_of(context, list->items[first + i], first + i < list->running);
    JobTableLayout layout = lay_out(pen, rows, shown);
    draw_title(pen, list, first, shown);
    pen_to(pen, MARKER_WIDTH);
    for (JobColumn column = 0; column < COLUMN_COUNT; column++)
        draw_cell(pen, &layout, column, INK_LABEL, COLUMNS[column].title);
    pen_newline(pen);
    for (int i = 0; i < shown; i++) {
        if (first + i == list->running) {
            pen_to(pen, MARKER_WIDTH);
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
