// Finds a log's header row, and gives each role its column.
#include "csv_log.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",;\t| "

static const CsvColumn NO_COLUMN = {.index = -1};

void columns_reset(CsvColumns *columns) {
    free(columns->sets);
    *columns = (CsvColumns){0};
    for (int role = 0; role < ROLE_COUNT; role++)
        columns->roles[role] = NO_COLUMN;
}

DeviceColumns *columns_add_set(CsvColumns *columns, const ColumnName *owner) {
    DeviceColumns *set = APPEND(columns->sets, columns->set_count);
    set->owner = *owner;
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
        set->figures[role] = NO_COLUMN;
    return set;
}

DeviceColumns *columns_set_of(CsvColumns *columns, const ColumnName *owner) {
    for (int i = columns->set_count - 1; i >= 0; i--) {
        const ColumnName *known = &columns->sets[i].owner;
        if (known->device == owner->device && known->chip == owner->chip && text_equal(known->host, owner->host) &&
            text_equal(known->tenant, owner->tenant))
            return &columns->sets[i];
    }
    return columns_add_set(columns, owner);
}

// One with a unit is better than one without.
bool column_is_better(const CsvColumn *offered, const CsvColumn *held) {
    return held->index < 0 || offered->rank < held->rank ||
           (offered->rank == held->rank && !held->scale && offered->scale);
}

// Keeps the better of two columns. Two units are no conflict.
static void offer(CsvColumn *held, CsvColumn offered, const char *cell, bool *tied) {
    bool same_name = held->index >= 0 && offered.rank == held->rank, better = column_is_better(&offered, held);
    if (better || same_name)
        *tied = !better && offered.scale == held->scale;
    if (better) {
        *held = offered;
        TEXT_SET(held->name, cell);
    }
}

static bool has_figure(const CsvColumn *figures) {
    bool found = false;
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
        found |= figures[role].index >= 0;
    return found;
}

static bool is_per_device(const CsvColumns *columns) {
    return columns->set_count || columns->roles[ROLE_DEVICE].index >= 0 || columns->roles[ROLE_CHIP].index >= 0;
}

// A log has a row for each figure, a row for each device, or a column for each.
// A lone numbered column is no device's if others have figures.
static void choose_shape(CsvColumns *columns) {
    CsvColumn *roles = columns->roles;
    if (roles[ROLE_DEVICE].index >= 0 || roles[ROLE_CHIP].index >= 0 ||
        (columns->set_count == 1 && roles[FIGURE_DUTY].index >= 0))
        columns->set_count = 0;
    for (int role = 0; columns->set_count && role < FIGURE_ROLE_COUNT; role++)
        roles[role] = NO_COLUMN;
    if (columns->set_count || has_figure(roles) || roles[ROLE_METRIC].index < 0 || roles[ROLE_VALUE].index < 0)
        roles[ROLE_METRIC] = roles[ROLE_VALUE] = roles[ROLE_UNIT] = NO_COLUMN;
    if (roles[ROLE_TIME].index < 0) {
        roles[ROLE_TIME] = roles[ROLE_DATE];
        roles[ROLE_DATE] = NO_COLUMN;
    }
    ColumnName time = names_read(roles[ROLE_TIME].name, false);
    columns->elapsed = strstr(time.key, "elapsed") || strstr(time.key, "relative");
    columns->utc = strcasestr(roles[ROLE_TIME].name, "utc");
}

// `unnamed` is the figure of columns that name only a device, or -1. Returns a name that two columns share, or NULL.
static const char *classify(CsvColumns *columns, const CsvTable *table, int unnamed) {
    bool tied[ROLE_COUNT] = {0};
    const char *tied_series = NULL;
    columns_reset(columns);
    for (int i = 0; i < table->cell_count; i++) {
        const char *cell = table_cell(table, i);
        ColumnName name = names_read(cell, false);
        for (int role = 0; role < ROLE_COUNT; role++) {
            CsvColumn column = {.index = i};
            column.rank = names_rank(&name, role, &column.scale);
            if (role == unnamed && name.device >= 0 && text_equal(name.key, "  "))
                column.rank = 0;
            bool series_tied = false;
            if (column.rank >= 0 && name.device >= 0)
                offer(&columns_set_of(columns, &name)->figures[role], column, cell, &series_tied);
            else if (column.rank >= 0)
                offer(&columns->roles[role], column, cell, &tied[role]);
            if (role == ROLE_HOST && column.rank >= 0 && columns->tenant_count < COUNT_OF(columns->tenants))
                columns->tenants[columns->tenant_count++] = i;
            tied_series = series_tied ? cell : tied_series;
        }
    }
    int kept = 0;
    for (int i = 0; i < columns->tenant_count; i++)
        if (columns->tenants[i] != columns->roles[ROLE_HOST].index)
            columns->tenants[kept++] = columns->tenants[i];
    columns->tenant_count = kept;
    choose_shape(columns);
    tied[ROLE_ACCELERATOR] = false;
    tied[ROLE_IDLE] &= columns->roles[FIGURE_DUTY].index < 0;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (tied[role] && columns->roles[role].index >= 0)
            return columns->roles[role].name;
    return columns->set_count ? tied_series : NULL;
}

// The columns of a GPU's log and of a host's have names that a TPU's might. Gives the refusal for such a log, or NULL.
static const char *rule_out_others(CsvColumns *columns, const char *header) {
    CsvColumn *roles = columns->roles;
    bool of_tpus = names_speak_of_tpus(header), of_cpus = strcasestr(header, "cpu");
    if (!of_tpus && (strcasestr(header, "gpu") || strstr(header, "memory.used [")))
        return "no TPU figure: the columns are a GPU's";
    if (is_per_device(columns) || !has_figure(roles))
        return NULL;
    bool only_memory = true;
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
        only_memory &= role_is_bytes(role) || roles[role].index < 0;
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++) {
        bool doubtful = role_is_bytes(role) ? of_cpus || (only_memory && !of_tpus) : of_cpus && !of_tpus;
        if (doubtful && !names_speak_of_tpus(roles[role].name))
            roles[role] = NO_COLUMN;
    }
    return has_figure(roles) ? NULL : "no TPU figure: the columns are a host's. If one is a TPU's, put tpu in its name";
}

static void mark_used(bool *used, const CsvColumn *columns, int count) {
    for (int i = 0; i < count; i++)
        if (columns[i].index >= 0)
            used[columns[i].index] = true;
}

static bool is_key_of(const char *cell, const char *prefix, const Metric *table, int count) {
    bool found = false;
    for (int i = 0; i < count && text_starts(cell, prefix); i++) {
        const char *key = cell + strlen(prefix), *group = table[i].traits & METRIC_SERVING ? "serving_" : "";
        found |= text_starts(key, group) && text_equal(key + strlen(group), table[i].key);
    }
    return found;
}

// What tputop's own CSV has beside the main figures.
static bool is_own_extra(const char *cell) {
    return words_have(" findings job_pid job_user job_name job_findings ", cell) ||
           is_key_of(cell, "", FIGURES, FIGURE_COUNT) || is_key_of(cell, "host_", SIGNALS, SIGNAL_COUNT) ||
           is_key_of(cell, "job_", JOB_FIGURES, JOB_FIGURE_COUNT);
}

void unused_add(UnusedNames *unused, const char *name) {
    if (unused->count < NAMED_UNUSED_LIMIT)
        TEXT_APPEND(unused->text, "%s%.44s", unused->count ? ", " : "", name);
    else if (unused->count == NAMED_UNUSED_LIMIT)
        TEXT_APPEND(unused->text, " and more");
    unused->count++;
}

static void note_unused(const CsvColumns *columns, const CsvTable *table, Log *log) {
    bool *used = mem_alloc((size_t)table->cell_count);
    mark_used(used, columns->roles, ROLE_COUNT);
    for (int i = 0; i < columns->set_count; i++)
        mark_used(used, columns->sets[i].figures, FIGURE_ROLE_COUNT);
    for (int i = 0; i < columns->tenant_count; i++)
        used[columns->tenants[i]] = log->tenants_are_hosts;
    UnusedNames unused = {0};
    for (int i = 0; i < table->cell_count; i++) {
        const char *cell = table_cell(table, i);
        bool own = columns->roles[ROLE_SIMULATED].index >= 0 && is_own_extra(cell);
        if (!used[i] && *cell && !own)
            unused_add(&unused, cell);
    }
    if (unused.count)
        notes_add(&log->pass.notes, "Columns that were not used: %s.", unused.text);
    free(used);
}

typedef enum { HEADER_NONE, HEADER_FOUND, HEADER_REFUSED } HeaderMatch;

// Where the line is no header, the error may still be set to what it lacks.
static HeaderMatch try_header(CsvColumns *columns, const CsvTable *table, Log *log, const char *line) {
    const TextFile *file = table->file;
    const char *tied = classify(columns, table, -1);
    bool has_time = columns->roles[ROLE_TIME].index >= 0,
         has_figures = columns->set_count || has_figure(columns->roles) || columns->roles[ROLE_VALUE].index >= 0;
    // Grafana names a series by its legend alone, and the file by its panel.
    int figure = names_figure_in(basename(file->path));
    if (has_time && !has_figures && figure >= 0) {
        tied = classify(columns, table, figure);
        if ((has_figures = columns->set_count))
            notes_add(&log->pass.notes, "The columns name no metric: by the file's name they were read as %s.",
                      FIGURES[figure].key);
    }
    const char *lack = has_time ? rule_out_others(columns, line) : NULL;
    if (!lack && has_time != has_figures)
        lack = has_time ? "no column for the duty cycle: name one duty_pct, or one a chip such as chip0_duty_pct"
                        : "no column for the time: name one time or ts";
    if (lack && (table->separator != ' ' || (has_time && has_figures)))
        text_file_refuse(file, file->at.line, "%s", lack);
    if (!has_time || !has_figures)
        return HEADER_NONE;
    if (!lack && tied)
        text_file_refuse(file, file->at.line, "two columns could be \"%.100s\": remove or rename one", tied);
    return lack || tied ? HEADER_REFUSED : HEADER_FOUND;
}

bool columns_find(CsvColumns *columns, CsvTable *table, Log *log) {
    TextFile *file = table->file;
    long last_line = file->at.line + HEADER_LINE_LIMIT;
    error_set(file->error,
              "%s is neither a tputop recording nor a CSV log with columns such as time, device and duty_pct",
              file->path);
    for (const char *line; file->at.line < last_line && (line = text_file_next(file));)
        for (const char *separator = SEPARATORS; *separator; separator++) {
            // Spaces part the words of a title, so they count only where nothing else could be the separator.
            if (!strchr(line, *separator) || (*separator == ' ' && strpbrk(line, ",;\t|:-")))
                continue;
            table->separator = *separator;
            table_split(table, line);
            HeaderMatch header = table->cell_count < 2 ? HEADER_NONE : try_header(columns, table, log, line);
            if (header == HEADER_FOUND)
                note_unused(columns, table, log);
            table->width = table->cell_count;
            if (header != HEADER_NONE)
                return header == HEADER_FOUND;
        }
    log->header_search_ended = !file->failed && text_file_next(file);
    return false;
}

static bool read_csv(Log *log) {
    return rows_read(log, columns_find);
}

const Importer CSV_IMPORTER = {NULL, read_csv};
