// Imports what `while true; do date; tpu-info; done` prints. A round is one time and the tables after it. Their rows
// are matched by position, as one table counts devices from 0 and another by the runtime's ids.
#include "log.h"

#include "base/mem.h"
#include "tpu_info_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ACCELERATOR_LABEL "Accelerator type:"
#define GCLOUD_LABEL "SSH: Attempting to connect to worker "
enum { TIME_LINE_LIMIT = 150, MOST_DEVICES_A_CHIP = 2 };

typedef struct {
    Log *log;
    // gcloud's --worker=all prints every worker's tables under one time. They are put end to end, as none is named.
    bool joins_workers;
    int most_devices; // in any round
    long rounds, repeating_rounds;
    int first_worker;   // one more than the number of the first that gcloud named, or 0
    bool names_workers; // it has named another
    char accelerator[32];
    // The words around the time on the lines that start a round. Warnings have times too, among other words.
    char time_words[TIME_LINE_LIMIT + 1];

    // These describe the table that is being read.
    TpuInfoField fields[TPU_INFO_CELL_LIMIT];
    int field_count; // 0 outside a table of figures

    // These describe the current round.
    char time_text[TIME_LINE_LIMIT + 1];
    long time_line; // 0 while it has no time
    bool seen[FIELD_COUNT];
    bool repeats; // one of its tables has come twice
    double values[MAIN_FIGURE_COUNT][HOST_DEVICE_LIMIT];
    int counts[MAIN_FIGURE_COUNT];
    int listed_devices; // by the table of chips
} TpuInfoReader;

static bool recognises(TextFile *file) {
    while (file->at.line < FIRST_TABLE_LINE_LIMIT) {
        char *line = text_file_next(file);
        if (!line)
            return false;
        line = tpu_info_undecorate(line);
        if (*line != '|')
            continue;
        TpuInfoRow row = tpu_info_split_row(line);
        TpuInfoField fields[TPU_INFO_CELL_LIMIT];
        if (tpu_info_read_headings(&row, fields))
            return true;
    }
    return false;
}

static bool read_round_time(const TpuInfoReader *reader, LogTime *time) {
    if (times_read_epoch(reader->time_text, &time->seconds))
        return true;
    const char *fault = order_read_time(reader->log, reader->time_text, time);
    if (fault)
        return text_file_refuse(&reader->log->file, reader->time_line, "\"%.60s\" %s", reader->time_text, fault);
    return true;
}

// A device's value in this round, or NaN. `job_devices` is how many devices the runtime's table lists.
static double value_of_device(const TpuInfoReader *reader, int figure, int device, int job_devices) {
    int count = reader->counts[figure];
    // A chip of two devices may have one row for both.
    bool is_by_chip = (figure == FIGURE_DUTY || figure == FIGURE_MXU) && 2 * count == job_devices;
    int row = is_by_chip ? device / 2 : device;
    return row < count ? reader->values[figure][row] : NAN;
}

static bool add_rows(TpuInfoReader *reader, int device_count) {
    DeviceEntry entry = log_entry(reader->time_line);
    entry.accelerator = reader->accelerator;
    if (!read_round_time(reader, &entry.time))
        return false;
    int job_devices = MAX(reader->counts[FIGURE_DUTY], reader->counts[FIGURE_HBM_USED]);
    // Where the job has only some of the devices, nothing says which.
    if (job_devices && reader->counts[FIGURE_MXU] > job_devices) {
        reader->counts[FIGURE_MXU] = 0;
        notes_add(&reader->log->pass.notes,
                  "TensorCore utilization was not used where its table lists more devices than the runtime's.");
    }
    for (int device = 0; device < device_count; device++) {
        entry.id = device;
        for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
            entry.row.figures[figure] = value_of_device(reader, figure, device, job_devices);
        if (!log_add(reader->log, &entry))
            return false;
    }
    return true;
}

static void clear_round(TpuInfoReader *reader) {
    reader->time_line = 0;
    reader->repeats = false;
    reader->listed_devices = 0;
    memset(reader->seen, 0, sizeof reader->seen);
    memset(reader->counts, 0, sizeof reader->counts);
}

// Adds the round's rows to the log, or counts them as skipped if it has no time.
static bool end_round(TpuInfoReader *reader) {
    int device_count = reader->listed_devices;
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        device_count = MAX(device_count, reader->counts[figure]);
    if (!device_count)
        return true;
    reader->most_devices = MAX(reader->most_devices, device_count);
    if (reader->time_line) {
        // A worker that is missing moves the others' rows up, so what the last devices showed before must not hold.
        if (!add_rows(reader, reader->joins_workers ? reader->most_devices : device_count))
            return false;
        reader->rounds++;
        if (reader->repeats)
            reader->repeating_rounds++;
    } else {
        reader->log->pass.skipped_rows += device_count;
    }
    clear_round(reader);
    return true;
}

static bool refuse_devices(TextFile *file) {
    file->past_limit = true;
    return text_file_refuse(file, file->at.line, "past the limit of %d devices a host", HOST_DEVICE_LIMIT);
}

// Gives NaN for an empty cell. Returns false for one that is no value of this figure.
static bool read_value(Figure figure, const char *cell, double *number) {
    double unit = 0;
    char mark;
    *number = NAN;
    if (numbers_read(cell, '.', &mark, number, &unit) == CELL_BAD)
        return false;
    bool has_wrong_unit = FIGURES[figure].unit == UNIT_BYTES ? unit == PERCENT_SIGN : unit > 0;
    if (unit > 0)
        *number *= unit;
    bool is_impossible = *number > 0 && !figure_value(figure, *number).quality;
    return !has_wrong_unit && !is_impossible;
}

static bool add_value(TpuInfoReader *reader, Figure figure, const char *cell) {
    TextFile *file = &reader->log->file;
    double number;
    if (!read_value(figure, cell, &number))
        return text_file_refuse(file, file->at.line, "\"%.60s\" is not a valid %s", cell, FIGURES[figure].key);
    int row = reader->counts[figure];
    if (row == HOST_DEVICE_LIMIT)
        return refuse_devices(file);
    // Old versions leave the duty cycle of a chip's second core blank.
    bool shares_row_above = figure == FIGURE_DUTY && !*cell && row % 2 == 1;
    reader->values[figure][row] = shares_row_above ? reader->values[figure][row - 1] : number;
    reader->counts[figure]++;
    return true;
}

// The cell is "USED / TOTAL", or the first alone.
static bool add_hbm(TpuInfoReader *reader, char *cell) {
    const char *total = "";
    char *slash = strstr(cell, " / ");
    if (slash) {
        *slash = '\0';
        total = slash + strlen(" / ");
    }
    return add_value(reader, FIGURE_HBM_USED, cell) && add_value(reader, FIGURE_HBM_TOTAL, total);
}

static bool add_listed_devices(TpuInfoReader *reader, const char *cell) {
    int64_t devices;
    if (text_to_integer(cell, &devices))
        reader->listed_devices += (int)CLAMP(devices, 0, MOST_DEVICES_A_CHIP);
    return reader->listed_devices <= HOST_DEVICE_LIMIT || refuse_devices(&reader->log->file);
}

static bool read_cell(TpuInfoReader *reader, TpuInfoField field, char *cell) {
    switch (field) {
    case FIELD_DUTY: return add_value(reader, FIGURE_DUTY, cell);
    case FIELD_MXU: return add_value(reader, FIGURE_MXU, cell);
    case FIELD_HBM: return add_hbm(reader, cell);
    case FIELD_DEVICES: return add_listed_devices(reader, cell);
    case FIELD_TYPE: TEXT_SET(reader->accelerator, cell); return true;
    default: return true;
    }
}

static bool repeats_a_column(const TpuInfoReader *reader, const TpuInfoField *fields, int count) {
    for (int i = 0; i < count; i++)
        if (fields[i] != FIELD_ID && fields[i] != FIELD_OTHER && reader->seen[fields[i]])
            return true;
    return false;
}

// A column that the round already has is another worker's, or begins a round whose time is missing.
static bool start_table(TpuInfoReader *reader, const TpuInfoField *fields, int count) {
    if (repeats_a_column(reader, fields, count)) {
        reader->repeats = true;
        if (!reader->joins_workers && !end_round(reader))
            return false;
    }
    for (int i = 0; i < count; i++) {
        reader->fields[i] = fields[i];
        reader->seen[fields[i]] = true;
    }
    reader->field_count = count;
    return true;
}

static bool read_table_line(TpuInfoReader *reader, char *line) {
    LogPass *pass = &reader->log->pass;
    TpuInfoRow row = tpu_info_split_row(line);
    TpuInfoField fields[TPU_INFO_CELL_LIMIT];
    if (tpu_info_read_headings(&row, fields))
        return start_table(reader, fields, row.count);
    bool is_blank_or_border = !row.count || !*row.cells[0] || strchr("-:=", *row.cells[0]);
    if (is_blank_or_border)
        return true;
    bool heads_another_table = !strpbrk(row.cells[0], DIGITS) && !text_equal(row.cells[0], "N/A");
    if (heads_another_table) {
        reader->field_count = 0;
        if (row.count > 1)
            notes_add(&pass->notes, "Tables that start with the columns %.40s and %.40s were not used.", row.cells[0],
                      row.cells[1]);
    }
    if (!reader->field_count)
        return true;
    if (row.count != reader->field_count) {
        pass->skipped_rows++;
        return true;
    }
    for (int i = 0; i < row.count; i++)
        if (!read_cell(reader, reader->fields[i], row.cells[i]))
            return false;
    return true;
}

// Takes the lines that name the accelerator, or the worker that gcloud is connecting to.
static void read_label(TpuInfoReader *reader, const char *line) {
    if (text_starts(line, ACCELERATOR_LABEL)) {
        const char *name = line + strlen(ACCELERATOR_LABEL);
        TEXT_SET(reader->accelerator, name + strspn(name, " "));
    }
    if (text_starts(line, GCLOUD_LABEL)) {
        int worker = 1 + (int)(strtol(line + strlen(GCLOUD_LABEL), NULL, 10) % HOST_LIMIT);
        if (!reader->first_worker)
            reader->first_worker = worker;
        if (worker != reader->first_worker)
            reader->names_workers = true;
    }
}

// Appends the letters of a text, up to `end`, to `words`.
static void add_letters(char *words, const char *text, const char *end) {
    char *to = words + strlen(words);
    for (const char *at = text; at < end; at++)
        if (isalpha((unsigned char)*at))
            *to++ = *at;
    *to = '\0';
}

// Whether a line that has a time among these words is the loop's own. Until the first rows are added, the line with the
// fewest words wins, and from then on the words must be the same.
static bool starts_round(const TpuInfoReader *reader, const char *words) {
    if (text_equal(words, reader->time_words))
        return true;
    if (reader->log->pass.row_count)
        return false;
    return !reader->time_line || strlen(words) < strlen(reader->time_words);
}

static bool read_other_line(TpuInfoReader *reader, const char *line) {
    read_label(reader, line);
    size_t length = strlen(line);
    if (length > TIME_LINE_LIMIT || !strpbrk(line, DIGITS))
        return true;
    char time_text[TIME_LINE_LIMIT + 1];
    const char *time = times_find_in_line(line, time_text);
    if (!time)
        return true;
    char words[TIME_LINE_LIMIT + 1] = "";
    add_letters(words, line, time);
    add_letters(words, time + strlen(time_text), line + length);
    if (!starts_round(reader, words))
        return true;
    if (!end_round(reader))
        return false;
    memcpy(reader->time_words, words, sizeof words);
    TEXT_SET(reader->time_text, time_text);
    reader->time_line = reader->log->file.at.line;
    return true;
}

// Decides, after a pass, whether the file holds several workers' tables. It is refused if they cannot be told apart.
static bool judge_workers(TpuInfoReader *reader) {
    Log *log = reader->log;
    // Tables that repeat under one time alone have only lost the time between them.
    bool tables_repeat = reader->repeating_rounds > 1;
    bool most_rounds_repeat = 2 * reader->repeating_rounds >= reader->rounds;
    if ((tables_repeat || reader->names_workers) && !most_rounds_repeat)
        return FAIL(
            log->file.error,
            "%s: %s, and nothing says which worker a table is from: print one time before the tables of all workers, "
            "or log each worker to a file of its own",
            log->file.path,
            tables_repeat ? "tpu-info's tables repeat under some of its times" : "gcloud ran it on several workers");
    if (reader->joins_workers) {
        notes_add(&log->pass.notes, "The tables of several workers were read as one host's, in the order in which they "
                                    "were printed. The totals hold, but a device's number may stand for several.");
    } else if (tables_repeat || (reader->names_workers && reader->repeating_rounds)) {
        reader->joins_workers = true;
        log->pass.misread = true;
    }
    return true;
}

static bool read_lines(TpuInfoReader *reader) {
    TextFile *file = &reader->log->file;
    for (char *raw = text_file_next(file); raw; raw = text_file_next(file)) {
        char *line = tpu_info_undecorate(raw);
        bool ok = *line == '|' ? read_table_line(reader, line) : read_other_line(reader, line);
        if (!ok)
            return false;
    }
    return !file->failed;
}

static bool read_pass(void *context) {
    TpuInfoReader *reader = context;
    Log *log = reader->log;
    *reader = (TpuInfoReader){.log = log, .joins_workers = reader->joins_workers};
    if (!read_lines(reader) || !end_round(reader) || !judge_workers(reader))
        return false;
    if (!log->pass.row_count && log->pass.skipped_rows)
        return FAIL(log->file.error,
                    "%s holds tpu-info's tables, but no line with a time before them: log `date; tpu-info`",
                    log->file.path);
    return true;
}

static bool read_tpu_info(Log *log) {
    TpuInfoReader reader = {.log = log};
    return log_read(log, read_pass, &reader);
}

const Importer TPU_INFO_IMPORTER = {.recognises = recognises, .read = read_tpu_info};
