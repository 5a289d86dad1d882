// The CSV of Cloud Monitoring's Metrics Explorer: a column a series, a row for each label, and then a row a time.
#include "csv_log.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FIRST_CELL "TimeSeries ID"

static bool is_first_row(const char *line) {
    return strncasecmp(line + (*line == '"'), FIRST_CELL, strlen(FIRST_CELL)) == 0;
}

static bool recognises(TextFile *file) {
    for (const char *line; file->at.line < HEADER_LINE_LIMIT && (line = text_file_next(file));)
        if (is_first_row(line))
            return true;
    return false;
}

typedef struct {
    ColumnName name;
    int figure;
} ExplorerSeries;

// Stops before the first row that starts with a time.
static void read_labels(CsvTable *table, ExplorerSeries *series) {
    LogTime time;
    TextPlace place = table->file->at;
    for (; table_next(table) && times_read(table_cell(table, 0), DATES_UNKNOWN, &time) == CELL_BAD &&
           !strspn(table_cell(table, 0), DIGITS);
         place = table->file->at)
        for (int i = 1; i < table->width; i++) {
            const char *key = table_cell(table, 0), *value = table_cell(table, i);
            names_take_label(&series[i].name, key, value);
            if (series[i].figure < 0 && strcasestr(key, "metric"))
                series[i].figure = names_figure_in(value);
        }
    text_file_seek(table->file, place);
}

static bool assign(CsvColumns *columns, const CsvTable *table, ExplorerSeries *series, Log *log) {
    const char *path = table->file->path;
    int by_file = names_figure_in(basename(path));
    bool named_by_file = false;
    for (int i = 1; i < table->width; i++) {
        ColumnName *name = &series[i].name;
        if (name->device < 0 && name->chip < 0)
            return FAIL(table->file->error,
                        "%s: the series in column %d has no accelerator_id: export one a chip, without aggregation",
                        path, i + 1);
        named_by_file |= series[i].figure < 0;
        int figure = series[i].figure < 0 ? by_file : series[i].figure;
        if (figure < 0)
            return FAIL(table->file->error,
                        "%s does not name its metric: put duty, tensorcore, bandwidth or memory in the file's name",
                        path);
        name->device = MAX(name->device, 0);
        CsvColumn *column = &columns_set_of(columns, name)->figures[figure];
        // A chip gets a new series with each job, which is no second chip.
        if (column->index >= 0)
            column = &columns_add_set(columns, name)->figures[figure];
        *column = (CsvColumn){.index = i};
        TEXT_FORMAT(column->name, "%d, read as %s", i + 1, FIGURES[figure].key);
    }
    if (named_by_file)
        notes_add(&log->pass.notes,
                  "Metrics Explorer's file does not name its metric: it was read as %s, by the file's name.",
                  FIGURES[by_file].key);
    return true;
}

static bool read_header(CsvColumns *columns, CsvTable *table, Log *log) {
    columns_reset(columns);
    columns->roles[ROLE_TIME] = (CsvColumn){.name = FIRST_CELL};
    const char *line;
    while ((line = text_file_next(table->file)) && !is_first_row(line))
        continue;
    const char *separator = line ? strpbrk(line, ",;\t") : NULL;
    if (!separator)
        return !table->file->failed && FAIL(table->file->error, "%s holds no series", table->file->path);
    table->separator = *separator;
    table_split(table, line);
    table->width = table->cell_count;
    ExplorerSeries *series = mem_alloc((size_t)table->width * sizeof *series);
    for (int i = 0; i < table->width; i++)
        series[i] = (ExplorerSeries){.name = {.chip = -1, .device = -1}, .figure = -1};
    read_labels(table, series);
    bool ok = !table->file->failed && assign(columns, table, series, log);
    free(series);
    return ok;
}

static bool read_explorer(Log *log) {
    return rows_read(log, read_header);
}

const Importer EXPLORER_IMPORTER = {recognises, read_explorer};
