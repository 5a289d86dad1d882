#include "host_events.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

// At most this many events are kept, and none shorter than this.
#define KEPT_EVENTS (1 << 18)
#define SHORTEST_PS (50 * MICROSECOND_PS)

typedef struct {
    const char *pattern; // as fnmatch takes it
    HostActivity activity;
    const char *framework; // the only one that has such events, or NULL
} HostEventMeaning;

// The first row that matches an event's name says what it means.
static const HostEventMeaning MEANINGS[] = {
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

static const HostEventMeaning *meaning_of(const char *name) {
    for (int i = 0; i < COUNT_OF(MEANINGS); i++)
        if (fnmatch(MEANINGS[i].pattern, name, 0) == 0)
            return &MEANINGS[i];
    return NULL;
}

static HostEventName learn_name(TraceTally *tally, const char *name) {
    Profile *profile = tally->profile;
    int text = tally_text(tally, name, sizeof profile->gaps->host_event);
    const HostEventMeaning *meaning = meaning_of(texts_get(&tally->texts, text));
    if (!meaning)
        return (HostEventName){.text = text, .activity = ACTIVITY_OTHER};
    // A trace of PyTorch/XLA may have JAX's events too, and is still PyTorch/XLA's.
    if (meaning->framework && !text_equal(profile->framework, "PyTorch/XLA"))
        TEXT_SET(profile->framework, meaning->framework);
    // PyTorch/XLA's step waits for its loader's threads with no event of its own.
    bool loads_ahead = meaning->activity == ACTIVITY_INPUT && meaning->framework;
    return (HostEventName){.text = text, .activity = meaning->activity, .loads_ahead = loads_ahead};
}

int host_events_add_name(TraceTally *tally, const char *name) {
    HostEvents *log = &tally->host_events;
    uint64_t key = index_hash(0, name);
    int known = index_get(&log->name_index, key);
    if (known >= 0)
        return known;
    if (!tally_has_room(tally))
        return -1;
    index_put(&log->name_index, key, log->name_count);
    HostEventName learnt = learn_name(tally, name);
    *APPEND(log->names, log->name_count) = learnt;
    return log->name_count - 1;
}

void host_events_add_thread(TraceTally *tally, const char *name) {
    if (text_starts(name, "VLLM::") || text_starts(name, "sglang::"))
        tally->profile->serving = true;
}

static int64_t shortest_kept_ps(const HostEvents *log) {
    return MAX(log->shortest_ps, SHORTEST_PS);
}

// Doubles the least length of an event that is kept, until a quarter of the room is free.
static void drop_short_events(HostEvents *log) {
    while (log->event_count > KEPT_EVENTS * 3 / 4) {
        log->shortest_ps = 2 * shortest_kept_ps(log);
        int kept = 0;
        for (int i = 0; i < log->event_count; i++)
            if (log->events[i].time.end - log->events[i].time.start >= log->shortest_ps)
                log->events[kept++] = log->events[i];
        log->event_count = kept;
    }
}

void host_events_add(TraceTally *tally, int thread, int name, const TraceTime *when) {
    HostEvents *log = &tally->host_events;
    if (name < 0 || !tally_accepts(tally, when))
        return;
    tally->any_host_events = true;
    if (log->names[name].activity == ACTIVITY_DISPATCH && tally_has_room(tally))
        index_put(&log->dispatchers, (uint64_t)thread, 1);
    if (when->duration < shortest_kept_ps(log))
        return;
    *APPEND(log->events, log->event_count) =
        (HostEvent){.time = {when->start, when->start + when->duration}, .name = name, .thread = thread};
    if (log->event_count == KEPT_EVENTS)
        drop_short_events(log);
}

void host_events_free(HostEvents *log) {
    free(log->names);
    free(log->events);
    index_free(&log->name_index);
    index_free(&log->dispatchers);
    *log = (HostEvents){0};
}
