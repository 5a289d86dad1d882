// Turns a CSV log's records into rows. A record holds one device, every device, or one figure of one device.
#include "csv_log.h"

#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_figures(CsvParser *parser, const CsvColumn *columns, LogRow *row) {
    for (int role = 0; role < MAIN_FIGURE_COUNT; role++)
        if (column_exists(&columns[role]) && !cells_read_figure(parser, role, &columns[role], &row->figures[role]))
            return false;
    bool has_only_idle = column_exists(&columns[ROLE_IDLE]) && !column_exists(&columns[FIGURE_DUTY]);
    if (!has_only_idle)
        return true;
    double idle_pct;
    if (!cells_read_figure(parser, ROLE_IDLE, &columns[ROLE_IDLE], &idle_pct))
        return false;
    row->figures[FIGURE_DUTY] = 100 - idle_pct;
    return true;
}

static bool read_device(CsvParser *parser, DeviceEntry *entry) {
    LogPass *pass = &parser->log->pass;
    bool has_chip_column = columns_have(&parser->columns, ROLE_CHIP);
    bool has_device_column = columns_have(&parser->columns, ROLE_DEVICE);
    int64_t chip = 0;
    if (!cells_read_id(parser, ROLE_CHIP, &chip))
        return false;
    entry->id = chip;
    entry->row.chip = (int)(chip % INT32_MAX);
    entry->whole_chip = has_chip_column && !has_device_column;
    pass->has_chips = has_chip_column && has_device_column;
    pass->own_csv = columns_have(&parser->columns, ROLE_SIMULATED);
    // In tputop's own CSV a device's number is the host's, and its chip changes when the generation is learnt.
    entry->group = pass->has_chips && !pass->own_csv ? chip : 0;
    return cells_read_id(parser, ROLE_DEVICE, &entry->id);
}

// Takes what a series' name says of its device.
static void take_owner(CsvParser *parser, const ColumnName *owner, DeviceEntry *entry) {
    if (*owner->host)
        entry->host = owner->host;
    if (*owner->tenant)
        entry->tenant = owner->tenant;
    if (owner->generation)
        entry->accelerator = owner->generation->name;
    if (owner->device < 0)
        return;
    entry->id = owner->device;
    entry->whole_chip = owner->whole_chip;
    entry->group = MAX(owner->chip, 0);
    entry->row.chip = (int)(entry->group % INT32_MAX);
    if (owner->chip >= 0)
        parser->log->pass.has_chips = true;
}

static bool add_device_row(CsvParser *parser, DeviceEntry *entry) {
    return read_figures(parser, parser->columns.roles, &entry->row) && read_device(parser, entry) &&
           log_add(parser->log, entry);
}

static bool has_any_figure(const LogRow *row) {
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        if (!isnan(row->figures[figure]))
            return true;
    return false;
}

// For a log with a column for each device. `shared` holds what the record says of them all.
static bool add_wide_rows(CsvParser *parser, const DeviceEntry *shared) {
    for (int i = 0; i < parser->columns.set_count; i++) {
        const DeviceColumns *set = &parser->columns.sets[i];
        DeviceEntry entry = *shared;
        if (!read_figures(parser, set->figures, &entry.row))
            return false;
        take_owner(parser, &set->owner, &entry);
        // Series that are sampled at other times leave each other's cells empty.
        entry.row.sparse = true;
        if (has_any_figure(&entry.row) && !log_add(parser->log, &entry))
            return false;
    }
    return true;
}

// The figure that a metric gives, or -1. As among columns, only the best name for each counts, so a better one that
// comes later has the file read again.
static int choose_metric(CsvParser *parser, const ColumnName *name) {
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        CsvColumn offered = parser->columns.roles[ROLE_VALUE];
        offered.rank = names_rank(name, figure, &offered.scale);
        if (offered.rank < 0)
            continue;
        CsvColumn *best = &parser->metrics[figure];
        if (column_is_better(&offered, best)) {
            if (column_exists(best))
                parser->log->pass.misread = true;
            parser->evidence[figure] = (RoleEvidence){0};
            *best = offered;
            TEXT_SET(best->name, cells_text(parser, ROLE_METRIC));
        }
        // A later header may have moved the column of values.
        best->index = offered.index;
        bool is_best = offered.rank == best->rank && offered.scale == best->scale;
        return is_best ? figure : -1;
    }
    return -1;
}

// Lists a metric as unused, unless it is listed already.
static void pass_over_metric(UnusedNames *unused, const char *metric) {
    if (unused->count > NAMED_UNUSED_LIMIT)
        return;
    char listed[sizeof unused->text + 4], sought[52];
    TEXT_FORMAT(listed, ", %s,", unused->text);
    TEXT_FORMAT(sought, ", %.44s,", metric);
    if (*metric && !strstr(listed, sought))
        unused_add(unused, metric);
}

// A row that names no device is its host's, unless the whole log is of one device.
static bool is_of_only_device(const CsvParser *parser, const char *metric) {
    bool tells_devices_apart = columns_name_devices(&parser->columns) || parser->numbered_metrics;
    return !tells_devices_apart && names_speak_of_tpus(metric);
}

// For a log with a row for each figure.
static bool add_metric_row(CsvParser *parser, DeviceEntry *entry) {
    const char *metric = cells_text(parser, ROLE_METRIC);
    char text[1024];
    TEXT_FORMAT(text, "%s %s", metric, cells_text(parser, ROLE_UNIT));
    ColumnName name = names_read(text, true);
    bool name_has_device = name.device >= 0;
    if (name_has_device && !parser->numbered_metrics) {
        // The rows so far were taken for those of the only device, which they are not.
        parser->numbered_metrics = true;
        if (parser->log->pass.row_count)
            parser->log->pass.misread = true;
    }
    bool cell_has_device = *cells_text(parser, ROLE_DEVICE) || *cells_text(parser, ROLE_CHIP);
    bool is_of_tpu = cell_has_device || name_has_device || is_of_only_device(parser, metric);
    int figure = is_of_tpu ? choose_metric(parser, &name) : -1;
    if (figure < 0) {
        pass_over_metric(&parser->unused_metrics, metric);
        return true;
    }
    double number;
    if (!cells_read_figure(parser, figure, &parser->metrics[figure], &number))
        return false;
    if (cell_has_device && !read_device(parser, entry))
        return false;
    entry->row.figures[figure] = isnan(number) ? ROW_NO_READING : number;
    entry->row.sparse = true;
    entry->series = figure;
    take_owner(parser, &name, entry);
    return log_add(parser->log, entry);
}

static bool read_pid(CsvParser *parser, LogRow *row) {
    int64_t pid = 0;
    bool has_pid = isdigit((unsigned char)*cells_text(parser, ROLE_PID));
    if (has_pid && !cells_read_id(parser, ROLE_PID, &pid))
        return false;
    row->pid = (int)(pid % INT32_MAX);
    return true;
}

// Spreadsheets translate TRUE, so anything but a known "no" counts.
static bool means_yes(const char *cell) {
    return *cell && !strchr("fFnN0-", *cell);
}

static bool read_row(CsvParser *parser) {
    const CsvColumns *columns = &parser->columns;
    DeviceEntry entry = log_entry(parser->table.line);
    if (!cells_read_time(parser, &entry.time) || !read_pid(parser, &entry.row))
        return false;
    parser->record_count++;
    entry.row.free = strcasecmp(cells_text(parser, ROLE_STATE), "free") == 0;
    entry.host = cells_text(parser, ROLE_HOST);
    char tenant[HOST_NAME_SIZE] = "";
    for (int i = 0; i < columns->tenant_count; i++)
        TEXT_APPEND(tenant, "%s%s", *tenant ? "/" : "", table_cell(&parser->table, columns->tenants[i]));
    entry.tenant = tenant;
    entry.accelerator = cells_text(parser, ROLE_ACCELERATOR);
    if (means_yes(cells_text(parser, ROLE_SIMULATED)))
        parser->log->pass.simulated = true;
    if (columns_have(columns, ROLE_VALUE))
        return add_metric_row(parser, &entry);
    if (columns->set_count)
        return add_wide_rows(parser, &entry);
    return add_device_row(parser, &entry);
}

static bool has_cell(const CsvTable *table, const char *text) {
    for (int i = 0; i < table->cell_count; i++)
        if (strcasecmp(table_cell(table, i), text) == 0)
            return true;
    return false;
}

// Logs that were joined each bring their header, and its columns may stand in another order.
static bool is_another_header(const CsvParser *parser) {
    const CsvTable *table = &parser->table;
    if (table->torn || table->cell_count < MIN(table->width, 3))
        return false;
    const char *time_cell = cells_text(parser, ROLE_TIME);
    if (isdigit((unsigned char)*time_cell) || !has_cell(table, parser->columns.roles[ROLE_TIME].name))
        return false;
    LogTime time;
    return times_read(time_cell, DATES_UNKNOWN, &time) == CELL_BAD;
}

// A wide file has a row for each time, even if no series has a value then. Nothing is lost by passing over it.
static bool is_empty_wide_row(const CsvParser *parser) {
    const CsvTable *table = &parser->table;
    bool has_every_cell = !table->torn && table->start_count >= table->width;
    return parser->columns.set_count && has_every_cell && table->cell_count == 1;
}

// `start` is where the current record starts.
static bool read_record(CsvParser *parser, TextPlace start) {
    CsvTable *table = &parser->table;
    TextFile *file = table->file;
    bool is_blank_or_comment = !table->cell_count || *table_cell(table, 0) == '#';
    if (is_blank_or_comment)
        return true;
    if (is_another_header(parser)) {
        text_file_seek(file, start);
        return parser->read_header(&parser->columns, table, parser->log);
    }
    bool is_note = table->cell_count == 1 || !strpbrk(cells_text(parser, ROLE_TIME), DIGITS);
    if (table->torn || is_note) {
        if (!is_empty_wide_row(parser))
            parser->log->pass.skipped_rows++;
        return true;
    }
    if (table->cell_count > table->width)
        return FAIL(
            file->error,
            "%s line %ld has %d cells, but the header has %d: quote cells that hold a '%c', and close each quote",
            file->path, table->line, table->cell_count, table->width, table->separator);
    return read_row(parser);
}

static bool read_pass(void *reader) {
    CsvParser *parser = reader;
    const TextFile *file = &parser->log->file;
    parser->record_count = 0;
    parser->unused_metrics = (UnusedNames){0};
    if (!parser->read_header(&parser->columns, &parser->table, parser->log))
        return false;
    for (TextPlace start = file->at; table_next(&parser->table); start = file->at)
        if (!read_record(parser, start))
            return false;
    if (file->failed)
        return false;
    if (!parser->unused_metrics.count)
        return true;
    notes_add(&parser->log->pass.notes, "Metrics that were not used: %s.", parser->unused_metrics.text);
    if (!parser->log->pass.row_count)
        return FAIL(file->error, "%s has no TPU figure among its metrics: %s", file->path, parser->unused_metrics.text);
    return true;
}

bool rows_read(Log *log, HeaderReader *read_header) {
    CsvParser parser = {.log = log, .read_header = read_header, .table.file = &log->file};
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        parser.metrics[figure].index = -1;
    bool ok = log_read(log, read_pass, &parser) && cells_check_units(&parser);
    if (parser.binary_units)
        notes_add(&log->pass.notes,
                  "MB and GB were read as MiB and GiB, since only then does the HBM total match a TPU's.");
    table_free(&parser.table);
    columns_reset(&parser.columns);
    return ok;
}
