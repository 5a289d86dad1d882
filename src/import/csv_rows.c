// Turns a log's records into rows.
#include "csv_log.h"

#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_figures(CsvParser *parser, const CsvColumn *columns, LogRow *row) {
    for (int role = 0; role < MAIN_FIGURE_COUNT; role++)
        if (columns[role].index >= 0 && !cells_read_figure(parser, role, &columns[role], &row->figures[role]))
            return false;
    if (columns[ROLE_IDLE].index < 0 || columns[FIGURE_DUTY].index >= 0)
        return true;
    bool ok = cells_read_figure(parser, ROLE_IDLE, &columns[ROLE_IDLE], &row->figures[FIGURE_DUTY]);
    row->figures[FIGURE_DUTY] = 100 - row->figures[FIGURE_DUTY];
    return ok;
}

static bool read_device(CsvParser *parser, DeviceEntry *entry) {
    const CsvColumn *roles = parser->columns.roles;
    int64_t chip = 0;
    if (!cells_read_id(parser, ROLE_CHIP, &chip))
        return false;
    entry->id = chip;
    entry->row.chip = (int)(chip % INT32_MAX);
    entry->whole_chip = roles[ROLE_CHIP].index >= 0 && roles[ROLE_DEVICE].index < 0;
    parser->log->pass.has_chips = roles[ROLE_CHIP].index >= 0 && roles[ROLE_DEVICE].index >= 0;
    parser->log->pass.own_csv = roles[ROLE_SIMULATED].index >= 0;
    // In tputop's own CSV a device's number is the host's, and its chip changes when the generation is learnt.
    entry->group = parser->log->pass.has_chips && !parser->log->pass.own_csv ? chip : 0;
    return cells_read_id(parser, ROLE_DEVICE, &entry->id);
}

// Takes what a series' name says of its device.
static void take_owner(CsvParser *parser, const ColumnName *owner, DeviceEntry *entry) {
    entry->host = *owner->host ? owner->host : entry->host;
    entry->tenant = *owner->tenant ? owner->tenant : entry->tenant;
    entry->accelerator = owner->generation ? owner->generation->name : entry->accelerator;
    if (owner->device < 0)
        return;
    entry->id = owner->device;
    entry->whole_chip = owner->whole_chip;
    entry->group = MAX(owner->chip, 0);
    entry->row.chip = (int)(entry->group % INT32_MAX);
    parser->log->pass.has_chips |= owner->chip >= 0;
}

static bool add_wide_row(CsvParser *parser, const DeviceColumns *set, DeviceEntry entry) {
    if (!read_figures(parser, set->figures, &entry.row))
        return false;
    // Series that are sampled at other times leave each other's cells empty.
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        entry.row.sparse |= !isnan(entry.row.figures[figure]);
    take_owner(parser, &set->owner, &entry);
    return !entry.row.sparse || log_add(parser->log, &entry);
}

// The figure that a metric gives, or -1. As among columns, only the best name for each counts.
static int choose_metric(CsvParser *parser, const ColumnName *name) {
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        CsvColumn offered = parser->columns.roles[ROLE_VALUE], *held = &parser->metrics[figure];
        if ((offered.rank = names_rank(name, figure, &offered.scale)) < 0)
            continue;
        if (column_is_better(&offered, held)) {
            parser->log->pass.misread |= held->index >= 0;
            parser->evidence[figure] = (RoleEvidence){0};
            *held = offered;
            TEXT_SET(held->name, cells_text(parser, ROLE_METRIC));
        }
        held->index = offered.index;
        return offered.rank == held->rank && offered.scale == held->scale ? figure : -1;
    }
    return -1;
}

static void pass_over_metric(UnusedNames *unused, const char *metric) {
    if (unused->count > NAMED_UNUSED_LIMIT)
        return;
    char listed[sizeof unused->text + 4], sought[52];
    TEXT_FORMAT(listed, ", %s,", unused->text);
    TEXT_FORMAT(sought, ", %.44s,", metric);
    if (*metric && !strstr(listed, sought))
        unused_add(unused, metric);
}

static bool add_metric_row(CsvParser *parser, DeviceEntry *entry) {
    const CsvColumn *roles = parser->columns.roles;
    const char *metric = cells_text(parser, ROLE_METRIC);
    char text[1024];
    TEXT_FORMAT(text, "%s %s", metric, cells_text(parser, ROLE_UNIT));
    ColumnName name = names_read(text, true);
    bool has_device = *cells_text(parser, ROLE_DEVICE) || *cells_text(parser, ROLE_CHIP);
    // A row that names no device is its host's, unless the whole log is of one device.
    bool of_tpu = has_device || name.device >= 0 ||
                  (roles[ROLE_DEVICE].index < 0 && roles[ROLE_CHIP].index < 0 && names_speak_of_tpus(metric));
    if (of_tpu && name.device >= 0 && !parser->numbered_metrics) {
        parser->numbered_metrics = true;
        parser->log->pass.misread |= parser->log->pass.row_count > 0;
    }
    of_tpu &= has_device || name.device >= 0 || !parser->numbered_metrics;
    int figure = of_tpu ? choose_metric(parser, &name) : -1;
    if (figure < 0) {
        pass_over_metric(&parser->unused_metrics, metric);
        return true;
    }
    double *number = &entry->row.figures[figure];
    if (!cells_read_figure(parser, figure, &parser->metrics[figure], number) ||
        (has_device && !read_device(parser, entry)))
        return false;
    *number = isnan(*number) ? ROW_NO_READING : *number;
    entry->row.sparse = true;
    entry->series = figure;
    take_owner(parser, &name, entry);
    return log_add(parser->log, entry);
}

static bool read_row(CsvParser *parser) {
    DeviceEntry entry = log_entry(parser->table.line);
    int64_t pid = 0;
    if (!cells_read_time(parser, &entry.time) ||
        (isdigit((unsigned char)*cells_text(parser, ROLE_PID)) && !cells_read_id(parser, ROLE_PID, &pid)))
        return false;
    parser->record_count++;
    entry.row.pid = (int)(pid % INT32_MAX);
    entry.row.free = strcasecmp(cells_text(parser, ROLE_STATE), "free") == 0;
    entry.host = cells_text(parser, ROLE_HOST);
    char tenant[HOST_NAME_SIZE] = "";
    for (int i = 0; i < parser->columns.tenant_count; i++)
        TEXT_APPEND(tenant, "%s%s", *tenant ? "/" : "", table_cell(&parser->table, parser->columns.tenants[i]));
    entry.tenant = tenant;
    entry.accelerator = cells_text(parser, ROLE_ACCELERATOR);
    const char *simulated = cells_text(parser, ROLE_SIMULATED);
    // Spreadsheets translate TRUE, so anything but a known "no" counts.
    parser->log->pass.simulated |= *simulated && !strchr("fFnN0-", *simulated);
    if (parser->columns.roles[ROLE_VALUE].index >= 0)
        return add_metric_row(parser, &entry);
    bool ok = parser->columns.set_count || (read_figures(parser, parser->columns.roles, &entry.row) &&
                                            read_device(parser, &entry) && log_add(parser->log, &entry));
    for (int i = 0; ok && i < parser->columns.set_count; i++)
        ok = add_wide_row(parser, &parser->columns.sets[i], entry);
    return ok;
}

// Logs that were joined each bring their header, and its columns may stand in another order.
static bool is_header(const CsvParser *parser) {
    const char *time = parser->columns.roles[ROLE_TIME].name;
    bool found = false;
    for (int i = 0; !found && i < parser->table.cell_count; i++)
        found = strcasecmp(table_cell(&parser->table, i), time) == 0;
    const char *cell = cells_text(parser, ROLE_TIME);
    LogTime spelled;
    return found && !isdigit((unsigned char)*cell) && times_read(cell, DATES_UNKNOWN, &spelled) == CELL_BAD;
}

static bool read_record(CsvParser *parser, TextPlace place) {
    CsvTable *table = &parser->table;
    TextFile *file = table->file;
    if (!table->cell_count || *table_cell(table, 0) == '#')
        return true;
    if (table->cell_count >= MIN(table->width, 3) && !table->torn && is_header(parser)) {
        text_file_seek(file, place);
        return parser->read_header(&parser->columns, table, parser->log);
    }
    bool no_figures = table->cell_count == 1 || !strpbrk(cells_text(parser, ROLE_TIME), DIGITS);
    if (table->torn || no_figures) {
        // A wide file has a row for each time, even if no series has a value then.
        parser->log->pass.skipped_rows +=
            table->torn || !parser->columns.set_count || table->start_count < table->width || table->cell_count > 1;
        return true;
    }
    if (table->cell_count > table->width)
        return FAIL(file->error,
                    "%s line %ld has %d cells and the header %d: quote cells that hold a '%c', and close each quote",
                    file->path, table->line, table->cell_count, table->width, table->separator);
    return read_row(parser);
}

static bool read_pass(void *reader) {
    CsvParser *parser = reader;
    const TextFile *file = &parser->log->file;
    parser->record_count = 0;
    parser->unused_metrics = (UnusedNames){0};
    bool ok = parser->read_header(&parser->columns, &parser->table, parser->log);
    for (TextPlace place = file->at; ok && table_next(&parser->table); place = file->at)
        ok = read_record(parser, place);
    if (!ok || file->failed || !parser->unused_metrics.count)
        return ok;
    notes_add(&parser->log->pass.notes, "Metrics that were not used: %s.", parser->unused_metrics.text);
    return parser->log->pass.row_count ||
           FAIL(file->error, "%s has no TPU figure among its metrics: %s", file->path, parser->unused_metrics.text);
}

bool rows_read(Log *log, HeaderReader *read_header) {
    CsvParser parser = {.log = log, .read_header = read_header, .table.file = &log->file};
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        parser.metrics[figure].index = -1;
    bool ok = log_read(log, read_pass, &parser) && cells_check_units(&parser);
    if (parser.binary_units)
        notes_add(&log->pass.notes, "MB and GB were read as MiB and GiB, in which the total is a TPU's.");
    table_free(&parser.table);
    columns_reset(&parser.columns);
    return ok;
}
