#include "host_events.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define KEPT_EVENTS (1 << 18)
#define SHORTEST_PS (50 * MICROSECOND_PS)

static const struct {
    const char *pattern;
    HostActivity activity;
    const char *framework;
} MEANINGS[] = {
    {"backend_compile*", ACTIVITY_COMPILE, NULL},
    {"*::Compile", ACTIVITY_COMPILE, NULL},
    {"PJRT_Client_Compile*", ACTIVITY_COMPILE, NULL},
    {"XLA::TPU *", ACTIVITY_COMPILE, NULL},
    {"trace_to_jaxpr*", ACTIVITY_COMPILE, NULL},
    {"lower_sharding_computation", ACTIVITY_COMPILE, NULL},
    {"LoadProgram", ACTIVITY_COMPILE, NULL},
    {"cpu_loader.next", ACTIVITY_INPUT, "PyTorch/XLA"},
    {"get_batch_from_cpu_queue", ACTIVITY_INPUT, "PyTorch/XLA"},
    {"IteratorGetNext*", ACTIVITY_INPUT, NULL},
    {"enumerate(DataLoader)*", ACTIVITY_INPUT, NULL},
    {"$* __next__", ACTIVITY_INPUT, NULL},
    {"np.asarray(jax.Array)", ACTIVITY_TO_HOST, NULL},
    {"*Buffer::ToLiteral*", ACTIVITY_TO_HOST, NULL},
    {"*::TransferFromDevice*", ACTIVITY_TO_HOST, NULL},
    {"D2H Dispatch", ACTIVITY_TO_HOST, NULL},
    {"DevicePut*", ACTIVITY_TO_DEVICE, NULL},
    {"shard_args", ACTIVITY_TO_DEVICE, NULL},
    {"*::TransferToDevice*", ACTIVITY_TO_DEVICE, NULL},
    {"H2D Dispatch", ACTIVITY_TO_DEVICE, NULL},
    {"XlaLinearize", ACTIVITY_TO_DEVICE, NULL},
    {"cpu_data_to_xla_device", ACTIVITY_TO_DEVICE, "PyTorch/XLA"},
    {"PjitFunction(*", ACTIVITY_DISPATCH, "JAX"},
    {"PJRT_LoadedExecutable_Execute*", ACTIVITY_DISPATCH, NULL},
    {"*LoadedExecutable::Execute", ACTIVITY_DISPATCH, NULL},
    {"SyncTensorsGraph", ACTIVITY_DISPATCH, "PyTorch/XLA"},
};

int host_events_add_name(TraceTally *tally, const char *name) {
    HostEvents *log = &tally->host_events;
    uint64_t key = index_hash(0, name);
    int known = index_get(&log->name_index, key);
    if (known >= 0 || !tally_has_room(tally))
        return known;
    index_put(&log->name_index, key, log->name_count);
    HostEventName *meaning = APPEND(log->names, log->name_count);
    *meaning = (HostEventName){tally_text(tally, name, sizeof tally->profile->gaps->host_event), ACTIVITY_OTHER,
                               .loads_ahead = false};
    for (int i = 0; i < COUNT_OF(MEANINGS) && meaning->activity == ACTIVITY_OTHER; i++) {
        if (fnmatch(MEANINGS[i].pattern, texts_get(&tally->texts, meaning->text), 0) != 0)
            continue;
        meaning->activity = MEANINGS[i].activity;
        // PyTorch/XLA's step waits for its loader's threads with no event of its own.
        meaning->loads_ahead = meaning->activity == ACTIVITY_INPUT && MEANINGS[i].framework;
        if (MEANINGS[i].framework && !text_equal(tally->profile->framework, "PyTorch/XLA"))
            TEXT_SET(tally->profile->framework, MEANINGS[i].framework);
    }
    return log->name_count - 1;
}

void host_events_add_thread(TraceTally *tally, const char *name) {
    tally->profile->serving |= text_starts(name, "VLLM::") || text_starts(name, "sglang::");
}

static void keep_longer_events(HostEvents *log) {
    int kept = 0;
    log->shortest_ps = 2 * MAX(log->shortest_ps, SHORTEST_PS);
    for (int i = 0; i < log->event_count; i++)
        if (log->events[i].time.end - log->events[i].time.start >= log->shortest_ps)
            log->events[kept++] = log->events[i];
    log->event_count = kept;
}

void host_events_add(TraceTally *tally, int thread, int name, const TraceTime *when) {
    HostEvents *log = &tally->host_events;
    if (name < 0 || !tally_accepts(tally, when))
        return;
    tally->any_host_events = true;
    if (log->names[name].activity == ACTIVITY_DISPATCH && tally_has_room(tally))
        index_put(&log->dispatchers, (uint64_t)thread, 1);
    if (when->duration < MAX(log->shortest_ps, SHORTEST_PS))
        return;
    *APPEND(log->events, log->event_count) = (HostEvent){{when->start, when->start + when->duration}, name, thread};
    if (log->event_count == KEPT_EVENTS)
        while (log->event_count > KEPT_EVENTS * 3 / 4)
            keep_longer_events(log);
}

void host_events_free(HostEvents *log) {
    free(log->names);
    free(log->events);
    index_free(&log->name_index);
    index_free(&log->dispatchers);
    *log = (HostEvents){0};
}
