// Reads a record's cells. One that could mean two things is settled by the rest of the file, or refused.
#include "csv_log.h"

#include "base/units.h"

#include <string.h>

// No HBM is this small in bytes, or this large in any other unit that people use.
#define SURELY_BYTES 2e8

static const char *cell_in(const CsvParser *parser, const CsvColumn *column) {
    const char *cell = table_cell(&parser->table, column->index);
    return cell + (*cell == '\'');
}

const char *cells_text(const CsvParser *parser, int role) {
    return cell_in(parser, &parser->columns.roles[role]);
}

static bool refuse(const CsvParser *parser, const CsvColumn *column, const char *cause) {
    return text_file_refuse(&parser->log->file, parser->table.line, "\"%.60s\" in column \"%s\" %s",
                            cell_in(parser, column), column->name, cause);
}

// The decimal mark by this role's own cells, else by the others', else by what the role and the separator allow.
static char settled_decimal(const CsvParser *parser, int role, const char *cell) {
    if (parser->evidence[role].decimal)
        return parser->evidence[role].decimal;
    if (role < FIGURE_ROLE_COUNT && !role_is_bytes(role))
        return strchr(cell, ',') ? ',' : '.'; // a percentage has no thousands
    for (int other = 0; other < ROLE_COUNT; other++)
        if (parser->evidence[other].decimal)
            return parser->evidence[other].decimal;
    return parser->table.separator == ',' ? '.' : 0;
}

// Gives NaN for an empty cell, and on the first pass for an ambiguous one.
static bool read_number(CsvParser *parser, int role, const CsvColumn *column, double *number, double *unit) {
    const char *text = cell_in(parser, column);
    char decimal = (char)(parser->log->reread ? settled_decimal(parser, role, text) : 0);
    CellStatus cell = numbers_read(text, decimal, &parser->evidence[role].decimal, number, unit);
    if (cell != CELL_OK)
        *number = NAN;
    parser->log->pass.unsure |= cell == CELL_AMBIGUOUS;
    if (cell == CELL_AMBIGUOUS && parser->log->reread)
        return refuse(parser, column, "could have a decimal mark or a thousands mark: write it without grouping");
    return cell != CELL_BAD || refuse(parser, column, "is not a number: correct it, or leave the cell empty");
}

// People write MB for MiB. A total that is a chip's size only in MiB gives that away.
static double true_unit(CsvParser *parser, int role, double number, double unit) {
    double binary = unit == 1e6 ? MIB : unit == 1e9 ? GIB : unit;
    if (role == FIGURE_HBM_TOTAL && binary != unit && !parser->binary_units && log_generation_by_hbm(number * binary) &&
        !log_generation_by_hbm(number * unit))
        parser->binary_units = parser->log->pass.misread = true;
    return parser->binary_units ? binary : unit;
}

bool cells_read_figure(CsvParser *parser, int role, const CsvColumn *column, double *number) {
    double unit = 0;
    if (!read_number(parser, role, column, number, &unit))
        return false;
    if (unit > 0 && !role_is_bytes(role))
        return refuse(parser, column, "is a size, not a percentage");
    if (unit == PERCENT_SIGN && role_is_bytes(role)) {
        notes_add(&parser->log->pass.notes, "Percentages of memory were not used: HBM is read as a size.");
        *number = NAN;
    }
    unit = unit ? fabs(unit) : column->scale;
    if (*number == -1) // what loggers write when they got no answer
        *number = NAN;
    RoleEvidence *evidence = &parser->evidence[role];
    if (unit == 0 && *number > evidence->largest) {
        evidence->largest = *number;
        evidence->line = parser->table.line;
        memcpy(evidence->column, column->name, sizeof evidence->column);
    }
    evidence->fractional |= *number > floor(*number);
    *number *= unit > 0 ? true_unit(parser, role, *number, unit) : 1;
    return isnan(*number) || *number == 0 ||
           figure_value(role == ROLE_IDLE ? FIGURE_DUTY : (Figure)role, *number).quality ||
           refuse(parser, column, role_is_bytes(role) ? "is not a size in memory" : "is not from 0 to 100%");
}

static bool read_counted_time(CsvParser *parser, const CsvColumn *column, double *time) {
    double unit = 0;
    if (!read_number(parser, ROLE_TIME, column, time, &unit) || unit)
        return refuse(parser, column, NOT_A_TIME);
    parser->log->pass.numeric_times = true;
    parser->log->pass.counts_in_utc = parser->columns.utc;
    if ((*time < 1e11 || parser->columns.elapsed) && column->scale > 0)
        *time *= column->scale;
    while (*time >= 1e11 && *time < 1e20) // milli-, micro- or nanoseconds
        *time /= 1000;
    return isnan(*time) || (*time >= 0 && *time < 1e10) || refuse(parser, column, "is not a time");
}

// Whether a cell without a colon is a date. The first row decides for digits alone.
static bool is_date(CsvParser *parser, const CsvColumn *column, const char *cell) {
    LogTime time;
    bool plain = !cell[strspn(cell, DIGITS)];
    if (plain && !parser->record_count)
        parser->packed_dates = !parser->columns.elapsed && !column->scale && text_starts(cell, "20") &&
                               times_read(cell, DATES_UNKNOWN, &time) == CELL_OK;
    double number;
    return plain ? parser->packed_dates
                 : !text_to_number(cell, &number) && times_read(cell, DATES_UNKNOWN, &time) != CELL_BAD;
}

bool cells_read_time(CsvParser *parser, LogTime *time) {
    const CsvColumn *column = &parser->columns.roles[ROLE_TIME];
    const char *cell = cell_in(parser, column), *date = cells_text(parser, ROLE_DATE);
    if (!strchr(cell, ':') && !is_date(parser, column, cell))
        return read_counted_time(parser, column, &time->seconds);
    if (parser->columns.elapsed && times_read_elapsed(cell, time)) {
        if (time->clock_parts == 2 && !parser->record_count)
            notes_add(&parser->log->pass.notes, "Times in two parts were read as minutes and seconds.");
        parser->log->pass.numeric_times = true;
        return true;
    }
    char joined[TIME_TEXT_SIZE];
    if (*date && times_read(cell, DATES_UNKNOWN, time) == CELL_OK && !time->dated) {
        TEXT_FORMAT(joined, "%s %s", date, cell);
        cell = joined;
    }
    const char *fault = order_read_time(parser->log, cell, time);
    time->zoned |= parser->columns.utc;
    return !fault || refuse(parser, column, fault);
}

// Takes "3", "3.0", "4.242" with a thousands mark, "TPU 3" and "/dev/accel3".
bool cells_read_id(CsvParser *parser, int role, int64_t *id) {
    if (parser->columns.roles[role].index < 0)
        return true;
    const char *cell = cells_text(parser, role);
    double number = NAN, unit;
    char mark;
    CellStatus read = numbers_read(cell, '.', &mark, &number, &unit);
    if (read == CELL_OK && number != floor(number))
        read = numbers_read(cell, ',', &mark, &number, &unit) == CELL_OK ? CELL_OK : read;
    if (read != CELL_OK)
        number = numbers_at_end(cell);
    if (!(number >= 0 && number < 1e15 && number == floor(number)))
        return refuse(parser, &parser->columns.roles[role], "is not a device's number");
    *id = (int64_t)number;
    return true;
}

static bool is_unit_in_doubt(const CsvParser *parser, int role) {
    const RoleEvidence *evidence = &parser->evidence[role];
    if (evidence->largest == 0)
        return false;
    if (role_is_bytes(role))
        return fmax(evidence->largest, parser->evidence[FIGURE_HBM_TOTAL].largest) < SURELY_BYTES;
    return evidence->largest <= 1 && evidence->fractional;
}

bool cells_check_units(const CsvParser *parser) {
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++) {
        const RoleEvidence *evidence = &parser->evidence[role];
        if (is_unit_in_doubt(parser, role))
            return text_file_refuse(&parser->log->file, evidence->line,
                                    "%g in column \"%s\" could be %s to the column's name", evidence->largest,
                                    evidence->column,
                                    role_is_bytes(role) ? "bytes, MiB or GiB: add the unit"
                                                        : "a percentage or a fraction: add pct or ratio");
    }
    return true;
}
