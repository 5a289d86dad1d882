// Finds a log's header row, and gives each role its column.
#include "csv_log.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",;\t| "
#define NO_FIGURE (-1)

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

static bool is_same_device(const ColumnName *a, const ColumnName *b) {
    if (a->device != b->device || a->chip != b->chip)
        return false;
    return text_equal(a->host, b->host) && text_equal(a->tenant, b->tenant);
}

DeviceColumns *columns_set_of(CsvColumns *columns, const ColumnName *owner) {
    for (int i = columns->set_count - 1; i >= 0; i--)
        if (is_same_device(&columns->sets[i].owner, owner))
            return &columns->sets[i];
    return columns_add_set(columns, owner);
}

bool column_is_better(const CsvColumn *offered, const CsvColumn *held) {
    if (!column_exists(held))
        return true;
    if (offered->rank != held->rank)
        return offered->rank < held->rank;
    // Of two columns with one name, that with a unit is better than that without.
    return offered->scale != 0 && held->scale == 0;
}

// Keeps the better of two columns, and notes in `tied` whether nothing tells them apart. One name in two units is no
// tie.
static void offer(CsvColumn *held, CsvColumn offered, const char *cell, bool *tied) {
    if (column_is_better(&offered, held)) {
        *held = offered;
        TEXT_SET(held->name, cell);
        *tied = false;
    } else if (offered.rank == held->rank) {
        *tied = offered.scale == held->scale;
    }
}

static bool has_figure(const CsvColumn *figures) {
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
        if (column_exists(&figures[role]))
            return true;
    return false;
}

// A log has a row for each figure, a row for each device, or a column for each device. This forgets the columns that
// belong to the other two shapes.
static void choose_shape(CsvColumns *columns) {
    CsvColumn *roles = columns->roles;
    // A lone numbered column is no device's if another has the duty cycle.
    bool has_stray_number = columns->set_count == 1 && columns_have(columns, FIGURE_DUTY);
    if (columns_name_devices(columns) || has_stray_number)
        columns->set_count = 0;
    if (columns->set_count)
        for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
            roles[role] = NO_COLUMN;
    bool has_figure_columns = columns->set_count || has_figure(roles);
    bool has_metric_rows = columns_have(columns, ROLE_METRIC) && columns_have(columns, ROLE_VALUE);
    if (has_figure_columns || !has_metric_rows) {
        roles[ROLE_METRIC] = NO_COLUMN;
        roles[ROLE_VALUE] = NO_COLUMN;
        roles[ROLE_UNIT] = NO_COLUMN;
    }
}

// Lets a date stand in for a missing time, and takes what the column's name says of its times.
static void choose_time(CsvColumns *columns) {
    CsvColumn *time = &columns->roles[ROLE_TIME];
    if (!column_exists(time)) {
        *time = columns->roles[ROLE_DATE];
        columns->roles[ROLE_DATE] = NO_COLUMN;
    }
    ColumnName name = names_read(time->name, false);
    columns->elapsed = strstr(name.key, "elapsed") || strstr(name.key, "relative");
    columns->utc = strcasestr(time->name, "utc");
}

// The columns that fit a role just as well as the one that has it.
typedef struct {
    bool by_role[ROLE_COUNT];
    const char *series; // the name of the last such among the devices' own columns, or NULL
} ColumnTies;

// Offers a column to every role that its name fits. `unnamed` is the figure of columns that name only a device.
static void offer_to_roles(CsvColumns *columns, int index, const char *cell, int unnamed, ColumnTies *ties) {
    ColumnName name = names_read(cell, false);
    bool names_only_a_device = name.device >= 0 && text_equal(name.key, "  ");
    for (int role = 0; role < ROLE_COUNT; role++) {
        CsvColumn column = {.index = index};
        column.rank = names_rank(&name, role, &column.scale);
        if (role == unnamed && names_only_a_device)
            column.rank = 0;
        if (column.rank < 0)
            continue;
        if (name.device >= 0) {
            bool tied = false;
            offer(&columns_set_of(columns, &name)->figures[role], column, cell, &tied);
            if (tied)
                ties->series = cell;
        } else {
            offer(&columns->roles[role], column, cell, &ties->by_role[role]);
        }
        if (role == ROLE_HOST && columns->tenant_count < COUNT_OF(columns->tenants))
            columns->tenants[columns->tenant_count++] = index;
    }
}

static void drop_host_from_tenants(CsvColumns *columns) {
    int kept = 0;
    for (int i = 0; i < columns->tenant_count; i++)
        if (columns->tenants[i] != columns->roles[ROLE_HOST].index)
            columns->tenants[kept++] = columns->tenants[i];
    columns->tenant_count = kept;
}

// Two accelerator columns do no harm, and nor do two for the idle share beside one for the duty cycle.
static bool tie_matters(const CsvColumns *columns, int role) {
    if (role == ROLE_ACCELERATOR || !columns_have(columns, role))
        return false;
    return role != ROLE_IDLE || !columns_have(columns, FIGURE_DUTY);
}

// Gives each role its column in the current record. Returns a name that two columns share, or NULL.
static const char *assign_roles(CsvColumns *columns, const CsvTable *table, int unnamed) {
    ColumnTies ties = {0};
    columns_reset(columns);
    for (int i = 0; i < table->cell_count; i++)
        offer_to_roles(columns, i, table_cell(table, i), unnamed, &ties);
    drop_host_from_tenants(columns);
    choose_shape(columns);
    choose_time(columns);
    for (int role = 0; role < ROLE_COUNT; role++)
        if (ties.by_role[role] && tie_matters(columns, role))
            return columns->roles[role].name;
    return columns->set_count ? ties.series : NULL;
}

static bool has_only_memory(const CsvColumns *columns) {
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++)
        if (!role_is_bytes(role) && columns_have(columns, role))
            return false;
    return true;
}

// The columns of a GPU's log and of a host's have names that a TPU's might. This forgets such columns, and returns the
// refusal for a log that has no others, or NULL.
static const char *rule_out_others(CsvColumns *columns, const char *header) {
    CsvColumn *roles = columns->roles;
    bool of_tpus = names_speak_of_tpus(header);
    // nvidia-smi's header need not have the word "gpu".
    bool of_gpus = strcasestr(header, "gpu") || strstr(header, "memory.used [");
    if (of_gpus && !of_tpus)
        return "no TPU figure: the columns are a GPU's";
    bool is_per_device = columns->set_count || columns_name_devices(columns);
    if (is_per_device || !has_figure(roles))
        return NULL;
    bool of_cpus = strcasestr(header, "cpu");
    bool doubts_memory = of_cpus || (has_only_memory(columns) && !of_tpus);
    bool doubts_percentages = of_cpus && !of_tpus;
    for (int role = 0; role < FIGURE_ROLE_COUNT; role++) {
        bool doubtful = role_is_bytes(role) ? doubts_memory : doubts_percentages;
        if (doubtful && !names_speak_of_tpus(roles[role].name))
            roles[role] = NO_COLUMN;
    }
    return has_figure(roles) ? NULL : "no TPU figure: the columns are a host's. If one is a TPU's, put tpu in its name";
}

static void mark_used(bool *used, const CsvColumn *columns, int count) {
    for (int i = 0; i < count; i++)
        if (column_exists(&columns[i]))
            used[columns[i].index] = true;
}

// Whether the cell is the name that tputop's own CSV gives to one of a table's metrics.
static bool is_key_of(const char *cell, const char *prefix, const Metric *table, int count) {
    if (!text_starts(cell, prefix))
        return false;
    const char *key = cell + strlen(prefix);
    for (int i = 0; i < count; i++) {
        const char *group = table[i].traits & METRIC_SERVING ? "serving_" : "";
        if (text_starts(key, group) && text_equal(key + strlen(group), table[i].key))
            return true;
    }
    return false;
}

// Whether tputop's own CSV has this column beside the main figures.
static bool is_own_extra(const char *cell) {
    bool is_metric = is_key_of(cell, "", FIGURES, FIGURE_COUNT) || is_key_of(cell, "host_", SIGNALS, SIGNAL_COUNT) ||
                     is_key_of(cell, "job_", JOB_FIGURES, JOB_FIGURE_COUNT);
    return is_metric || words_have(" findings job_pid job_user job_name job_findings ", cell);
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
    bool is_own_csv = columns_have(columns, ROLE_SIMULATED);
    UnusedNames unused = {0};
    for (int i = 0; i < table->cell_count; i++) {
        const char *cell = table_cell(table, i);
        bool is_expected = is_own_csv && is_own_extra(cell);
        if (!used[i] && *cell && !is_expected)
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
    const char *tied = assign_roles(columns, table, NO_FIGURE);
    bool has_time = columns_have(columns, ROLE_TIME);
    bool has_figures = columns->set_count || has_figure(columns->roles) || columns_have(columns, ROLE_VALUE);
    // Grafana names a series by its legend alone, and the file by its panel.
    int figure = names_figure_in(basename(file->path));
    if (has_time && !has_figures && figure >= 0) {
        tied = assign_roles(columns, table, figure);
        has_figures = columns->set_count > 0;
        if (has_figures)
            notes_add(&log->pass.notes, "The columns name no metric: by the file's name they were read as %s.",
                      FIGURES[figure].key);
    }
    log->names_tpu_figure |= has_figures;
    if (!has_time && !has_figures)
        return HEADER_NONE;
    const char *lack = has_time ? rule_out_others(columns, line) : "no column for the time: name one time or ts";
    if (!lack && !has_figures)
        lack = "no column for the duty cycle: name one duty_pct, or give each chip its own, such as chip0_duty_pct";
    if (!has_time || !has_figures) {
        // A line of words with spaces between them is more likely a title than a header that lacks something.
        if (table->separator != ' ')
            text_file_refuse(file, file->at.line, "%s", lack);
        return HEADER_NONE;
    }
    if (lack)
        text_file_refuse(file, file->at.line, "%s", lack);
    else if (tied)
        text_file_refuse(file, file->at.line, "two columns could be \"%.100s\": remove or rename one", tied);
    return lack || tied ? HEADER_REFUSED : HEADER_FOUND;
}

// Spaces part the words of a title, so they count only where nothing else could be the separator.
static bool could_separate(char separator, const char *line) {
    if (separator == ' ' && strpbrk(line, ",;\t|:-"))
        return false;
    return strchr(line, separator);
}

static HeaderMatch try_each_separator(CsvColumns *columns, CsvTable *table, Log *log, const char *line) {
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!could_separate(*separator, line))
            continue;
        table->separator = *separator;
        table_split(table, line);
        table->width = table->cell_count;
        HeaderMatch match = table->cell_count < 2 ? HEADER_NONE : try_header(columns, table, log, line);
        if (match != HEADER_NONE)
            return match;
    }
    return HEADER_NONE;
}

bool columns_find(CsvColumns *columns, CsvTable *table, Log *log) {
    TextFile *file = table->file;
    long last_line = file->at.line + HEADER_LINE_LIMIT;
    // This error stands unless some line comes near enough to a header to give a better one.
    error_set(file->error,
              "%s is neither a tputop recording nor a CSV log with columns such as time, device and duty_pct",
              file->path);
    while (file->at.line < last_line) {
        const char *line = text_file_next(file);
        if (!line)
            break;
        HeaderMatch match = try_each_separator(columns, table, log, line);
        if (match == HEADER_FOUND)
            note_unused(columns, table, log);
        if (match != HEADER_NONE)
            return match == HEADER_FOUND;
    }
    log->header_search_ended = !file->failed && text_file_next(file);
    return false;
}

static bool read_csv(Log *log) {
    return rows_read(log, columns_find);
}

const Importer CSV_IMPORTER = {.read = read_csv};
