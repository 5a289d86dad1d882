#pragma once

#include "base/mem.h"
#include "base/units.h"
#include "model/summary.h"

#define MINUTE_WINDOWS ((int)(MINUTE_MS / WINDOW_MS))

typedef enum {
    CLEAR,   // the figures show that it does not hold
    ABSTAIN, // they are missing, or the job is between bursts: a raised finding stays a little longer
    HOLDS,
} Judgement;

// Fills in a zeroed `claim` when it holds. `raised` lets a rule keep to a laxer threshold, so that it does not flap.
typedef Judgement Judge(const Model *model, bool raised, Finding *claim);

// rules_presence.c: is anything there, and can it be believed?
Judge judge_unused, judge_no_metrics, judge_gauge_suspect, judge_slice_error, judge_unreachable;
// rules_devices.c: does every device pull its weight?
Judge judge_idle_devices, judge_straggler, judge_hbm_pressure;
// rules_waiting.c: where does the time go?
Judge judge_host_bound, judge_input_bound, judge_stalls, judge_checkpoint_stall, judge_slowdown;
// rules_compute.c: how well is busy time used?
Judge judge_low_mxu, judge_memory_bound;

typedef enum {
    REMEDY_ONE_DEVICE,
    REMEDY_INPUT,
    REMEDY_DISPATCH,
    REMEDY_RECOMPILATION,
    REMEDY_CHECKPOINTS,
    REMEDY_MEMORY,
    REMEDY_COUNT
} Remedy;

// remedies.c: the fix in the terms of the job's framework, or of all three where it is not known.
const char *remedy_for(const Model *model, Remedy remedy);
const char *remedy_for_low_mxu(const Model *model);
const char *remedy_reference_figures(const Model *model);

// evidence.c
// The upper median. Reorders the values. NaN for none.
float evidence_median(float *values, int count);
// "device 3", or "devices 1-7 on HOST", or "HOST, HOST and 5 more".
void evidence_places(const Model *model, const Finding *claim, char *out, size_t size);
// Names every device that is working.
void evidence_add_working(const Model *model, Finding *claim);

// A device's duty `back` windows ago, from 1.
static inline float evidence_duty(const Model *model, const DeviceTrack *track, int back) {
    return track->windows[model_window_slot(model, back, RECENT_WINDOWS)];
}

static inline const HostWindow *evidence_window(const Model *model, int host, int back) {
    return &model->tracks[host].windows[model_window_slot(model, back, RECENT_WINDOWS)];
}
