// The simulator as a backend: its clock, and the history that it starts with.
#include "demo.h"

#include "../shared/backend.h"
#include "base/clock.h"
#include "base/mem.h"

#include <stdlib.h>

#define HISTORY_MS (30 * MINUTE_MS)
#define POD_HISTORY_MS (6 * MINUTE_MS)
#define POD_HOSTS 64

typedef struct {
    DemoWorld world;
    Sample window; // as of the end of the latest window
    int64_t origin_ms, tick_ms, filled_ms;
    Wants wants, wants_met;
    bool raw;
} Demo;

static bool is_pod(const Demo *demo) {
    return demo->world.jobs->scenario->twist == TWIST_POD;
}

static void *open_demo(const SourceOptions *options, Http *http, Error *error) {
    (void)http;
    (void)error;
    Demo *demo = mem_alloc(sizeof *demo);
    demo->world = demo_world(demo_scenario(options->demo));
    demo->raw = options->raw;
    return demo;
}

static void run_until(Demo *demo, int64_t at_ms) {
    const Simulation *simulation = demo->world.jobs;
    bool ran = false;
    for (; demo->origin_ms + simulation->elapsed_ms <= at_ms; ran = true)
        for (int i = 0; i < demo->world.job_count; i++)
            demo_run_window(&demo->world.jobs[i]);
    if (!ran)
        return;
    sample_resize(&demo->window, is_pod(demo) ? POD_HOSTS : 1);
    for (int i = 0; i < demo->window.host_count; i++)
        demo_observe(&demo->world, i, demo->origin_ms + simulation->elapsed_ms - WINDOW_MS, &demo->window.hosts[i]);
    demo->wants_met = (Wants){0};
}

static void fill_at(Demo *demo, int64_t at_ms, Sample *sample) {
    run_until(demo, at_ms);
    Wants wants = demo->raw ? (Wants){~0U, 0} : demo->wants;
    Host *host = &demo->window.hosts[CLAMP(wants.host, 0, demo->window.host_count - 1)];
    if ((wants.details != demo->wants_met.details || wants.host != demo->wants_met.host) &&
        host->sources->health == HEALTH_OK) {
        bool loader = host->signals[SIGNAL_CHECKPOINT_BLOCKED].quality;
        demo_add_series(demo->world.jobs, wants.details & (loader ? ~0U : ~(unsigned)WANT_INPUT),
                        demo->world.jobs->device_count, at_ms, &host->series);
    }
    demo->wants_met = wants;
    sample->simulated = true;
    sample->scope = is_pod(demo) ? SCOPE_POD : SCOPE_HOST;
    sample_resize(sample, demo->window.host_count);
    for (int i = 0; i < sample->host_count; i++) {
        host_copy(&sample->hosts[i], &demo->window.hosts[i]);
        demo->window.hosts[i].event_count = 0;
    }
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Demo *demo = self;
    if (!demo->origin_ms) {
        demo->origin_ms = demo->filled_ms = at_ms - (is_pod(demo) ? POD_HISTORY_MS : HISTORY_MS);
        demo->world.origin_wall_ms = clock_wall_ms() - (at_ms - demo->origin_ms);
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
    sample_free(&((Demo *)self)->window);
    free(self);
}

const Backend DEMO_BACKEND = {.open = open_demo, .tick = tick, .backfill = backfill, .fill = fill, .close = close_demo};
