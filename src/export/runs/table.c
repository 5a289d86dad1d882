// Makes the rows of a table of runs, and puts them in order.
#include "export/run_table.h"

#include "../shared/json_parts.h"
#include "../shared/run_json.h"
#include "base/mem.h"
#include "columns.h"
#include "model/job_lookup.h"
#include "model/progress.h"

#include <stdlib.h>
#include <string.h>

static void write_details(const Model *model, const Run *run, Buf *out) {
    const JobRecord *record = run_summary_main_record(model, run);
    Job job = {0};
    if (record) {
        job = record->job;
        progress_of_record(model, record, job.figures);
    }
    export_json_attempts(model, run, out);
    export_json_figure_group(&job, METRIC_PROGRESS, out);
    export_json_goodput(model, run, out);
}

static void add_places(const Model *model, const Run *run, RunTableRow *row) {
    for (const RunAttempt *attempt = run->attempts; attempt <= run_last_attempt(run); attempt++) {
        AttemptPlace *place = APPEND(row->places, row->place_count);
        place->from_ms = attempt->start_ms;
        place->to_ms = attempt->end_ms;
        const JobRecord *record = model_find_record(model, attempt->job);
        if (!record)
            continue;
        place->job_id = record->job.id;
        place->job_goes_on = record->run != run->serial;
        place->devices = record->devices;
    }
}

void run_table_add(RunTable *table, const Model *model) {
    const RunList *list = &model->run_list;
    for (int i = 0; i < list->count; i++) {
        const Run *run = &list->items[i];
        RunTableRow *row = APPEND(table->rows, table->count);
        row->run = run_summarize(model, run);
        if (model->now.scope == SCOPE_FLEET && run->host_id != NO_HOST_ID)
            TEXT_SET(row->host, model->roster.members[run->host_id].name);
        add_places(model, run, row);
        write_details(model, run, &row->details);
    }
    if (list->dropped)
        notes_add(&table->notes, "The oldest %d runs are past the limit of %d, and are left out.", list->dropped,
                  RUN_LIMIT);
}

void run_table_take(RunTable *table, RunTable *other) {
    for (int i = 0; i < other->count; i++)
        *APPEND(table->rows, table->count) = other->rows[i];
    for (int i = 0; i < other->notes.count; i++)
        notes_add(&table->notes, "%s", other->notes.lines[i].text);
    free(other->rows);
    *other = (RunTable){0};
}

void run_table_remove(RunTable *table, int index) {
    free(table->rows[index].places);
    buf_free(&table->rows[index].details);
    REMOVE(table->rows, table->count, index);
}

void run_table_free(RunTable *table) {
    while (table->count)
        run_table_remove(table, table->count - 1);
    free(table->rows);
    *table = (RunTable){0};
}

// Runs without dates come first, and keep the order of their files.
static int compare_starts(const void *left, const void *right) {
    const RunTableRow *a = left, *b = right;
    if (a->run.start_wall_ms != b->run.start_wall_ms)
        return a->run.start_wall_ms < b->run.start_wall_ms ? -1 : 1;
    return a->number - b->number;
}

static void number_in_order(RunTable *table) {
    for (int i = 0; i < table->count; i++)
        table->rows[i].number = i + 1;
}

void run_table_number(RunTable *table) {
    if (!table->count)
        return;
    number_in_order(table);
    qsort(table->rows, (size_t)table->count, sizeof *table->rows, compare_starts);
    number_in_order(table);
    const RunSummary **runs = mem_alloc((size_t)table->count * sizeof(const RunSummary *));
    for (int i = 0; i < table->count; i++)
        runs[i] = &table->rows[i].run;
    for (int i = 0; i < table->count; i++)
        run_summary_differing_settings(runs, table->count, i, table->rows[i].differing);
    free(runs);
}

// What is not known comes last.
static int compare_numbers(double a, double b) {
    if (isnan(a) || isnan(b))
        return (isnan(a) != 0) - (isnan(b) != 0);
    return (a > b) - (a < b);
}

static int compare_by_column(const void *left, const void *right, void *context) {
    const RunTableRow *a = left, *b = right;
    const RunTableColumn *column = context;
    double sign = column->highest_first ? -1 : 1;
    int order = column->number ? compare_numbers(sign * column->number(a), sign * column->number(b))
                               : strverscmp(column->cell(a).text, column->cell(b).text);
    return order ? order : a->number - b->number;
}

static double setting_number(const RunTableRow *row, const char *key) {
    ShortText value = job_settings_get(row->run.settings, key);
    double number;
    if (text_to_number(value.text, &number))
        return number;
    return *value.text ? (double)text_equal(value.text, "true") : NAN;
}

static int compare_by_setting(const void *left, const void *right, void *key) {
    const RunTableRow *a = left, *b = right;
    int order = compare_numbers(setting_number(a, key), setting_number(b, key));
    return order ? order : a->number - b->number;
}

static bool has_setting(const RunTable *table, const char *key) {
    for (int i = 0; i < table->count; i++)
        if (*job_settings_get(table->rows[i].run.settings, key).text)
            return true;
    return false;
}

bool run_table_sort(RunTable *table, const char *key, Error *error) {
    char keys[300] = "";
    for (const RunTableColumn *column = RUN_TABLE_COLUMNS; column->title; column++) {
        if (!column->key)
            continue;
        TEXT_APPEND(keys, "%s, ", column->key);
        if (!text_equal(key, column->key) && !text_equal(key, column->field))
            continue;
        RunTableColumn chosen = *column;
        if (table->count)
            qsort_r(table->rows, (size_t)table->count, sizeof *table->rows, compare_by_column, &chosen);
        return true;
    }
    if (!has_setting(table, key))
        return FAIL(error, "--sort: \"%s\" is none of %sor a run's setting", text_safe_to_quote(key).text, keys);
    ShortText setting = text_short("%s", key);
    qsort_r(table->rows, (size_t)table->count, sizeof *table->rows, compare_by_setting, setting.text);
    return true;
}
