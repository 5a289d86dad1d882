#include "scrape.h"

#include "base/mem.h"
#include "base/units.h"
#include "faults.h"
#include "gauges.h"
#include "page.h"

#include <stdlib.h>
#include <string.h>

#define PAGE_MS (10 * SECOND_MS)
// A page that has shown nothing of use is tried again after these times.
#define ABSENT_LOADER_MS (30 * SECOND_MS)
#define ABSENT_PLUGIN_MS MINUTE_MS
#define ABSENT_REMOTE_MS (10 * MINUTE_MS)
// Whole histograms are large in a recording, so they are kept this seldom unless their view is open.
#define SERIES_MS MINUTE_MS
#define GRAIN_WAIT "grain_python_data_loader_iterator_get_next"
#define GRAIN_READ "grain_python_data_sources_bytes_read_total"
#define GRAIN_PREFETCH "grain_python_dataset_prefetch_buffer_ready_count"

void scrape_init(Scrape *scrape, const Polling *polling, const char *url, ScrapeRole role, bool remote) {
    *scrape =
        (Scrape){.polling = polling, .link = http_link(polling->http, url, false), .role = role, .remote = remote};
    scrape->source.kind = SOURCE_SCRAPE;
    http_public_url(url, scrape->source.address, sizeof scrape->source.address);
}

static bool is_wanted_metric(const char *name) {
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        if (text_starts(name, FIGURES[figure].gke))
            return true;
    return text_starts(name, RAY_PREFIX) || family_is_loader(name);
}

// The product of the sides of a topology such as "4x4x8", which may be NULL.
static int topology_chips(const char *topology) {
    long chips = 1;
    const char *at = topology ? topology : "";
    while (*at) {
        char *end;
        long side = strtol(at, &end, 10);
        chips *= CLAMP(side, 1, SAMPLE_DEVICE_LIMIT);
        chips = MIN(chips, SAMPLE_DEVICE_LIMIT);
        at = *end ? end + 1 : end;
    }
    return (int)chips;
}

// Adds the points of the page's series of this name to the list. Returns false past the limit of devices.
static bool take_gauges(Scrape *scrape, const SeriesList *page, const char *name, const GaugeStyle *style,
                        ReadingList *list) {
    const Series *series = series_find(page, name);
    if (!series)
        return true;
    for (int i = 0; i < series->family->point_count; i++) {
        const Point *point = &series->family->points[i];
        int64_t id;
        if (!gauges_is_tpu(point_label(point, "make")) || !gauges_device_id(point_label(point, style->id), &id))
            continue;
        // A chip that two containers share is listed for each.
        if (gauges_has_id(list, id))
            continue;
        if (list->count == HOST_DEVICE_LIMIT)
            return false;
        readings_add(list, id, point->value);
        scrape->is_plugin = true;
        scrape->topology_chips = topology_chips(point_label(point, style->topology));
        const char *model = point_label(point, style->model);
        if (model)
            scrape->generation = generation_by_name(model);
    }
    return true;
}

// The plugin has each figure by node and by container, and that by node comes first.
static bool take_plugin_gauges(Scrape *scrape, const SeriesList *page) {
    bool fits = true;
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        ReadingList *list = &scrape->readings.figures[figure];
        list->read_ms = scrape->polling->tick_ms;
        fits &= take_gauges(scrape, page, text_short("%s_node", FIGURES[figure].gke).text, &PLUGIN_GAUGES, list);
        if (!list->count)
            fits &= take_gauges(scrape, page, FIGURES[figure].gke, &PLUGIN_GAUGES, list);
    }
    return fits;
}

static bool take_ray_gauges(Scrape *scrape, const SeriesList *page) {
    bool fits = true;
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        ShortText name = text_short(RAY_PREFIX "%s", FIGURES[figure].gke);
        fits &= take_gauges(scrape, page, name.text, &RAY_GAUGES, &scrape->readings.figures[figure]);
    }
    return fits;
}

// Takes the plugin's gauges, or else Ray's. Past the limit of devices it returns false and leaves no readings.
static bool take_device_figures(Scrape *scrape, const SeriesList *page) {
    Readings *readings = &scrape->readings;
    readings_clear(readings);
    bool fits = take_plugin_gauges(scrape, page);
    ReadingList claimed = {0};
    fits &= take_gauges(scrape, page, FIGURES[FIGURE_DUTY].gke, &PLUGIN_GAUGES, &claimed);
    const GaugeStyle *style = &PLUGIN_GAUGES;
    if (!readings_device_count(readings)) {
        style = &RAY_GAUGES;
        fits &= take_ray_gauges(scrape, page);
    }
    gauges_drop_fillers(readings, style, &claimed);
    free(claimed.items);
    if (!fits)
        readings_clear(readings);
    return fits;
}

// Returns NaN if the counter has restarted, so that no rate is ever negative.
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

static void take_loader_signals(Scrape *scrape, const SeriesList *page) {
    LoaderTotals before = scrape->totals;
    LoaderTotals now = {.wait_ns = page_total(page, GRAIN_WAIT),
                        .read_bytes = page_total(page, GRAIN_READ),
                        .prefetch_sum = page_total(page, GRAIN_PREFETCH),
                        .prefetch_count = page_count(page, GRAIN_PREFETCH),
                        .steady_ms = clock_steady_ms()};
    scrape->totals = now;
    double seconds = before.steady_ms ? (double)(now.steady_ms - before.steady_ms) / 1000 : NAN;
    // Grain lists every series from the start, even those that the job's kind of loader never records.
    bool records_waits = page_count(page, GRAIN_WAIT) != 0;
    bool records_reads = now.read_bytes != 0;
    double wait_pct = records_waits ? round(100 * growth(now.wait_ns, before.wait_ns) / 1e9 / seconds) : NAN;
    double read_mib_s = records_reads ? growth(now.read_bytes, before.read_bytes) / MIB / seconds : NAN;
    double prefetched =
        growth(now.prefetch_sum, before.prefetch_sum) / growth(now.prefetch_count, before.prefetch_count);
    // A long wait is counted when it ends, so one span can hold more than its own length.
    scrape->signals[SIGNAL_INPUT_WAIT] = value_of(wait_pct > 100 ? 100 : wait_pct);
    scrape->signals[SIGNAL_INPUT_READ] = in_hundredths(read_mib_s);
    scrape->signals[SIGNAL_PREFETCH] = in_hundredths(prefetched);
    scrape->signals[SIGNAL_CHECKPOINT_BLOCKED] = in_hundredths(blocked_by_saves_s(page));
}

// Keeps the loader's whole families when that is due, and for `tputop metrics` every family.
static void keep_series(Scrape *scrape, const SeriesList *page) {
    const Polling *polling = scrape->polling;
    bool is_due = scrape->in_detail || polling->tick_ms - scrape->series_ms >= SERIES_MS;
    for (int i = 0; i < page->count; i++) {
        const Series *series = &page->items[i];
        bool is_loaders = family_is_loader(series->family->name);
        scrape->is_loader |= is_loaders;
        bool is_kept = is_loaders && is_due && scrape->series.count < FAMILY_LIST_LIMIT;
        if (is_kept || polling->options->raw)
            series_put(&scrape->series, family_retain(series->family), series->read_ms);
    }
    if (is_due && scrape->is_loader)
        scrape->series_ms = polling->tick_ms;
}

// The time between two polls.
static int64_t period_ms(const Scrape *scrape) {
    if (scrape->is_loader)
        return WINDOW_MS;
    if (scrape->is_plugin || scrape->role == SCRAPE_NAMED)
        return scrape->source.health == HEALTH_OK ? MAX(PAGE_MS, scrape->polling->period_ms) : WINDOW_MS;
    if (scrape->role == SCRAPE_LOADER)
        return scrape->in_detail ? WINDOW_MS : ABSENT_LOADER_MS;
    return scrape->remote ? ABSENT_REMOTE_MS : ABSENT_PLUGIN_MS;
}

// Marks the reply as failed, with what the server said as its cause.
static void explain_failure(Reply *reply) {
    Buf words = {0};
    http_refusal_text(reply, &words);
    http_cause(reply, words.data);
    buf_free(&words);
    if (reply->health == HEALTH_OK)
        reply->health = HEALTH_ERROR;
}

// Parses the reply into `page`, and takes its devices' figures. Returns why the page is refused, or NULL.
static const char *read_page(Scrape *scrape, Reply *reply, SeriesList *page) {
    char *text = buf_string(&reply->body);
    if (!reply->sized && *text && !text_ends(text, "\n"))
        return "the reply was cut off";
    bool is_binary = strlen(text) < reply->body.length;
    MetricNameTest *wanted = scrape->polling->options->raw ? NULL : is_wanted_metric;
    if (is_binary || !page_read(text, wanted, scrape->polling->tick_ms, page))
        return "not a Prometheus page";
    const char *excess = page_excess(page);
    if (excess)
        return excess;
    return take_device_figures(scrape, page) ? NULL : FAULT_DEVICES;
}

static void on_reply(void *context, Reply *reply) {
    Scrape *scrape = context;
    SeriesList page = {0};
    if (reply->health == HEALTH_OK && reply->status == 200) {
        const char *fault = read_page(scrape, reply, &page);
        if (fault) {
            reply->health = HEALTH_ERROR;
            TEXT_SET(reply->error, fault);
        }
    } else {
        explain_failure(reply);
    }
    polling_note(scrape->polling, &scrape->source, reply);
    if (reply->health == HEALTH_OK) {
        take_loader_signals(scrape, &page);
        keep_series(scrape, &page);
    } else {
        memset(scrape->signals, 0, sizeof scrape->signals);
    }
    series_clear(&page);
    scrape->poll_ms = scrape->polling->tick_ms + period_ms(scrape);
}

void scrape_tick(Scrape *scrape, bool in_detail) {
    bool view_just_opened = in_detail && !scrape->in_detail;
    if (view_just_opened && !scrape->is_plugin)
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
