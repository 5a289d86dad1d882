// What a live run is to do: the user's choices, and what the command that runs it needs.
#pragma once

#include "export/snapshot.h"
#include "source/sampler.h"

// A webhook has this in place of a finding's id.
#define HOOK_EVERY_FINDING FINDING_COUNT

// One --on-finding or --webhook.
typedef struct {
    FindingId id;       // the finding that fires it, or HOOK_EVERY_FINDING
    int64_t after_ms;   // how long the finding must have held
    const char *action; // a shell command or a URL
} HookChoice;

static inline bool hook_choice_is_webhook(const HookChoice *choice) {
    return choice->id == HOOK_EVERY_FINDING;
}

typedef struct {
    Settings settings;
    SourceOptions sources;
    const HookChoice *hooks;
    int hook_count;
    const char *recording;                   // the file to record to, or NULL
    const char *run_name;                    // for the jobs that it is about, or NULL
    bool only_records;                       // the command is `tputop record`
    bool starts_from_history;                // it reads the history first, if there is one
    int64_t count, duration_ms, interval_ms; // each 0 when not given
    double speed;                            // of the simulator, or 0

    // The rest is what the front end needs.
    bool publishes_models; // a copy of the model at every interval
    bool dashboard;        // previews while the sources start, and a past to rewind through
    bool allows_no_tpu;    // finding no TPU is not a failure
    bool wakes_per_sample; // a wake-up for each sample that is added to the backlog
    bool streams_samples;  // each sample as a recording's line, for a tputop that watches from afar
    Format format;         // of the snapshots to print, or FORMAT_NONE
} Plan;

static inline int64_t plan_interval_ms(const Plan *plan) {
    return plan->interval_ms ? plan->interval_ms : SECOND_MS;
}

static inline double plan_speed(const Plan *plan) {
    return plan->speed > 0 ? plan->speed : 1;
}
