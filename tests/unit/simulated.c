#include "simulated.h"

#include "ui/screen.h"

#include <locale.h>
#include <stdlib.h>
#include <time.h>

#define WALL_OFFSET_MS (INT64_C(1798207200000) - CLOCK_ORIGIN_MS)
#define JOB_STARTED_WALL_S 1798200000

Simulated *simulated_begin(const char *scenario) {
    Simulated *simulated = mem_alloc(sizeof *simulated);
    Error error;
    simulated->options.demo = scenario;
    simulated->sampler = sampler_open(&simulated->options, NULL, &error);
    assert_non_null(simulated->sampler);
    simulated->at_ms = CLOCK_ORIGIN_MS;
    sampler_tick(simulated->sampler, simulated->at_ms, (Wants){.host = -1});
    return simulated;
}

static void pin_start_times(Host *host) {
    for (int i = 0; i < host->process_count; i++)
        host->processes[i].started_wall_s = value_of(JOB_STARTED_WALL_S);
    for (int i = 0; i < host->job_count; i++)
        host->jobs[i].started_wall_s = value_of(JOB_STARTED_WALL_S);
}

const Sample *simulated_next(Simulated *simulated, unsigned details) {
    Sample *sample = &simulated->sample;
    if (!sampler_backfill(simulated->sampler, CLOCK_ORIGIN_MS, sample)) {
        sampler_tick(simulated->sampler, simulated->at_ms, (Wants){.details = details});
        sampler_fill(simulated->sampler, sample);
        sample->at_ms = simulated->at_ms;
        sample->interval_ms = SECOND_MS;
        simulated->at_ms += SECOND_MS;
    }
    sample->wall_ms = sample->at_ms + WALL_OFFSET_MS;
    for (int h = 0; h < sample->host_count; h++)
        pin_start_times(&sample->hosts[h]);
    return sample;
}

Model *simulated_model(const char *scenario, int seconds) {
    Simulated *simulated = simulated_begin(scenario);
    Model *model = model_new(&(Settings){.price_usd = NAN});
    while (model->now.at_ms < CLOCK_ORIGIN_MS + seconds * SECOND_MS)
        advisor_add(model, simulated_next(simulated, ~0U));
    simulated_end(simulated);
    return model;
}

void simulated_end(Simulated *simulated) {
    sampler_close(simulated->sampler);
    sample_free(&simulated->sample);
    free(simulated);
}

void simulated_screen(const Model *model, int width, int height, bool ascii, const char *keys, Buf *out) {
    if (!getenv("TZ") || !text_equal(getenv("TZ"), "UTC")) {
        setenv("TZ", "UTC", 1);
        tzset();
    }
    if (MB_CUR_MAX == 1)
        assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    Scene scene = {model,
                   model,
                   .speed = 1,
                   .first_ms = model->start_ms,
                   .last_ms = model->now.at_ms,
                   .position_ms = model->now.at_ms};
    Screen screen = {0};
    Grid grid = {.ascii = ascii};
    for (;; keys++) {
        grid_reset(&grid, width, height);
        screen_draw(&screen, &scene, &grid);
        if (!*keys)
            break;
        scene.paused ^= screen_press(&screen, &scene, *keys).kind == ACTION_PAUSE;
    }
    grid_text(&grid, out);
    grid_free(&grid);
}
