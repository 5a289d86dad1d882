// What `while true; do date; tpu-info; done` prints. Tables are known by their columns, which changed less than their
// titles. Their rows are matched by position, as one table counts devices from 0 and another by the runtime's ids.
#include "log.h"

#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ACCELERATOR_LABEL "Accelerator type:"
#define GCLOUD_LABEL "SSH: Attempting to connect to worker "
enum { CELL_LIMIT = 8, TIME_LINE_LIMIT = 150 };

typedef enum {
    FIELD_DUTY,
    FIELD_MXU,
    FIELD_HBM,
    FIELD_TYPE,
    FIELD_DEVICES,
    FIELD_ID,
    FIELD_OTHER,
    FIELD_COUNT
} TpuInfoField;

static const struct {
    const char *heading;
    TpuInfoField field;
} HEADINGS[] = {
    {"Chip", FIELD_ID},
    {"Chip ID", FIELD_ID},
    {"Device", FIELD_ID},
    {"Core ID", FIELD_ID},
    {"Duty cycle", FIELD_DUTY},
    {"Duty Cycle (%)", FIELD_DUTY},
    {"TensorCore Utilization", FIELD_MXU},
    {"HBM usage", FIELD_HBM},
    {"HBM Usage (GiB)", FIELD_HBM},
    {"Memory usage", FIELD_HBM},
    {"Type", FIELD_TYPE},
    {"Devices", FIELD_DEVICES},
    {"Cores", FIELD_DEVICES},
    {"PID", FIELD_OTHER},
    {"Path", FIELD_OTHER},
};

typedef struct {
    char *cells[CELL_LIMIT];
    int count;
} TpuInfoRow;

typedef struct {
    Log *log;
    // gcloud's --worker=all prints every worker's tables under one time. They are put end to end, as none is named.
    bool joins_workers;
    int most_devices;
    long rounds, repeating_rounds;
    bool repeats;                    // a table of this round
    int first_worker;                // one more than the number of the first that gcloud named, or 0
    bool names_workers;              // it has named another
    TpuInfoField fields[CELL_LIMIT]; // of the table being read
    int field_count;                 // 0 outside a table of figures
    bool seen[FIELD_COUNT];          // in this round
    double values[MAIN_FIGURE_COUNT][HOST_DEVICE_LIMIT];
    int counts[MAIN_FIGURE_COUNT], listed_devices;
    char accelerator[32];
    char time_text[TIME_LINE_LIMIT + 1];
    long time_line; // 0 while the round has no time
    // The words around the time on the lines that start a round. Warnings have times too, among other words.
    char time_words[TIME_LINE_LIMIT + 1];
} TpuInfoReader;

// Removes colour codes, and turns the upright strokes of a box into '|' and its others into '-'.
static char *undecorate(char *line) {
    char *to = line;
    for (const char *from = line; *from;) {
        if (*from == '\033') {
            from += 1 + strspn(from + 1, "[(?;" DIGITS);
            from += *from != '\0';
        } else if (from[0] == '\xe2' && (from[1] == '\x94' || from[1] == '\x95') && from[2]) {
            bool upright = text_starts(from, "│") || text_starts(from, "┃") || text_starts(from, "║");
            *to++ = upright ? '|' : '-';
            from += 3;
        } else if (text_starts(from, "\xc2\xa0")) {
            *to++ = ' ';
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return text_trim(line);
}

// Only cells that have their closing stroke count, so a torn one does not.
static TpuInfoRow split_row(char *line) {
    TpuInfoRow row = {0};
    for (char *rest = line + 1, *cell; (cell = strsep(&rest, "|")) && rest && row.count < CELL_LIMIT;)
        row.cells[row.count++] = text_trim(cell);
    return row;
}

static bool read_headings(const TpuInfoRow *row, TpuInfoField *fields) {
    for (int i = 0; i < row->count; i++) {
        int found = 0;
        while (found < COUNT_OF(HEADINGS) && strcasecmp(HEADINGS[found].heading, row->cells[i]) != 0)
            found++;
        if (found == COUNT_OF(HEADINGS))
            return false;
        fields[i] = HEADINGS[found].field;
    }
    return row->count > 1 && fields[0] == FIELD_ID;
}

static bool recognises(TextFile *file) {
    TpuInfoField fields[CELL_LIMIT];
    for (char *line; file->at.line < FIRST_TABLE_LINE_LIMIT && (line = text_file_next(file));) {
        line = undecorate(line);
        TpuInfoRow row = *line == '|' ? split_row(line) : (TpuInfoRow){0};
        if (read_headings(&row, fields))
            return true;
    }
    return false;
}

static bool add_rows(TpuInfoReader *loop, int device_count) {
    Log *log = loop->log;
    DeviceEntry entry = log_entry(loop->time_line);
    entry.accelerator = loop->accelerator;
    const char *fault = times_read_epoch(loop->time_text, &entry.time.seconds)
                            ? NULL
                            : order_read_time(log, loop->time_text, &entry.time);
    if (fault)
        return text_file_refuse(&log->file, loop->time_line, "\"%.60s\" %s", loop->time_text, fault);
    int job_devices = MAX(loop->counts[FIGURE_DUTY], loop->counts[FIGURE_HBM_USED]);
    // Where the job has only some of the devices, nothing says which.
    bool unplaced = job_devices && loop->counts[FIGURE_MXU] > job_devices;
    if (unplaced)
        notes_add(&log->pass.notes,
                  "TensorCore utilization was not used where its table lists more devices than the runtime's.");
    for (entry.id = 0; entry.id < device_count; entry.id++) {
        for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
            int count = figure == FIGURE_MXU && unplaced ? 0 : loop->counts[figure];
            // A chip of two devices may have one row for both.
            int64_t row = entry.id / (figure <= FIGURE_MXU && 2 * count == job_devices ? 2 : 1);
            entry.row.figures[figure] = row < count ? loop->values[figure][row] : NAN;
        }
        if (!log_add(log, &entry))
            return false;
    }
    return true;
}

static bool end_round(TpuInfoReader *loop) {
    int device_count = loop->listed_devices;
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        device_count = MAX(device_count, loop->counts[figure]);
    if (!device_count)
        return true;
    // A worker that is missing moves the others' rows up, so what the last devices showed before must not hold.
    loop->most_devices = MAX(loop->most_devices, device_count);
    bool ok = !loop->time_line || add_rows(loop, loop->joins_workers ? loop->most_devices : device_count);
    loop->rounds += loop->time_line != 0;
    loop->repeating_rounds += loop->time_line && loop->repeats;
    loop->repeats = false;
    loop->log->pass.skipped_rows += loop->time_line ? 0 : device_count;
    memset(loop->seen, 0, sizeof loop->seen);
    memset(loop->counts, 0, sizeof loop->counts);
    loop->time_line = loop->listed_devices = 0;
    return ok;
}

static bool refuse_devices(TextFile *file) {
    file->past_limit = true;
    return text_file_refuse(file, file->at.line, "past the limit of %d devices a host", HOST_DEVICE_LIMIT);
}

static bool add_value(TpuInfoReader *loop, Figure figure, const char *cell) {
    TextFile *file = &loop->log->file;
    int *count = &loop->counts[figure];
    double number = NAN, unit = 0;
    char mark;
    CellStatus read = numbers_read(cell, '.', &mark, &number, &unit);
    bool wrong_unit = FIGURES[figure].unit == UNIT_BYTES ? unit == PERCENT_SIGN : unit > 0;
    number *= unit > 0 ? unit : 1;
    if (read == CELL_BAD || wrong_unit || (number > 0 && !figure_value(figure, number).quality))
        return text_file_refuse(file, file->at.line, "\"%.60s\" is no value of %s", cell, FIGURES[figure].key);
    if (*count == HOST_DEVICE_LIMIT)
        return refuse_devices(file);
    // Old versions leave the duty cycle of a chip's second core blank.
    bool shared = figure == FIGURE_DUTY && !*cell && *count % 2;
    loop->values[figure][*count] = shared ? loop->values[figure][*count - 1] : number;
    ++*count;
    return true;
}

static bool read_cell(TpuInfoReader *loop, TpuInfoField field, char *cell) {
    char *slash = strstr(cell, " / ");
    int64_t devices;
    switch (field) {
    case FIELD_DUTY: return add_value(loop, FIGURE_DUTY, cell);
    case FIELD_MXU: return add_value(loop, FIGURE_MXU, cell);
    case FIELD_HBM:
        if (slash)
            *slash = '\0';
        return add_value(loop, FIGURE_HBM_USED, cell) && add_value(loop, FIGURE_HBM_TOTAL, slash ? slash + 3 : "");
    case FIELD_TYPE: TEXT_SET(loop->accelerator, cell); return true;
    case FIELD_DEVICES:
        if (text_to_integer(cell, &devices))
            loop->listed_devices += (int)CLAMP(devices, 0, 2);
        return loop->listed_devices <= HOST_DEVICE_LIMIT || refuse_devices(&loop->log->file);
    default: return true;
    }
}

// A column that the round already has is another worker's, or begins a round whose time is missing.
static bool start_table(TpuInfoReader *loop, const TpuInfoField *fields, int count) {
    bool repeats = false;
    for (int i = 0; i < count; i++)
        repeats |= fields[i] != FIELD_ID && fields[i] != FIELD_OTHER && loop->seen[fields[i]];
    loop->repeats |= repeats;
    if (repeats && !loop->joins_workers && !end_round(loop))
        return false;
    for (int i = 0; i < count; i++)
        loop->seen[loop->fields[i] = fields[i]] = true;
    loop->field_count = count;
    return true;
}

static bool read_table_line(TpuInfoReader *loop, char *line) {
    TpuInfoRow row = split_row(line);
    TpuInfoField fields[CELL_LIMIT];
    if (read_headings(&row, fields))
        return start_table(loop, fields, row.count);
    if (!row.count || !*row.cells[0] || strchr("-:=", *row.cells[0]))
        return true;
    // The headings of another table end this one.
    if (!strpbrk(row.cells[0], DIGITS) && !text_equal(row.cells[0], "N/A")) {
        loop->field_count = 0;
        if (row.count > 1)
            notes_add(&loop->log->pass.notes, "Tables that start with the columns %.40s and %.40s were not used.",
                      row.cells[0], row.cells[1]);
    }
    loop->log->pass.skipped_rows += loop->field_count && row.count != loop->field_count;
    bool ok = true;
    for (int i = 0; ok && row.count == loop->field_count && i < row.count; i++)
        ok = read_cell(loop, loop->fields[i], row.cells[i]);
    return ok;
}

static bool read_other_line(TpuInfoReader *loop, const char *line) {
    char text[TIME_LINE_LIMIT + 1], words[TIME_LINE_LIMIT + 1] = "";
    if (text_starts(line, ACCELERATOR_LABEL))
        TEXT_SET(loop->accelerator, line + strlen(ACCELERATOR_LABEL) + strspn(line + strlen(ACCELERATOR_LABEL), " "));
    if (text_starts(line, GCLOUD_LABEL)) {
        long worker = 1 + strtol(line + strlen(GCLOUD_LABEL), NULL, 10) % HOST_LIMIT;
        loop->first_worker = loop->first_worker ? loop->first_worker : (int)worker;
        loop->names_workers |= worker != loop->first_worker;
    }
    const char *time = strlen(line) <= TIME_LINE_LIMIT && strpbrk(line, DIGITS) ? times_find_in_line(line, text) : NULL;
    if (!time)
        return true;
    for (const char *at = line; *at; at += at == time ? strlen(text) : 1)
        if (at != time && isalpha((unsigned char)*at))
            words[strlen(words)] = *at;
    // Before the first tables the line with the fewest words wins.
    bool first = !loop->time_line && !loop->log->pass.row_count, barer = strlen(words) < strlen(loop->time_words);
    if (!first && !text_equal(words, loop->time_words) && !(barer && !loop->log->pass.row_count))
        return true;
    if (!end_round(loop))
        return false;
    memcpy(loop->time_words, words, sizeof words);
    TEXT_SET(loop->time_text, text);
    loop->time_line = loop->log->file.at.line;
    return true;
}

// Tables that repeat under one time alone have only lost the time between them.
static bool judge_workers(TpuInfoReader *loop) {
    Log *log = loop->log;
    bool several = loop->repeating_rounds > 1, usually = 2 * loop->repeating_rounds >= loop->rounds;
    if ((several || loop->names_workers) && !usually)
        return FAIL(log->file.error,
                    "%s: %s, and nothing says whose each table is: print one time before the tables of all workers, "
                    "or log each worker to a file of its own",
                    log->file.path,
                    several ? "tpu-info's tables repeat under some of its times" : "gcloud ran it on several workers");
    if (loop->joins_workers)
        notes_add(&log->pass.notes, "The tables of several workers were read as one host's, in the order in which they "
                                    "were printed. The totals hold, but a device's number may stand for several.");
    else if (several || (loop->names_workers && loop->repeating_rounds))
        loop->joins_workers = log->pass.misread = true;
    return true;
}

static bool read_pass(void *reader) {
    TpuInfoReader *loop = reader;
    Log *log = loop->log;
    *loop = (TpuInfoReader){.log = log, .joins_workers = loop->joins_workers};
    bool ok = true;
    for (char *line; ok && (line = text_file_next(&log->file));) {
        line = undecorate(line);
        ok = *line == '|' ? read_table_line(loop, line) : read_other_line(loop, line);
    }
    if (!ok || log->file.failed || !end_round(loop) || !judge_workers(loop))
        return false;
    return log->pass.row_count || !log->pass.skipped_rows ||
           FAIL(log->file.error,
                "%s holds tpu-info's tables, but no line with a time before them: log `date; tpu-info`",
                log->file.path);
}

static bool read_tpu_info(Log *log) {
    return log_read(log, read_pass, &(TpuInfoReader){.log = log});
}

const Importer TPU_INFO_IMPORTER = {recognises, read_tpu_info};
