#include "run_catalog.h"

#include "base/mem.h"
#include "run_part.h"
#include "run_reading.h"

#include <stdlib.h>
#include <string.h>

// Files are workers' if their names agree up to a worker's number, and one of them is worker 0's. So rank8.log and
// rank16.log stay two experiments.
static void group_workers(RunCatalog *catalog) {
    const InputFile *files = catalog->files.items;
    int count = catalog->files.count;
    WorkerInName *named = mem_alloc((size_t)count * sizeof *named);
    for (int i = 0; i < count; i++) {
        catalog->sources[i] = i;
        named[i] = input_worker_in_name(files[i].path);
    }
    for (int first = 0; first < count; first++) {
        if (named[first].number != 0 || catalog->sources[first] != first)
            continue;
        size_t length = named[first].start_length;
        for (int i = 0; i < count; i++) {
            bool is_alike = named[i].number >= 0 && named[i].start_length == length;
            if (is_alike && strncmp(files[i].path, files[first].path, length) == 0)
                catalog->sources[i] = first;
        }
    }
    free(named);
}

static int count_files(const RunCatalog *catalog, int source) {
    int count = 0;
    for (int i = 0; i < catalog->files.count; i++)
        count += catalog->sources[i] == source;
    return count;
}

static bool open_source(const RunCatalog *catalog, int source, const Options *options, StoredRun *stored,
                        Error *error) {
    if (!catalog->files.count)
        return stored_run_open(stored, NULL, options, error);
    InputFile *files = NULL;
    int count = 0;
    for (int i = 0; i < catalog->files.count; i++)
        if (catalog->sources[i] == source)
            *APPEND(files, count) = catalog->files.items[i];
    bool ok = stored_run_open_files(stored, files, count, catalog->files.items[source].path, options, error);
    free(files);
    return ok;
}

static void name_file(const RunCatalog *catalog, RunTableRow *row) {
    if (!catalog->files.count)
        return;
    int others = count_files(catalog, row->source) - 1;
    bool is_only_source = others + 1 == catalog->files.count;
    if (is_only_source && *row->run.title)
        return;
    const InputFile *files = catalog->files.items;
    TEXT_SET(row->file, files[row->source].path + input_shared_folder_length(files, catalog->files.count));
    if (others)
        TEXT_APPEND(row->file, " +%d", others);
}

static bool read_source(const RunCatalog *catalog, int source, const Options *options, RunTable *table, Scope *scope,
                        Error *error) {
    StoredRun stored;
    bool ok = open_source(catalog, source, options, &stored, error) &&
              run_reading_fill(&stored, &options->settings, table, scope, error);
    stored_run_close(&stored);
    if (!ok)
        run_table_free(table);
    for (int i = 0; i < table->count; i++) {
        table->rows[i].source = source;
        name_file(catalog, &table->rows[i]);
    }
    return ok;
}

// It fails only if no source can be read.
static bool read_each_source(RunCatalog *catalog, const Options *options, Scope *scopes, Error *error) {
    bool any_was_read = false;
    for (int source = 0; source < MAX(catalog->files.count, 1); source++) {
        if (catalog->sources[source] != source)
            continue;
        RunTable table = {0};
        if (read_source(catalog, source, options, &table, &scopes[source], error))
            any_was_read = true;
        else
            notes_add(&table.notes, "Left out: %s", error->text);
        run_table_take(&catalog->table, &table);
    }
    return any_was_read;
}

static bool had_ended_before(const RunSummary *earlier, const RunSummary *run) {
    bool has_dates = earlier->start_wall_ms && run->start_wall_ms;
    return !has_dates ||
           earlier->start_wall_ms + (earlier->end_ms - earlier->start_ms) <= run->start_wall_ms + MINUTE_MS;
}

// For each source, gives the first of a chain of sources whose runs may continue one another.
static int *find_chains(const RunCatalog *catalog) {
    const RunTable *table = &catalog->table;
    int *chains = mem_alloc((size_t)catalog->files.count * sizeof *chains);
    for (int source = 0; source < catalog->files.count; source++)
        chains[source] = source;
    for (const RunTableRow *row = table->rows; row < table->rows + table->count; row++)
        for (const RunTableRow *earlier = row; earlier-- > table->rows;) {
            if (!had_ended_before(&earlier->run, &row->run) || !run_may_continue(&row->run, &earlier->run))
                continue;
            int joined = chains[row->source];
            for (int source = 0; source < catalog->files.count; source++)
                if (chains[source] == joined)
                    chains[source] = chains[earlier->source];
            break;
        }
    return chains;
}

// Reads a chain's files together, so that the model decides which runs do join. If fewer runs come of that, and the
// files were not taken for workers, those replace the ones that were read apart.
static void join_chain(RunCatalog *catalog, const int *chains, int first, Scope first_scope, const Options *options) {
    int count = catalog->files.count;
    RunCatalog joined = {.files = catalog->files, .sources = mem_alloc((size_t)count * sizeof(int))};
    for (int i = 0; i < count; i++)
        joined.sources[i] = chains[catalog->sources[i]] == first ? first : catalog->sources[i];
    int runs_apart = 0;
    for (int i = 0; i < catalog->table.count; i++)
        runs_apart += chains[catalog->table.rows[i].source] == first;
    Scope scope;
    Error ignored;
    bool is_chain = count_files(&joined, first) > count_files(catalog, first);
    bool was_read = is_chain && read_source(&joined, first, options, &joined.table, &scope, &ignored);
    if (was_read && scope == first_scope && joined.table.count < runs_apart) {
        for (int i = catalog->table.count - 1; i >= 0; i--)
            if (chains[catalog->table.rows[i].source] == first)
                run_table_remove(&catalog->table, i);
        run_table_take(&catalog->table, &joined.table);
        memcpy(catalog->sources, joined.sources, (size_t)count * sizeof(int));
    }
    run_table_free(&joined.table);
    free(joined.sources);
}

static void join_continued_runs(RunCatalog *catalog, const Scope *scopes, const Options *options) {
    int *chains = find_chains(catalog);
    for (int source = 0; source < catalog->files.count; source++)
        if (chains[source] == source && catalog->sources[source] == source)
            join_chain(catalog, chains, source, scopes[source], options);
    free(chains);
    run_table_number(&catalog->table);
}

bool run_catalog_read(RunCatalog *catalog, const Options *options, Error *error) {
    *catalog = (RunCatalog){0};
    if (options->argument_count &&
        !input_files_list(&catalog->files, options->arguments, options->argument_count, error))
        return false;
    size_t count = (size_t)MAX(catalog->files.count, 1);
    catalog->sources = mem_alloc(count * sizeof *catalog->sources);
    group_workers(catalog);
    Scope *scopes = mem_alloc(count * sizeof *scopes);
    bool ok = read_each_source(catalog, options, scopes, error);
    run_table_number(&catalog->table);
    if (ok && count > 1)
        join_continued_runs(catalog, scopes, options);
    free(scopes);
    return ok;
}

static bool is_called(const RunTableRow *row, const char *name) {
    return text_equal(row->run.title, name) || text_equal(row->file, name);
}

static const RunTableRow *find_row(const RunTable *table, const char *choice, Error *error) {
    int64_t number;
    if (text_to_integer(choice, &number) && number >= 1 && number <= table->count)
        return &table->rows[number - 1];
    const RunTableRow *found = NULL;
    for (const RunTableRow *row = table->rows; row < table->rows + table->count; row++) {
        if (!is_called(row, choice))
            continue;
        if (found) {
            error_set(error, "--run: runs %d and %d are both called %s; give a number from tputop runs", found->number,
                      row->number, choice);
            return NULL;
        }
        found = row;
    }
    if (!found)
        error_set(error,
                  "--run: \"%s\" is neither the name nor the number of any of the %d run%s that tputop runs lists",
                  text_safe_to_quote(choice).text, table->count, text_plural(table->count));
    return found;
}

static bool is_alone_in_file(const RunCatalog *catalog, const RunTableRow *row, const StoredRun *stored) {
    for (const RunTableRow *other = catalog->table.rows; other < catalog->table.rows + catalog->table.count; other++)
        if (other != row && other->source == row->source)
            return false;
    return !stored->archive.count;
}

bool run_catalog_open(RunCatalog *catalog, int choice, const Options *options, StoredRun *stored, Error *error) {
    if (!options->run_count)
        return stored_run_open_arguments(stored, options, error);
    *stored = (StoredRun){.input.fd = -1};
    if (!catalog->sources && !run_catalog_read(catalog, options, error))
        return false;
    const RunTableRow *row = find_row(&catalog->table, options->runs[choice], error);
    if (!row || !open_source(catalog, row->source, options, stored, error))
        return false;
    const char *name = run_table_row_name(row);
    TEXT_FORMAT(catalog->titles[choice], "run %d%s%s", row->number, *name ? ", " : "", name);
    stored->path = catalog->titles[choice];
    if (is_alone_in_file(catalog, row, stored))
        return true;
    // The moment before the run shows that it was seen to start.
    stored->from_ms = MAX(row->run.start_ms - 1, stored->first_ms);
    stored->to_ms = options->command == COMMAND_REPLAY ? row->run.end_ms : run_part_end_ms(row);
    stored->only_run = row;
    return true;
}

void run_catalog_free(RunCatalog *catalog) {
    run_table_free(&catalog->table);
    input_files_free(&catalog->files);
    free(catalog->sources);
}
