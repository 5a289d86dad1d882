// Polls one Prometheus page. It may hold the gauges of GKE's device plugin or Ray's copy of them, or the metrics of a
// job's loader, which here means those of Grain and Orbax.
#pragma once

#include "../shared/polling.h"

typedef enum {
    SCRAPE_NAMED,  // the user named the page
    SCRAPE_PLUGIN, // tputop looks for the device plugin there
    SCRAPE_LOADER, // tputop looks for a loader there while there is a job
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
    int topology_chips; // in the whole slice, as the plugin's labels say
    SeriesList series;
    Value signals[SIGNAL_COUNT];

    LoaderTotals totals; // at the last poll
    int64_t poll_ms;     // when the next poll is due, on the run's clock
    int64_t series_ms;   // when `series` was last replaced
    bool in_detail;      // a view of the loader is open
} Scrape;

void scrape_init(Scrape *scrape, const Polling *polling, const char *url, ScrapeRole role, bool remote);
// Calls the page if that is due.
void scrape_tick(Scrape *scrape, bool in_detail);
// Forgets a job's loader, and looks again soon.
void scrape_job_changed(Scrape *scrape);
// Marks old readings stale, and drops very old ones.
void scrape_age(Scrape *scrape);
void scrape_free(Scrape *scrape);
