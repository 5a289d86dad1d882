#include "live/collector.h"

#include "base/child.h"
#include "base/mem.h"
#include "rounds.h"

#include <stdlib.h>

#define KEYFRAME_BUDGET_BYTES (1 << 20)
#define WIDEST_KEYFRAMES_MS (2 * HOUR_MS)

static void open_history(Collector *collector) {
    Notes notes = {0};
    collector->past = past_open(&collector->plan, collector->origin_ms, &notes);
    for (int i = 0; i < notes.count; i++)
        shared_notify(&collector->shared, "%s", notes.lines[i].text);
}

bool collector_init(Collector *collector, Plan plan, Error *error) {
    *collector = (Collector){.plan = plan, .model = model_new(&plan.settings)};
    shared_init(&collector->shared, &plan.settings);
    recorder_init(&collector->recorder, &collector->shared);
    bool wraps_command = plan.sources.job_starting;
    collector->recorder.is_only_purpose = plan.only_records && !wraps_command;
    if (plan.dashboard)
        collector->keyframes = keyframes_new(KEYFRAME_BUDGET_BYTES, WIDEST_KEYFRAMES_MS);
    if (plan.recording && !recorder_open(&collector->recorder, plan.recording, error))
        return false;
    collector->origin_ms = recorder_origin_ms(&collector->recorder);
    if (plan.starts_from_history)
        open_history(collector);
    return true;
}

static void *run_thread(void *argument) {
    Collector *collector = argument;
    bool ok = rounds_run(collector, &collector->shared.failure);
    shared_set_stage(&collector->shared, ok ? STAGE_ENDED : STAGE_FAILED);
    return NULL;
}

void collector_start(Collector *collector) {
    collector->running = child_thread(&collector->thread, run_thread, collector);
    if (collector->running)
        return;
    error_set(&collector->shared.failure, CHILD_NO_THREAD);
    shared_set_stage(&collector->shared, STAGE_FAILED);
}

static void end_thread(Collector *collector) {
    shared_stop(&collector->shared);
    if (collector->running)
        pthread_join(collector->thread, NULL);
    collector->running = false;
    recorder_close(&collector->recorder);
}

bool collector_stop_quietly(Collector *collector, Error *failure) {
    end_thread(collector);
    Error notice;
    while (shared_take_notice(&collector->shared, &notice))
        continue;
    *failure = collector->shared.failure;
    return collector->shared.stage != STAGE_FAILED;
}

int collector_stop(Collector *collector) {
    end_thread(collector);
    shared_print_notices(&collector->shared);
    bool has_failed = collector->shared.stage == STAGE_FAILED;
    if (has_failed)
        error_print("%s", collector->shared.failure.text);
    return has_failed || collector->recorder.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}

void collector_start_and_wait(Collector *collector) {
    collector_start(collector);
    while (collector->shared.stage == STAGE_STARTING)
        shared_wait(&collector->shared, -1, -1);
}

int collector_once(Collector *collector) {
    collector_start_and_wait(collector);
    return collector_stop(collector);
}

void collector_free(Collector *collector) {
    recorder_close(&collector->recorder);
    shared_print_notices(&collector->shared);
    past_free(collector->past);
    recorder_free(&collector->recorder);
    keyframes_free(collector->keyframes);
    model_free(collector->model);
    shared_free(&collector->shared);
}
