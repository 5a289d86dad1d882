// Keeps the table of a history's runs in the user's cache, so that only the history's end need be read again. A cache
// that is missing, damaged or out of date is not used, and one that cannot be written is done without.
#pragma once

#include "export/run_table.h"
#include "history/archive.h"

typedef enum {
    CACHE_USELESS,
    CACHE_BEHIND, // the history has grown since
    CACHE_CURRENT,
} CacheState;

// Fills an empty table, and gives the time of the last sample that it was made from.
CacheState run_cache_load(const Archive *archive, const Settings *settings, RunTable *table, int64_t *last_ms);
void run_cache_save(const Archive *archive, const Settings *settings, const RunTable *table, int64_t last_ms);
