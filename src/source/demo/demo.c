// The simulator as a backend. It runs the simulation up to each sample's time, and begins with some minutes of history.
#include "demo.h"

#include "../shared/backend.h"
#include "base/mem.h"

#include <stdlib.h>

#define HISTORY_MS (30 * MINUTE_MS)
#define POLLED_HISTORY_MS (6 * MINUTE_MS)

typedef struct {
    DemoWorld world;
    Sample window; // the hosts as of the end of the latest window
    // These are on the run's clock.
    int64_t origin_ms; // when the simulation began
    int64_t tick_ms;
    int64_t filled_ms; // how far the history has been given out
    Wants wants;
    Wants wants_met; // the details that `window` has already
    bool raw;
} Demo;

static bool is_pod(const Demo *demo) {
    return demo->world.workers > 0;
}

static void *open_demo(const SourceOptions *options, Http *http, Error *error) {
    (void)http;
    (void)error;
    Demo *demo = mem_alloc(sizeof *demo);
    demo->world = demo_world(options->demo);
    demo->raw = options->raw;
    return demo;
}

static int64_t window_end_ms(const Demo *demo) {
    return demo->origin_ms + demo->world.jobs[0].elapsed_ms;
}

// Simulates up to the end of the window that holds this moment.
static void run_until(Demo *demo, int64_t at_ms) {
    if (window_end_ms(demo) > at_ms)
        return;
    while (window_end_ms(demo) <= at_ms)
        for (int i = 0; i < demo->world.job_count; i++)
            demo_run_window(&demo->world.jobs[i]);
    int64_t read_ms = window_end_ms(demo) - WINDOW_MS;
    sample_resize(&demo->window, MAX(demo->world.workers, 1));
    if (!is_pod(demo))
        demo_observe(&demo->world, read_ms, demo->window.hosts);
    for (int i = 0; i < demo->world.workers; i++)
        demo_observe_worker(&demo->world, i, read_ms, &demo->window.hosts[i]);
    demo->wants_met = (Wants){0};
}

static void add_wanted_details(Demo *demo, int64_t at_ms) {
    Wants wants = demo->raw ? (Wants){.details = ~0U, .host = 0} : demo->wants;
    bool are_met = wants.details == demo->wants_met.details && wants.host == demo->wants_met.host;
    demo->wants_met = wants;
    Host *host = &demo->window.hosts[CLAMP(wants.host, 0, demo->window.host_count - 1)];
    if (are_met || host->sources[0].health != HEALTH_OK)
        return;
    bool has_loader = host->signals[SIGNAL_CHECKPOINT_BLOCKED].quality != QUALITY_UNAVAILABLE;
    unsigned details = has_loader ? wants.details : wants.details & ~(unsigned)WANT_INPUT;
    demo_add_series(&demo->world.jobs[0], details, at_ms, &host->series);
}

static void fill_at(Demo *demo, int64_t at_ms, Sample *sample) {
    run_until(demo, at_ms);
    add_wanted_details(demo, at_ms);
    sample->simulated = true;
    sample->scope = is_pod(demo) ? SCOPE_POD : SCOPE_HOST;
    sample_resize(sample, demo->window.host_count);
    for (int i = 0; i < sample->host_count; i++) {
        host_copy(&sample->hosts[i], &demo->window.hosts[i]);
        // Several samples may show one window, and only the first gets its events.
        demo->window.hosts[i].event_count = 0;
    }
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Demo *demo = self;
    if (!demo->origin_ms) {
        int64_t history_ms = demo->world.jobs[0].scenario->polled ? POLLED_HISTORY_MS : HISTORY_MS;
        demo->origin_ms = at_ms - history_ms;
        demo->filled_ms = demo->origin_ms;
        demo->world.origin_wall_ms = clock_wall_ms() - history_ms;
    }
    demo->tick_ms = at_ms;
    demo->wants = wants;
}

static bool backfill(void *self, int64_t now_ms, Sample *sample) {
    Demo *demo = self;
    if (demo->filled_ms >= now_ms)
        return false;
    sample->at_ms = demo->filled_ms;
    sample->interval_ms = WINDOW_MS;
    demo->filled_ms += WINDOW_MS;
    fill_at(demo, sample->at_ms, sample);
    return true;
}

static void fill(void *self, Sample *sample) {
    Demo *demo = self;
    fill_at(demo, demo->tick_ms, sample);
}

static void close_demo(void *self) {
    Demo *demo = self;
    sample_free(&demo->window);
    free(demo);
}

const Backend DEMO_BACKEND = {.open = open_demo, .tick = tick, .backfill = backfill, .fill = fill, .close = close_demo};
