// A Prometheus server or Cloud Monitoring as a backend. It finds the server's URL, and makes samples of the poller's
// answers: first of the history that the first round brings, and then of the present.
#include "fleet_poller.h"

#include "../shared/backend.h"
#include "base/mem.h"
#include "net/address.h"

#include <stdlib.h>
#include <string.h>

#define PROMETHEUS_PORT 9090
#define CLOUD_ENDPOINT "https://monitoring.googleapis.com/"

typedef struct {
    FleetPoller poller;
    int64_t tick_ms;        // the latest tick, on the run's clock
    int64_t tick_wall_ms;   // the same moment on the wall clock
    int64_t filled_wall_ms; // how far the history has been given out, or 0
} Fleet;

// The last --source that names such a server.
static SourceChoice chosen_server(const SourceOptions *options) {
    for (int i = options->choice_count - 1; i >= 0; i--)
        if (options->choices[i].kind == SOURCE_PROMQL || options->choices[i].kind == SOURCE_CLOUD)
            return options->choices[i];
    return (SourceChoice){0};
}

static bool cloud_url(const char *project, char *url, size_t size, Error *error) {
    const char *endpoint = text_env("CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING");
    if (!endpoint)
        endpoint = CLOUD_ENDPOINT;
    const char *slash = text_ends(endpoint, "/") ? "" : "/";
    text_format(url, size, "%s%sv1/projects/%s/location/global/prometheus", endpoint, slash, project);
    if (text_starts(url, "https://") && http_valid_url(url))
        return true;
    return FAIL(error,
                "CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING must be an https URL: a token is sent only over TLS");
}

// People paste the address of the server's web page or of its API, so this cuts a URL back to the server's root.
static void cut_to_root(char *url) {
    static const char *const TAILS[] = {"/", "/graph", "/query_range", "/query", "/api/v1"};
    url[strcspn(url, "?#")] = '\0';
    for (int i = 0; i < COUNT_OF(TAILS); i++)
        if (text_ends(url, TAILS[i]))
            url[strlen(url) - strlen(TAILS[i])] = '\0';
}

static void *open_fleet(const SourceOptions *options, Http *http, Error *error) {
    SourceChoice server = chosen_server(options);
    char url[2048] = "";
    if (server.kind != SOURCE_CLOUD)
        address_to_url(server.address, PROMETHEUS_PORT, "", url, sizeof url);
    else if (!cloud_url(server.address, url, sizeof url, error))
        return NULL;
    cut_to_root(url);
    Fleet *fleet = mem_alloc(sizeof *fleet);
    fleet_poller_init(&fleet->poller, http, server.kind, url, options->selector);
    Source *source = &fleet->poller.data.source;
    if (server.kind == SOURCE_CLOUD)
        TEXT_SET(source->address, server.address);
    else
        http_public_url(url, source->address, sizeof source->address);
    return fleet;
}

static int64_t step(void *self) {
    Fleet *fleet = self;
    return fleet_poller_step(&fleet->poller);
}

static int64_t on_wall_clock(const Fleet *fleet, int64_t at_ms) {
    return fleet->tick_wall_ms + at_ms - fleet->tick_ms;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Fleet *fleet = self;
    (void)wants;
    // The two clocks stay in step unless one jumps, so that a sample's age does not jitter.
    int64_t expected_ms = on_wall_clock(fleet, at_ms);
    int64_t wall_ms = clock_wall_ms();
    fleet->tick_wall_ms = llabs(wall_ms - expected_ms) < SECOND_MS ? expected_ms : wall_ms;
    fleet->tick_ms = at_ms;
}

static Readiness readiness(const void *self) {
    const Fleet *fleet = self;
    return fleet->poller.started ? READINESS_SETTLED : READINESS_STARTING;
}

static int64_t oldest_sample_ms(const FleetData *data) {
    int64_t oldest_ms = NEVER_MS;
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
        for (int i = 0; i < data->answers[dialect].count; i++)
            oldest_ms = MIN(oldest_ms, data->answers[dialect].items[i].samples[0].wall_ms);
    return oldest_ms;
}

static bool backfill(void *self, int64_t now_ms, Sample *sample) {
    Fleet *fleet = self;
    FleetPoller *poller = &fleet->poller;
    if (!poller->has_history)
        return false;
    int64_t now_wall_ms = on_wall_clock(fleet, now_ms);
    if (!fleet->filled_wall_ms) {
        int64_t oldest_ms = oldest_sample_ms(&poller->data);
        fleet->filled_wall_ms = CLAMP(oldest_ms, now_wall_ms - FLEET_HISTORY_S * SECOND_MS, now_wall_ms);
    }
    if (fleet->filled_wall_ms >= now_wall_ms) {
        poller->has_history = false;
        return false;
    }
    sample->at_ms = now_ms - (now_wall_ms - fleet->filled_wall_ms);
    int64_t interval_ms = MAX(poller->spacing_ms, WINDOW_MS);
    sample->interval_ms = (int)interval_ms;
    fleet_fill(&poller->data, fleet->filled_wall_ms, sample->at_ms, true, sample);
    fleet->filled_wall_ms += interval_ms;
    return true;
}

static void fill(void *self, Sample *sample) {
    const Fleet *fleet = self;
    fleet_fill(&fleet->poller.data, fleet->tick_wall_ms, fleet->tick_ms, false, sample);
}

static void close_fleet(void *self) {
    Fleet *fleet = self;
    fleet_poller_free(&fleet->poller);
    free(fleet);
}

const Backend FLEET_BACKEND = {.open = open_fleet,
                               .tick = tick,
                               .step = step,
                               .readiness = readiness,
                               .backfill = backfill,
                               .fill = fill,
                               .close = close_fleet};
