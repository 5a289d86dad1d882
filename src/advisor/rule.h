#pragma once

#include "base/median.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "model/summary.h"
#include "remedies.h"

#define MINUTE_WINDOWS ((int)(MINUTE_MS / WINDOW_MS))

// A profile is judged by these too.
#define HOST_BOUND_IDLE_PCT 10
#define COMPILING_SHARE 0.1
#define BUSY_PCT 75
#define LOW_MXU_PCT 30
#define MEMORY_BOUND_BANDWIDTH_PCT 70
#define MEMORY_BOUND_MXU_PCT 50

typedef enum {
    CLEAR,   // the figures show that it does not hold
    ABSTAIN, // they are missing, or the job is between bursts: a raised finding stays a little longer
    HOLDS,
} Judgement;

// What a rule is asked about.
typedef struct {
    const Model *model;
    const JobTrack *job;   // NULL for a rule about the whole run
    const Finding *raised; // or NULL. It lets a rule keep to a laxer threshold, so that it does not flap
} RuleInput;

// Fills in `claim` when it holds. Its steps come from remedy_table.c.
typedef Judgement RuleFunction(const RuleInput *input, Finding *claim);

// rules_unused.c: is anything running, and has it hung or ended?
RuleFunction judge_no_job, judge_idle_job, judge_stopped, judge_job_ended;
// rules_progress.c: does it still take steps?
RuleFunction judge_no_progress;
// rules_presence.c: are a job's figures there, and can they be believed?
RuleFunction judge_no_metrics, judge_gauge_suspect, judge_slice_error, judge_unreachable;
// rules_devices.c: does every device pull its weight?
RuleFunction judge_idle_devices, judge_free_devices, judge_straggler, judge_hbm_pressure;
// rules_waiting.c: where does the time go?
RuleFunction judge_host_bound, judge_input_bound;
// rules_stops.c: where did the night go?
RuleFunction judge_stops;
// rules_failure.c: why did it die, or not start?
RuleFunction judge_job_failed, judge_command_failed, judge_out_of_memory, judge_tpu_in_use, judge_on_cpu,
    judge_nan_loss;
// rules_pace.c: what holds it up, by its own account?
RuleFunction judge_recompiling, judge_queueing;
// rules_slowdown.c: is it slower than it was?
RuleFunction judge_slowdown;
// rules_resources.c: will memory or a disk run out?
RuleFunction judge_host_memory, judge_disk_space;
// For a job that has ended: says so if the kernel killed a process for want of memory about then.
void evidence_add_oom_kill(const RuleInput *input, Finding *claim);
// rules_compute.c: how well is busy time used?
RuleFunction judge_low_mxu, judge_memory_bound;

// drain.c
typedef struct {
    double lost_mib;
    int minutes; // in which it did, or 0 for no drain
} CapacityDrain;
// Over three times `third` minutes. A drain that is `raised` need only go on, and not be steady.
CapacityDrain drain_over(const CapacityTrend *trend, double total_mib, int third, bool raised);
// In `count` minutes, the latest of them `back` ago. NaN for none.
double drain_least_free(const CapacityTrend *trend, int back, int count);

// evidence.c
// "device 3", or "devices 1-7 on HOST", or "HOST, HOST and 5 more".
void evidence_places(const Model *model, const Finding *claim, char *out, size_t size);
// These name the job's devices: those that are working, or all.
void evidence_add_working(const RuleInput *input, Finding *claim);
void evidence_add_all(const RuleInput *input, Finding *claim);
// "saving", "evaluating" or "compiling" for the events that explain a pause. Else NULL.
const char *evidence_activity(EventKind kind);
// Whether a source or the search for owners has yet to answer.
bool evidence_pending(const Host *host);
// Whether the job has its hosts to itself.
bool evidence_alone(const RuleInput *input);
// Like model_next_core, but walks all the devices of the job's hosts.
bool evidence_next_core(const RuleInput *input, Core *core);

// A device's duty `back` windows ago, from 1.
static inline float evidence_duty(const Model *model, const DeviceTrack *track, int back) {
    return track->windows[model_window_slot(model, back, RECENT_WINDOWS)];
}

static inline const JobWindow *evidence_window(const RuleInput *input, int back) {
    return &input->job->windows[model_window_slot(input->model, back, RECENT_WINDOWS)];
}
