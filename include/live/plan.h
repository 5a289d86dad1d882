// What a live run is to do.
#pragma once

#include "export/snapshot.h"
#include "source/sampler.h"

typedef struct {
    FindingId id; // FINDING_COUNT for a webhook, which takes every finding
    int64_t after_ms;
    const char *action; // a shell command or a URL
} HookChoice;

typedef struct {
    Settings settings;
    SourceOptions sources;
    const HookChoice *hooks;
    int hook_count;
    const char *recording;                   // or NULL
    bool only_records;                       // so there is no past to fill in, and nothing to go on for if that fails
    int64_t count, duration_ms, interval_ms; // each 0 when not given
    double speed;                            // of the simulator, or 0

    // What the front end needs.
    bool publishes_models; // a copy of the model every interval
    bool dashboard;        // also previews while starting, and a past to go back to
    bool allows_no_tpu;    // finding no TPU is no failure
    bool recalls;          // it starts from the history, if there is one
    bool wakes_per_sample; // a wake-up for each sample in the backlog
    Format format;         // printed snapshots
} Plan;
