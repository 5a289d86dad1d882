#include "scrape.h"

#include "base/mem.h"
#include "base/units.h"
#include "faults.h"
#include "gauges.h"
#include "page.h"

#include <stdlib.h>
#include <string.h>

#define PAGE_MS (10 * SECOND_MS)
#define ABSENT_LOADER_MS (30 * SECOND_MS)
#define ABSENT_PLUGIN_MS MINUTE_MS
#define ABSENT_REMOTE_MS (10 * MINUTE_MS)
// Whole histograms are large in a recording, so they are kept this seldom unless their view is open.
#define SERIES_MS MINUTE_MS
#define GRAIN_WAIT "grain_python_data_loader_iterator_get_next"

void scrape_init(Scrape *scrape, const Polling *polling, const char *url, ScrapeRole role, bool remote) {
    *scrape =
        (Scrape){.polling = polling, .link = http_link(polling->http, url, false), .role = role, .remote = remote};
    scrape->source.kind = SOURCE_SCRAPE;
    http_public_url(url, scrape->source.address, sizeof scrape->source.address);
}

static bool is_wanted(const char *name) {
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        if (text_starts(name, FIGURES[figure].gke))
            return true;
    return text_starts(name, RAY_PREFIX) || family_is_loader(name);
}

static int topology_chips(const char *topology) {
    long chips = 1;
    for (char *end; topology && *topology; topology = end + (*end != '\0')) {
        long side = strtol(topology, &end, 10);
        chips = MIN(chips * CLAMP(side, 1, SAMPLE_DEVICE_LIMIT), SAMPLE_DEVICE_LIMIT);
    }
    return (int)chips;
}

// False past the limit of devices.
static bool take_gauges(Scrape *scrape, ReadingList *list, const Series *series, const GaugeStyle *style) {
    for (int i = 0; series && i < series->family->point_count; i++) {
        const Point *point = &series->family->points[i];
        const char *make = point_label(point, "make"), *model = point_label(point, style->model);
        int64_t id;
        // A chip that two containers share is listed for each.
        if ((make && !text_equal(make, "cloud-tpu")) || !gauges_device_id(point_label(point, style->id), &id) ||
            gauges_has_id(list, id))
            continue;
        if (list->count == HOST_DEVICE_LIMIT)
            return false;
        readings_add(list, id, point->value);
        scrape->is_plugin = true;
        scrape->generation = model ? generation_by_name(model) : scrape->generation;
        scrape->topology_chips = topology_chips(point_label(point, style->topology));
    }
    return true;
}

// False, with no readings, past the limit of devices.
static bool take_plugin(Scrape *scrape, const SeriesList *page) {
    Readings *readings = &scrape->readings;
    ReadingList claimed = {0};
    bool fits = true;
    readings_clear(readings);
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        ReadingList *list = &readings->figures[figure];
        list->read_ms = scrape->polling->tick_ms;
        fits &= take_gauges(scrape, list, series_find(page, text_short("%s_node", FIGURES[figure].gke).text),
                            &PLUGIN_GAUGES);
        if (!list->count)
            fits &= take_gauges(scrape, list, series_find(page, FIGURES[figure].gke), &PLUGIN_GAUGES);
    }
    fits &= take_gauges(scrape, &claimed, series_find(page, FIGURES[FIGURE_DUTY].gke), &PLUGIN_GAUGES);
    const GaugeStyle *style = readings_device_count(readings) ? &PLUGIN_GAUGES : &RAY_GAUGES;
    for (Figure figure = 0; style == &RAY_GAUGES && figure < MAIN_FIGURE_COUNT; figure++)
        fits &= take_gauges(scrape, &readings->figures[figure],
                            series_find(page, text_short(RAY_PREFIX "%s", FIGURES[figure].gke).text), style);
    gauges_drop_fillers(readings, style, &claimed);
    free(claimed.items);
    if (!fits)
        readings_clear(readings);
    return fits;
}

// NaN when the counter has restarted, so that no rate is ever negative.
static double growth(double now, double before) {
    return now >= before ? now - before : NAN;
}

static Value in_hundredths(double number) {
    return value_of(number >= 0 ? round(number * 100) / 100 : NAN);
}

// Only Orbax's primary host records these. The other workers are blocked as long, so for them it is NaN and not 0.
static double blocked_by_saves_s(const SeriesList *page) {
    double async_s = page_total(page, "jax_checkpoint_write_async_blocking_duration_secs");
    double sync_s = page_total(page, "jax_orbax_write_blocking_duration_secs");
    if (isnan(async_s) && isnan(sync_s))
        return NAN;
    return fmax(async_s, 0) + fmax(sync_s, 0);
}

static void take_loader(Scrape *scrape, const SeriesList *page) {
    LoaderTotals was = scrape->totals, is = {
                                           page_total(page, GRAIN_WAIT),
                                           page_total(page, "grain_python_data_sources_bytes_read_total"),
                                           page_total(page, "grain_python_dataset_prefetch_buffer_ready_count"),
                                           page_count(page, "grain_python_dataset_prefetch_buffer_ready_count"),
                                           clock_steady_ms(),
                                       };
    // Grain lists every series from the start, also those that the job's kind of loader never records.
    bool waits = page_count(page, GRAIN_WAIT) != 0, reads = is.read_bytes != 0;
    double seconds = was.steady_ms ? (double)(is.steady_ms - was.steady_ms) / 1000 : NAN;
    double wait_pct = waits ? round(100 * growth(is.wait_ns, was.wait_ns) / 1e9 / seconds) : NAN;
    // A long wait is counted when it ends, so one span can hold more than its own length.
    scrape->signals[SIGNAL_INPUT_WAIT] = value_of(wait_pct > 100 ? 100 : wait_pct);
    scrape->signals[SIGNAL_INPUT_READ] =
        in_hundredths(reads ? growth(is.read_bytes, was.read_bytes) / MIB / seconds : NAN);
    scrape->signals[SIGNAL_PREFETCH] =
        in_hundredths(growth(is.prefetch_sum, was.prefetch_sum) / growth(is.prefetch_count, was.prefetch_count));
    scrape->totals = is;

    bool keep = scrape->in_detail || scrape->polling->tick_ms - scrape->series_ms >= SERIES_MS;
    for (int i = 0; i < page->count; i++) {
        Series series = page->items[i];
        bool loader = family_is_loader(series.family->name);
        scrape->is_loader |= loader;
        if ((loader && keep && scrape->series.count < FAMILY_LIST_LIMIT) || scrape->polling->options->raw)
            series_put(&scrape->series, family_retain(series.family), series.read_ms);
    }
    if (keep && scrape->is_loader)
        scrape->series_ms = scrape->polling->tick_ms;
    scrape->signals[SIGNAL_CHECKPOINT_BLOCKED] = in_hundredths(blocked_by_saves_s(page));
}

static int64_t period_ms(const Scrape *scrape) {
    if (scrape->is_loader || scrape->is_plugin || scrape->role == SCRAPE_NAMED)
        return scrape->is_loader || scrape->source.health != HEALTH_OK ? WINDOW_MS
                                                                       : MAX(PAGE_MS, scrape->polling->period_ms);
    if (scrape->role == SCRAPE_LOADER)
        return scrape->in_detail ? WINDOW_MS : ABSENT_LOADER_MS;
    return scrape->remote ? ABSENT_REMOTE_MS : ABSENT_PLUGIN_MS;
}

static void blame_server(Reply *reply) {
    Buf words = {0};
    http_words(reply, &words);
    http_cause(reply, words.data);
    reply->health = reply->health == HEALTH_OK ? HEALTH_ERROR : reply->health;
    buf_free(&words);
}

static void on_reply(void *context, Reply *reply) {
    Scrape *scrape = context;
    SeriesList page = {0};
    char *text = buf_string(&reply->body);
    const char *fault = NULL;
    if (reply->health != HEALTH_OK || reply->status != 200)
        blame_server(reply);
    else if (!reply->sized && *text && !text_ends(text, "\n"))
        fault = "the reply was cut off";
    else if (strlen(text) < reply->body.length ||
             !page_read(text, scrape->polling->options->raw ? NULL : is_wanted, scrape->polling->tick_ms, &page))
        fault = "not a Prometheus page";
    else if (page_excess(&page))
        fault = page_excess(&page);
    else if (!take_plugin(scrape, &page))
        fault = FAULT_DEVICES;
    if (fault) {
        reply->health = HEALTH_ERROR;
        TEXT_SET(reply->error, fault);
    }
    polling_note(scrape->polling, &scrape->source, reply);
    if (reply->health == HEALTH_OK)
        take_loader(scrape, &page);
    else
        memset(scrape->signals, 0, sizeof scrape->signals);
    series_clear(&page);
    scrape->poll_ms = scrape->polling->tick_ms + period_ms(scrape);
}

void scrape_tick(Scrape *scrape, bool in_detail) {
    if (in_detail && !scrape->in_detail && !scrape->is_plugin)
        scrape->poll_ms = 0;
    scrape->in_detail = in_detail;
    if (!http_busy(scrape->link) && scrape->polling->tick_ms >= scrape->poll_ms)
        http_call(scrape->link, &(Request){.last = true}, on_reply, scrape);
}

void scrape_job_changed(Scrape *scrape) {
    if (scrape->role == SCRAPE_PLUGIN)
        return;
    scrape->is_loader = false;
    scrape->series_ms = 0;
    scrape->poll_ms = MIN(scrape->poll_ms, scrape->polling->tick_ms + WINDOW_MS);
    scrape->totals = (LoaderTotals){0};
    memset(scrape->signals, 0, sizeof scrape->signals);
    series_clear(&scrape->series);
}

void scrape_age(Scrape *scrape) {
    int64_t age_ms = scrape->polling->tick_ms - scrape->source.answered_ms;
    // A poll that is under way has its deadline still to come, and in a pod its turn too.
    int64_t grace_ms = WINDOW_MS + (scrape->remote ? 2 * scrape->polling->period_ms : 0);
    bool stale = scrape->source.health != HEALTH_OK || age_ms > period_ms(scrape) + grace_ms;
    if (stale)
        memset(scrape->signals, 0, sizeof scrape->signals);
    if (age_ms > STALE_KEPT_MS)
        readings_clear(&scrape->readings);
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        scrape->readings.figures[figure].stale = stale;
}

void scrape_free(Scrape *scrape) {
    readings_free(&scrape->readings);
    series_clear(&scrape->series);
}
