// Reads the header of the CSV that Cloud Monitoring's Metrics Explorer exports. That has a column for each series, and
// a row for each label before the row for each time.
#include "csv_log.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FIRST_CELL "TimeSeries ID"

static bool is_first_row(const char *line) {
    if (*line == '"')
        line++;
    return strncasecmp(line, FIRST_CELL, strlen(FIRST_CELL)) == 0;
}

static bool recognises(TextFile *file) {
    while (file->at.line < HEADER_LINE_LIMIT) {
        const char *line = text_file_next(file);
        if (!line)
            return false;
        if (is_first_row(line))
            return true;
    }
    return false;
}

// What the label rows say of one column.
typedef struct {
    ColumnName name;
    int figure; // or -1
} ExplorerSeries;

static bool is_label_row(const CsvTable *table) {
    const char *first = table_cell(table, 0);
    LogTime time;
    return !strspn(first, DIGITS) && times_read(first, DATES_UNKNOWN, &time) == CELL_BAD;
}

// Stops before the first row that starts with a time.
static void read_labels(CsvTable *table, ExplorerSeries *series) {
    TextPlace after_labels = table->file->at;
    while (table_next(table) && is_label_row(table)) {
        const char *key = table_cell(table, 0);
        for (int i = 1; i < table->width; i++) {
            const char *value = table_cell(table, i);
            names_take_label(&series[i].name, key, value);
            if (series[i].figure < 0 && strcasestr(key, "metric"))
                series[i].figure = names_figure_in(value);
        }
        after_labels = table->file->at;
    }
    text_file_seek(table->file, after_labels);
}

static void add_column(CsvColumns *columns, const ColumnName *name, int figure, int index) {
    CsvColumn *column = &columns_set_of(columns, name)->figures[figure];
    // A chip gets a new series with each job, which is no second chip.
    if (column_exists(column))
        column = &columns_add_set(columns, name)->figures[figure];
    *column = (CsvColumn){.index = index};
    TEXT_FORMAT(column->name, "%d, read as %s", index + 1, FIGURES[figure].key);
}

static bool add_columns(CsvColumns *columns, const CsvTable *table, ExplorerSeries *series, Log *log) {
    const char *path = table->file->path;
    int figure_by_file = names_figure_in(basename(path));
    bool named_by_file = false;
    for (int i = 1; i < table->width; i++) {
        ColumnName *name = &series[i].name;
        if (name->device < 0 && name->chip < 0)
            return FAIL(table->file->error,
                        "%s: the series in column %d has no accelerator_id: export one series for each chip, without "
                        "aggregation",
                        path, i + 1);
        int figure = series[i].figure;
        if (figure < 0) {
            figure = figure_by_file;
            named_by_file = true;
        }
        if (figure < 0)
            return FAIL(table->file->error,
                        "%s does not name its metric: put duty, tensorcore, bandwidth or memory in the file's name",
                        path);
        name->device = MAX(name->device, 0);
        add_column(columns, name, figure, i);
    }
    if (named_by_file)
        notes_add(&log->pass.notes,
                  "Metrics Explorer's file does not name its metric: it was read as %s, by the file's name.",
                  FIGURES[figure_by_file].key);
    return true;
}

static bool read_header(CsvColumns *columns, CsvTable *table, Log *log) {
    TextFile *file = table->file;
    columns_reset(columns);
    columns->roles[ROLE_TIME] = (CsvColumn){.name = FIRST_CELL};
    const char *line = text_file_next(file);
    while (line && !is_first_row(line))
        line = text_file_next(file);
    if (file->failed)
        return false;
    const char *separator = line ? strpbrk(line, ",;\t") : NULL;
    if (!separator)
        return FAIL(file->error, "%s holds no series", file->path);
    table->separator = *separator;
    table_split(table, line);
    table->width = table->cell_count;
    ExplorerSeries *series = mem_alloc((size_t)table->width * sizeof *series);
    for (int i = 0; i < table->width; i++)
        series[i] = (ExplorerSeries){.name = {.chip = -1, .device = -1}, .figure = -1};
    read_labels(table, series);
    bool ok = !file->failed && add_columns(columns, table, series, log);
    free(series);
    return ok;
}

static bool read_explorer(Log *log) {
    return rows_read(log, read_header);
}

const Importer EXPLORER_IMPORTER = {.recognises = recognises, .read = read_explorer};
