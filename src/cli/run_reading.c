#include "run_reading.h"

#include "base/mem.h"
#include "run_cache.h"

// Reading begins this long before a run, so that it is seen to start. A run that ended longer ago than this is settled.
#define MARGIN_MS (2 * MINUTE_MS)

bool run_may_continue(const RunSummary *run, const RunSummary *earlier) {
    if (*run->name && *earlier->name)
        return text_equal(run->name, earlier->name);
    bool resumes = run->from_step > 0 && run->from_step >= earlier->from_step;
    bool scripts_differ = *run->script && *earlier->script && !text_equal(run->script, earlier->script);
    return resumes && !scripts_differ;
}

static void add_notes(const StoredRun *stored, RunTable *table) {
    Notes notes = stored_run_notes(stored);
    for (int i = 0; i < notes.count; i++)
        notes_add(&table->notes, "%s", notes.lines[i].text);
    reader_note_damage(reader_damage(stored->reader), stored->path, &table->notes);
}

typedef struct {
    StoredRun *stored;
    const Settings *settings;
    Scope scope;
    int64_t last_ms; // of the last sample that has been read
} RunReading;

static bool read_from(RunReading *reading, int64_t from_ms, RunTable *table, Error *error) {
    Model *model = model_new(reading->settings);
    reading->stored->from_ms = from_ms;
    reader_seek(reading->stored->reader, 0);
    bool ok = stored_run_take_part(reading->stored, model, error);
    run_table_add(table, model);
    add_notes(reading->stored, table);
    reading->scope = model->now.scope;
    reading->last_ms = MAX(reading->last_ms, model->now.at_ms);
    model_free(model);
    return ok;
}

// The latest time that no run spans, and before which all runs were settled.
static int64_t find_cut_ms(const RunTable *cached, int64_t last_ms) {
    int64_t cut_ms = last_ms - MARGIN_MS;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int i = cached->count - 1; i >= 0; i--) {
            const RunSummary *run = &cached->rows[i].run;
            if (run->start_ms < cut_ms && run->end_ms > cut_ms) {
                cut_ms = run->start_ms;
                has_moved = true;
            }
        }
    }
    return cut_ms;
}

// A run is known to be one of its own once it has been read to its first steps, together with all before it.
static bool is_known_apart(const RunTable *cached, const RunSummary *run, int64_t cached_ms) {
    for (int i = 0; i < cached->count; i++) {
        const RunSummary *known = &cached->rows[i].run;
        if (known->start_ms == run->start_ms)
            return !isnan(known->from_step) || known->end_ms < cached_ms - MARGIN_MS;
    }
    return false;
}

static bool may_join_cached(const RunTable *cached, int64_t cut_ms, int64_t cached_ms, const RunTable *later) {
    for (int i = 0; i < later->count; i++) {
        const RunSummary *run = &later->rows[i].run;
        if (is_known_apart(cached, run, cached_ms))
            continue;
        for (int k = 0; k < cached->count; k++)
            if (cached->rows[k].run.start_ms < cut_ms && run_may_continue(run, &cached->rows[k].run))
                return true;
    }
    return false;
}

// Reads the history's end again. Returns false, and leaves the table alone, if all of it must be read after all.
static bool bring_up_to_date(RunReading *reading, RunTable *cached, Error *error) {
    int64_t cached_ms = reading->last_ms;
    int64_t cut_ms = find_cut_ms(cached, cached_ms);
    if (cut_ms - MARGIN_MS <= reading->stored->first_ms)
        return false;
    RunTable later = {0};
    bool ok = read_from(reading, cut_ms - MARGIN_MS, &later, error);
    for (int i = later.count - 1; i >= 0; i--) {
        const RunSummary *run = &later.rows[i].run;
        if (run->start_ms >= cut_ms)
            continue;
        // This is the end of a cached run, which a later job may have joined.
        ok = ok && run->end_ms <= cut_ms;
        run_table_remove(&later, i);
    }
    if (!ok || may_join_cached(cached, cut_ms, cached_ms, &later)) {
        run_table_free(&later);
        return false;
    }
    for (int i = cached->count - 1; i >= 0; i--)
        if (cached->rows[i].run.start_ms >= cut_ms)
            run_table_remove(cached, i);
    run_table_take(cached, &later);
    return true;
}

static bool read_history(RunReading *reading, RunTable *table, Error *error) {
    const Archive *archive = &reading->stored->archive;
    CacheState state = run_cache_load(archive, reading->settings, table, &reading->last_ms);
    if (state == CACHE_CURRENT)
        return true;
    if (state == CACHE_USELESS || !bring_up_to_date(reading, table, error)) {
        run_table_free(table);
        if (!read_from(reading, reading->stored->first_ms, table, error))
            return false;
    }
    run_cache_save(archive, reading->settings, table, reading->last_ms);
    return true;
}

bool run_reading_fill(StoredRun *stored, const Settings *settings, RunTable *table, Scope *scope, Error *error) {
    RunReading reading = {.stored = stored, .settings = settings};
    bool is_history = stored->archive.count > 0;
    bool ok = is_history ? read_history(&reading, table, error) : read_from(&reading, stored->first_ms, table, error);
    *scope = reading.scope;
    return ok;
}
