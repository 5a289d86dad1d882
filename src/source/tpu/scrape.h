// Reads a Prometheus page: GKE's device plugin, Ray's copy of its gauges, or Grain's and Orbax's.
#pragma once

#include "../shared/polling.h"

typedef enum {
    SCRAPE_NAMED,  // by the user
    SCRAPE_PLUGIN, // looked for
    SCRAPE_LOADER, // looked for while there is a job
} ScrapeRole;

// The totals whose growth gives a loader's signals.
typedef struct {
    double wait_ns, read_bytes, prefetch_sum, prefetch_count;
    int64_t steady_ms;
} LoaderTotals;

typedef struct {
    const Polling *polling;
    Link *link;
    ScrapeRole role;
    bool remote;

    Source source;
    bool is_plugin, is_loader; // it has given such figures at some time
    Readings readings;
    const Generation *generation;
    int topology_chips;
    SeriesList series;
    Value signals[SIGNAL_COUNT];

    LoaderTotals totals;
    int64_t poll_ms, series_ms;
    bool in_detail;
} Scrape;

void scrape_init(Scrape *scrape, const Polling *polling, const char *url, ScrapeRole role, bool remote);
void scrape_tick(Scrape *scrape, bool in_detail);
// Forgets a job's loader, and looks again soon.
void scrape_job_changed(Scrape *scrape);
// Marks old readings stale, and drops very old ones.
void scrape_age(Scrape *scrape);
void scrape_free(Scrape *scrape);
