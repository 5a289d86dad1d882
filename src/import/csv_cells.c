// Reads a record's cells. One that could mean two things is decided by the rest of the file, or refused.
#include "csv_log.h"

#include "base/units.h"

#include <string.h>

// No HBM is this small in bytes, or this large in any other unit that people use.
#define SURELY_BYTES 2e8
// Loggers write this when they got no answer.
#define NO_ANSWER (-1)
// A count of nanoseconds since 1970 is less than this.
#define FINE_COUNT_LIMIT 1e20

// A spreadsheet puts an apostrophe before a number that it keeps as text.
static const char *cell_in(const CsvParser *parser, const CsvColumn *column) {
    const char *cell = table_cell(&parser->table, column->index);
    return *cell == '\'' ? cell + 1 : cell;
}

const char *cells_text(const CsvParser *parser, int role) {
    return cell_in(parser, &parser->columns.roles[role]);
}

static bool refuse(const CsvParser *parser, const CsvColumn *column, const char *cause) {
    return text_file_refuse(&parser->log->file, parser->table.line, "\"%.60s\" in column \"%s\" %s",
                            cell_in(parser, column), column->name, cause);
}

// Chooses the decimal mark for a cell such as 1,234, once the whole file has been seen. Returns 0 if nothing tells.
static char choose_decimal_mark(const CsvParser *parser, int role, const char *cell) {
    if (parser->evidence[role].decimal)
        return parser->evidence[role].decimal;
    // A percentage has no thousands, so whichever mark it has is its decimal mark.
    bool is_percentage = role < FIGURE_ROLE_COUNT && !role_is_bytes(role);
    if (is_percentage)
        return strchr(cell, ',') ? ',' : '.';
    for (int other = 0; other < ROLE_COUNT; other++)
        if (parser->evidence[other].decimal)
            return parser->evidence[other].decimal;
    return parser->table.separator == ',' ? '.' : 0;
}

// Gives NaN for an empty cell, and on the first pass for an ambiguous one.
static bool read_number(CsvParser *parser, int role, const CsvColumn *column, double *number, double *unit) {
    Log *log = parser->log;
    const char *text = cell_in(parser, column);
    char decimal = 0;
    if (log->reread)
        decimal = choose_decimal_mark(parser, role, text);
    CellStatus status = numbers_read(text, decimal, &parser->evidence[role].decimal, number, unit);
    if (status == CELL_OK)
        return true;
    *number = NAN;
    if (status == CELL_BAD)
        return refuse(parser, column, "is not a number: correct it, or leave the cell empty");
    if (status == CELL_AMBIGUOUS) {
        log->pass.unsure = true;
        if (log->reread)
            return refuse(parser, column, "could have a decimal mark or a thousands mark: write it without grouping");
    }
    return true;
}

static double binary_unit_for(double unit) {
    if (unit == 1e6)
        return MIB;
    return unit == 1e9 ? GIB : unit;
}

// People write MB for MiB. A total that is a chip's size only in MiB gives that away, and the file is read again.
static double true_unit(CsvParser *parser, int role, double number, double unit) {
    double binary = binary_unit_for(unit);
    if (binary == unit || parser->binary_units)
        return binary;
    bool fits_only_in_binary =
        role == FIGURE_HBM_TOTAL && log_generation_by_hbm(number * binary) && !log_generation_by_hbm(number * unit);
    if (!fits_only_in_binary)
        return unit;
    parser->binary_units = true;
    parser->log->pass.misread = true;
    return binary;
}

// Keeps what cells_check_units will need to know of a value.
static void add_evidence(CsvParser *parser, int role, const CsvColumn *column, double number, bool has_unit) {
    RoleEvidence *evidence = &parser->evidence[role];
    if (!has_unit && number > evidence->largest) {
        evidence->largest = number;
        evidence->line = parser->table.line;
        memcpy(evidence->column, column->name, sizeof evidence->column);
    }
    if (number > floor(number))
        evidence->fractional = true;
}

static bool is_possible(int role, double number) {
    Figure figure = role == ROLE_IDLE ? FIGURE_DUTY : (Figure)role;
    return isnan(number) || number == 0 || figure_value(figure, number).quality;
}

bool cells_read_figure(CsvParser *parser, int role, const CsvColumn *column, double *number) {
    double cell_unit = 0;
    if (!read_number(parser, role, column, number, &cell_unit))
        return false;
    if (cell_unit > 0 && !role_is_bytes(role))
        return refuse(parser, column, "is a size, not a percentage");
    if (cell_unit == PERCENT_SIGN && role_is_bytes(role)) {
        notes_add(&parser->log->pass.notes, "Percentages of memory were not used: HBM is read as a size.");
        *number = NAN;
    }
    if (*number == NO_ANSWER)
        *number = NAN;
    // The cell's own unit goes before that in the column's name.
    double unit = cell_unit == PERCENT_SIGN ? 1 : cell_unit;
    if (unit == 0)
        unit = column->scale;
    add_evidence(parser, role, column, *number, unit != 0);
    if (unit > 0)
        *number *= true_unit(parser, role, *number, unit);
    if (!is_possible(role, *number))
        return refuse(parser, column, role_is_bytes(role) ? "is not a size in memory" : "is not from 0 to 100%");
    return true;
}

// Reads a time that is a count: since 1970, since the logger started, or of a spreadsheet's days.
static bool read_counted_time(CsvParser *parser, const CsvColumn *column, double *time) {
    double unit = 0;
    if (!read_number(parser, ROLE_TIME, column, time, &unit) || unit != 0)
        return refuse(parser, column, NOT_A_TIME);
    parser->log->pass.numeric_times = true;
    parser->log->pass.counts_in_utc = parser->columns.utc;
    // A large count since 1970 shows its unit by its size, whatever the column's name says.
    bool goes_by_name = column->scale > 0 && (*time < LEAST_FINE_COUNT || parser->columns.elapsed);
    if (goes_by_name)
        *time *= column->scale;
    while (*time >= LEAST_FINE_COUNT && *time < FINE_COUNT_LIMIT)
        *time /= 1000;
    if (*time < 0 || *time >= TIME_LIMIT_S)
        return refuse(parser, column, "is not a time");
    return true;
}

static bool is_packed_date(const CsvParser *parser, const CsvColumn *column, const char *digits) {
    bool is_named_as_count = parser->columns.elapsed || column->scale != 0;
    LogTime time;
    return !is_named_as_count && text_starts(digits, "20") && times_read(digits, DATES_UNKNOWN, &time) == CELL_OK;
}

// Whether a cell without a colon is a date. The first row decides for digits alone.
static bool is_date(CsvParser *parser, const CsvColumn *column, const char *cell) {
    bool only_digits = !cell[strspn(cell, DIGITS)];
    if (only_digits) {
        if (!parser->record_count)
            parser->packed_dates = is_packed_date(parser, column, cell);
        return parser->packed_dates;
    }
    double number;
    LogTime time;
    return !text_to_number(cell, &number) && times_read(cell, DATES_UNKNOWN, &time) != CELL_BAD;
}

static bool is_time_of_day(const char *cell) {
    LogTime time;
    return times_read(cell, DATES_UNKNOWN, &time) == CELL_OK && !time.dated;
}

bool cells_read_time(CsvParser *parser, LogTime *time) {
    const CsvColumn *column = &parser->columns.roles[ROLE_TIME];
    const char *cell = cell_in(parser, column);
    if (!strchr(cell, ':') && !is_date(parser, column, cell))
        return read_counted_time(parser, column, &time->seconds);
    if (parser->columns.elapsed && times_read_elapsed(cell, time)) {
        if (time->clock_parts == 2 && !parser->record_count)
            notes_add(&parser->log->pass.notes, "Times in two parts were read as minutes and seconds.");
        parser->log->pass.numeric_times = true;
        return true;
    }
    const char *date = cells_text(parser, ROLE_DATE);
    char joined[TIME_TEXT_SIZE];
    if (*date && is_time_of_day(cell)) {
        TEXT_FORMAT(joined, "%s %s", date, cell);
        cell = joined;
    }
    const char *fault = order_read_time(parser->log, cell, time);
    if (fault)
        return refuse(parser, column, fault);
    if (parser->columns.utc)
        time->zoned = true;
    return true;
}

// Takes "3", "3.0", "4.242" with a thousands mark, "TPU 3" and "/dev/accel3". Returns NaN for a cell without a number.
static double number_in_id(const char *cell) {
    double number, unit;
    char mark;
    if (numbers_read(cell, '.', &mark, &number, &unit) != CELL_OK)
        return numbers_at_end(cell);
    // An id has no fraction, so the mark that gave it one may be a thousands mark.
    if (number != floor(number))
        numbers_read(cell, ',', &mark, &number, &unit);
    return number;
}

bool cells_read_id(CsvParser *parser, int role, int64_t *id) {
    if (!columns_have(&parser->columns, role))
        return true;
    double number = number_in_id(cells_text(parser, role));
    bool is_id = number >= 0 && number < DEVICE_NUMBER_LIMIT && number == floor(number);
    if (!is_id)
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
        if (!is_unit_in_doubt(parser, role))
            continue;
        const RoleEvidence *evidence = &parser->evidence[role];
        const char *choice =
            role_is_bytes(role) ? "bytes, MiB or GiB: add the unit" : "a percentage or a fraction: add pct or ratio";
        return text_file_refuse(&parser->log->file, evidence->line,
                                "%g in column \"%s\" could be %s to the column's name", evidence->largest,
                                evidence->column, choice);
    }
    return true;
}
