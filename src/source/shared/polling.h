// What all the pollers of a run share: the usual ports, the options and the time of the current tick.
#pragma once

#include "base/clock.h"
#include "model/merge.h"
#include "source/sampler.h"

// libtpu's runtime takes the first of these ports, or one for each process of a job.
#define RUNTIME_PORT 8431
#define LAST_RUNTIME_PORT 8438
#define AGENT_PORT 8353
#define PLUGIN_PORT 2112
#define LOADER_PORT 9431

// After a source stops answering, its figures are shown as stale for this long.
#define STALE_KEPT_MS (2 * MINUTE_MS)

typedef struct {
    const SourceOptions *options;
    Http *http;
    int64_t tick_ms;   // the current tick, on the run's clock
    int64_t ticked_ms; // the same moment on the steady one, however late the tick came
    int64_t period_ms; // between two reads of a remote host
    bool large_pod;    // There are too many hosts to keep a connection to each.
    bool in_kubernetes;
} Polling;

// Notes in a source how its last call went.
static inline void polling_note(const Polling *polling, Source *source, const Reply *reply) {
    source->health = reply->health;
    TEXT_SET(source->error, reply->health == HEALTH_OK ? "" : reply->error);
    if (reply->health == HEALTH_OK)
        source->answered_ms = polling->tick_ms;
}
