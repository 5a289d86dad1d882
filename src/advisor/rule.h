// What the rules have in common. A rule is a function that looks at the model and says whether its finding holds. It
// keeps no state of its own, and advisor.c lists the rules and keeps the findings that they raise.
#pragma once

#include "base/median.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "model/summary.h"
#include "remedies.h"

#define MINUTE_WINDOWS ((int)(MINUTE_MS / WINDOW_MS))

// The rules for a profile use these thresholds too.
#define HOST_BOUND_IDLE_PCT 10
#define COMPILING_SHARE 0.1
#define BUSY_PCT 75
#define LOW_MXU_PCT 30
#define MEMORY_BOUND_BANDWIDTH_PCT 70
#define MEMORY_BOUND_MXU_PCT 50

typedef enum {
    CLEAR,   // the figures show that the finding does not hold
    ABSTAIN, // the figures are missing, or the job is between bursts, so a raised finding stays a little longer
    HOLDS,
    DISPROVED, // the episode that goes on has proved false, and is taken back
} Judgement;

// What a rule is asked about.
typedef struct {
    const Model *model;
    const JobTrack *job; // NULL for a rule about the whole run
    // The rule's current finding, or NULL. While there is one, a rule keeps to a laxer threshold, so that the finding
    // does not come and go.
    const Finding *raised;
} RuleInput;

// A rule whose finding holds describes it in `claim`. The advice is added afterwards, from remedy_table.c.
typedef Judgement RuleFunction(const RuleInput *input, Finding *claim);

// rules_unused.c: nothing runs, or a job has hung or ended.
RuleFunction judge_no_job, judge_idle_job, judge_stopped, judge_job_ended;
// rules_progress.c: a job no longer takes steps.
RuleFunction judge_no_progress;
// rules_holdup.c: a few workers hold up their pod.
RuleFunction judge_worker_stuck;
// Adds to the claim that a pod has hung what its workers' stacks and cores show, where they blame nobody.
void evidence_add_comparison(const RuleInput *input, Finding *claim);
// rules_workers.c: the rules for a running attempt that must look at each of its workers.
RuleFunction judge_workers_kept_out, judge_workers_on_cpu, judge_workers_without_metrics;
// rules_presence.c: a job's figures are missing, or cannot be believed.
RuleFunction judge_no_metrics, judge_gauge_suspect, judge_slice_error, judge_unreachable;
// rules_devices.c: some devices are idle, lag behind, or are running out of HBM.
RuleFunction judge_idle_devices, judge_free_devices, judge_straggler, judge_hbm_pressure;
// rules_waiting.c: a working job waits for its host or its input.
RuleFunction judge_host_bound, judge_input_bound;
// rules_stops.c: work stops again and again, or for long.
RuleFunction judge_stops;
// rules_failure.c: a job has died, cannot start, or learns nothing.
RuleFunction judge_worker_failed, judge_job_failed, judge_command_failed, judge_out_of_memory, judge_tpu_in_use,
    judge_on_cpu, judge_nan_loss, judge_loss_diverged;
// rules_pace.c: a job's own output shows what holds it up.
RuleFunction judge_recompiling, judge_queueing;
// rules_run.c: a run keeps failing at one checkpoint, or has too much work that is not saved.
RuleFunction judge_crash_loop, judge_work_at_risk;
// rules_notices.c: Google preempts the VMs, or stops them for maintenance.
RuleFunction judge_preempted, judge_maintenance;
// rules_slowdown.c: a job is slower than it was.
RuleFunction judge_slowdown;
// rules_resources.c: the host's memory or a disk will run out.
RuleFunction judge_host_memory, judge_disk_space;
// rules_compute.c: busy time is used poorly.
RuleFunction judge_low_mxu, judge_memory_bound;

// drain.c
// A lasting loss of free memory or disk space.
typedef struct {
    double lost_mib;
    int minutes; // in which that was lost, or 0 if there is no drain
} CapacityDrain;
// Looks for a drain over the last three times `third` minutes. One that is `raised` need only go on, and need not be
// steady.
CapacityDrain drain_over(const CapacityTrend *trend, double total_mib, int third, bool raised);
// The least that was free in `count` minutes, the latest of them `back` minutes ago. It is NaN without a reading.
double drain_least_free(const CapacityTrend *trend, int back, int count);

// evidence.c
// Writes where a claim applies, as in "core 3", "cores 1-7 on HOST" or "HOST, HOST, HOST and 5 more".
void evidence_places(const Model *model, const Finding *claim, char *out, size_t size);
// These name the job's devices in a claim: those that are working, or all.
void evidence_add_working(const RuleInput *input, Finding *claim);
void evidence_add_all(const RuleInput *input, Finding *claim);
// Adds to the claim about an ended job that the kernel killed a process for want of memory just then, if it did.
void evidence_add_oom_kill(const RuleInput *input, Finding *claim);
// Gives "saving", "evaluating" or "compiling" for an event that explains a pause, and NULL for any other.
const char *evidence_activity(EventKind kind);
// Whether a source or the search for owners has yet to answer.
bool evidence_pending(const Host *host);
// Whether the job has its hosts to itself.
bool evidence_alone(const RuleInput *input);
// Like model_next_core, but walks all the devices of the job's hosts, whether or not they are the job's.
bool evidence_next_core(const RuleInput *input, Core *core);
// The job's hosts are those in the sample from `first` up to, but not including, `end`.
typedef struct {
    int first, end;
} HostRange;
HostRange evidence_hosts(const RuleInput *input);
// For a rule that counts its own losses: the time up to which they have been counted, by this episode or the last.
int64_t evidence_billed_ms(const RuleInput *input, FindingId id);

static inline bool evidence_is_running_attempt(const RuleInput *input) {
    return input->job->host == EVERY_HOST && !input->job->record.ended;
}

// Whether the job has a current finding with this id.
static inline bool evidence_has_finding(const RuleInput *input, FindingId id) {
    return active_findings_find(&input->job->active_findings, id) != NULL;
}

// A device's duty cycle `back` windows ago, where 1 is the last complete window.
static inline float evidence_duty(const Model *model, const DeviceTrack *track, int back) {
    return track->windows[model_window_slot(model, back, RECENT_WINDOWS)];
}

// The job's means `back` windows ago, where 1 is the last complete window.
static inline const JobWindow *evidence_window(const RuleInput *input, int back) {
    return &input->job->windows[model_window_slot(input->model, back, RECENT_WINDOWS)];
}
