// The steps of reading a CSV log. csv_table.c splits its records into cells, csv_names.c says what a column's name
// means, csv_columns.c gives each role a column, csv_cells.c reads the values, and csv_rows.c makes rows of them.
// Metrics Explorer's files differ only in how they name their columns, which explorer.c reads.
#pragma once

#include "log.h"

// csv_table.c

typedef struct {
    TextFile *file;
    char separator;
    int width;        // of the header, once it is known
    long line;        // on which the record starts
    bool torn;        // the record is the last, and its end may be lost
    Buf record, text; // the record as the file has it, and its cells, each ended by a NUL
    int *starts;      // of the cells in `text`
    int start_count;
    int cell_count; // without empty ones at the end
} CsvTable;

// Makes one line the current record.
void table_split(CsvTable *table, const char *line);
// Moves to the next record, which may span lines.
bool table_next(CsvTable *table);
// Returns an empty text where the record has no such cell.
const char *table_cell(const CsvTable *table, int index);
void table_free(CsvTable *table);

// csv_names.c

// What a column can hold. The roles before ROLE_IDLE are the main figures, under their own numbers.
typedef enum {
    ROLE_IDLE = MAIN_FIGURE_COUNT,
    ROLE_TIME,
    ROLE_DATE,
    ROLE_HOST,
    ROLE_DEVICE,
    ROLE_CHIP,
    ROLE_STATE,
    ROLE_PID,
    ROLE_ACCELERATOR,
    ROLE_SIMULATED,
    ROLE_METRIC, // these three are of a log that has a row for each figure
    ROLE_VALUE,
    ROLE_UNIT,
    ROLE_COUNT
} CsvRole;

// The roles that hold a figure come first.
enum { FIGURE_ROLE_COUNT = ROLE_IDLE + 1 };

static inline bool role_is_bytes(int role) {
    return role == FIGURE_HBM_USED || role == FIGURE_HBM_TOTAL;
}

// No device's number is this large, and every smaller one is exact in a double.
#define DEVICE_NUMBER_LIMIT 1e15

// What the name of a column, or of a metric, says.
typedef struct {
    char key[96];                   // its words without units, numbers and fillers, joined, with a space at each end
    double percent, bytes, seconds; // the size of the unit that it names in each of these, or 0
    bool has_id;                    // it has the word "id" or "index"
    // The rest are for the name of one device's series. Each number is -1 if the name has none.
    int64_t chip, device;
    bool whole_chip; // `device` is a chip's number
    char host[HOST_NAME_SIZE], tenant[HOST_NAME_SIZE];
    const Generation *generation;
} ColumnName;

// `is_series` says that the name is of some device's series, even if it has no number.
ColumnName names_read(const char *cell, bool is_series);
// Whether the text has a word that only a TPU's figures would.
bool names_speak_of_tpus(const char *text);
// Takes what a series' label says of its host, device or generation.
void names_take_label(ColumnName *name, const char *key, const char *value);
// How well a name fits a role, where less is better, or -1. `scale` is its unit, or 0 for none.
int names_rank(const ColumnName *name, int role, double *scale);
// The figure that a title or a file's name speaks of, or -1.
int names_figure_in(const char *title);

// csv_columns.c

typedef struct {
    int index;    // -1 when the log has none
    int rank;     // as names_rank gives it
    double scale; // to percent, bytes or seconds; 0 when its name gives no unit
    char name[64];
} CsvColumn;

static inline bool column_exists(const CsvColumn *column) {
    return column->index >= 0;
}

// One device's columns, in a log that has a column for each.
typedef struct {
    ColumnName owner;
    CsvColumn figures[FIGURE_ROLE_COUNT];
} DeviceColumns;

typedef struct {
    CsvColumn roles[ROLE_COUNT];
    DeviceColumns *sets;
    int set_count;
    int tenants[8], tenant_count; // the columns that could have named the host too
    bool elapsed, utc;            // what the time's name says
} CsvColumns;

static inline bool columns_have(const CsvColumns *columns, int role) {
    return column_exists(&columns->roles[role]);
}

// Whether a column says which device or chip each row is about.
static inline bool columns_name_devices(const CsvColumns *columns) {
    return columns_have(columns, ROLE_DEVICE) || columns_have(columns, ROLE_CHIP);
}

// Reads up to the first row of figures, and sets the table's separator and width.
typedef bool HeaderReader(CsvColumns *columns, CsvTable *table, Log *log);
HeaderReader columns_find;
// Whether a column fits a role better than the one that has it, if any does.
bool column_is_better(const CsvColumn *offered, const CsvColumn *held);
// Forgets every column.
void columns_reset(CsvColumns *columns);
// Adds a device that has no columns yet.
DeviceColumns *columns_add_set(CsvColumns *columns, const ColumnName *owner);
// Returns the columns of the device that a name speaks of, which is added if it is new.
DeviceColumns *columns_set_of(CsvColumns *columns, const ColumnName *owner);

#define NAMED_UNUSED_LIMIT 12

// Names that were passed over, as a sentence lists them.
typedef struct {
    char text[570];
    int count;
} UnusedNames;

void unused_add(UnusedNames *unused, const char *name);

// csv_cells.c

// What the file has shown of one role's columns.
typedef struct {
    char decimal;   // the decimal mark that a cell has proved, or 0
    double largest; // of its values without a unit
    long line;      // where that value is
    char column[64];
    bool fractional; // some value is not a whole number
} RoleEvidence;

typedef struct {
    Log *log;
    HeaderReader *read_header;
    CsvTable table;
    CsvColumns columns;
    RoleEvidence evidence[ROLE_COUNT];
    bool binary_units; // its MB and GB are MiB and GiB
    long record_count;
    bool packed_dates;                    // as in 202612251250
    CsvColumn metrics[MAIN_FIGURE_COUNT]; // the best so far, in a log that has a row for each figure
    bool numbered_metrics;                // their names tell the devices apart
    UnusedNames unused_metrics;
} CsvParser;

// These read the current record. Those that return false have refused the log, and have set its error.
const char *cells_text(const CsvParser *parser, int role);
// Gives a percentage or bytes, or NaN for a missing value.
bool cells_read_figure(CsvParser *parser, int role, const CsvColumn *column, double *number);
bool cells_read_time(CsvParser *parser, LogTime *time);
// Leaves `id` alone where the log has no such column.
bool cells_read_id(CsvParser *parser, int role, int64_t *id);
// Once all are read, refuses a column whose unit is still in doubt.
bool cells_check_units(const CsvParser *parser);

// csv_rows.c

// Reads a whole CSV log, whose headers `read_header` understands.
bool rows_read(Log *log, HeaderReader *read_header);
