// Sums up the whole model in the one sentence that heads the screen and the snapshots.
#include "model/summary.h"

#include "base/mem.h"
#include "base/units.h"
#include "model/progress.h"

#include <stdlib.h>

// "All is well" needs a mean duty cycle of at least this.
#define WELL_DUTY_PCT 75
// With more jobs than this, the sentence has no room for each one's devices.
#define MOST_JOBS_WITH_DEVICES 3

// Whether the rules have yet to see a minute of duty cycles from a job that works.
static bool too_early(const Model *model, const JobTrack *job) {
    int64_t watched_ms = model->now.at_ms - MAX(job->record.first_ms, model->unbroken_since_ms);
    if (watched_ms < MINUTE_MS + WINDOW_MS)
        return true;
    int working_windows = 0;
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        if (!isnan(job->windows[model_window_slot(model, back, RECENT_WINDOWS)].median_duty))
            working_windows++;
    bool works_now = value_or_nan(job->record.job.figures[JOB_DUTY]) >= WORK_PCT;
    return works_now && working_windows < MINUTE_MS / WINDOW_MS;
}

// The busy gauge can stay high after a job has hung or crashed, for some time before any rule is sure of it.
static bool may_be_dead(const Job *job) {
    bool is_silent = job->kind != JOB_SERVING && progress_stale(job->figures);
    return is_silent || job->stopped || job->log.ending;
}

// The opening words for a run without findings, with the tone that goes with them.
static Verdict opening_words(const Model *model, const Summary *now) {
    bool any_too_early = false;
    bool any_may_be_dead = false;
    for (int i = 0; i < model->job_count; i++) {
        const JobTrack *job = &model->jobs[i];
        if (job->record.ended || job->chips == 0)
            continue;
        any_too_early |= too_early(model, job);
        any_may_be_dead |= may_be_dead(&job->record.job);
    }
    if (any_too_early)
        return (Verdict){.early = true, .text = "Too early to judge"};
    if (model->settings.ignored)
        return (Verdict){.text = "Nothing found, some findings ignored"};
    bool all_are_busy = now->states[STATE_WORKING] == now->devices && now->duty_pct >= WELL_DUTY_PCT;
    if (all_are_busy && !any_may_be_dead)
        return (Verdict){.tone = TONE_GOOD, .text = "All is well"};
    return (Verdict){.text = "Nothing to flag yet"};
}

// The devices that a job has now. Its record also keeps those that it has given up.
static DeviceSet present_devices(const Model *model, const JobTrack *job) {
    DeviceSet devices = {0};
    for (Core core = model_cores(job); model_next_core(model, job, &core);)
        device_set_add(&devices, core.d);
    return devices;
}

// A mean over two users' jobs is the figure of neither, so each job gets its own.
static void describe_each_job(const Model *model, Verdict *verdict) {
    const Host *host = &model->now.hosts[0];
    TEXT_APPEND(verdict->text, ": %d jobs, busy", host->job_count);
    for (int i = 0; i < host->job_count; i++) {
        const JobTrack *job = &model->jobs[host->jobs[i].track - 1];
        DeviceSet devices = present_devices(model, job);
        double duty_pct = value_or_nan(job->record.job.figures[JOB_DUTY]);
        TEXT_APPEND(verdict->text, "%s %s", i ? "," : "", units_percent(duty_pct).text);
        if (host->job_count <= MOST_JOBS_WITH_DEVICES)
            TEXT_APPEND(verdict->text, " on %s", device_set_spell(&devices).text);
    }
}

static void describe_devices(const Summary *now, Verdict *verdict) {
    TEXT_APPEND(verdict->text, ": %d of %d core%s working, busy %s", now->states[STATE_WORKING], now->devices,
                text_plural(now->devices), units_percent(now->duty_pct).text);
    if (!isnan(now->mxu_pct))
        TEXT_APPEND(verdict->text, ", MXU %s", units_percent(now->mxu_pct).text);
}

static Verdict verdict_without_duty(const Model *model) {
    Verdict verdict = {0};
    if (model->now.timing != TIMING_WATCHED)
        TEXT_SET(verdict.text, "Nothing amiss in the job's output, which has no figures of the TPU");
    else if (model->now.scope == SCOPE_POD)
        TEXT_SET(verdict.text, summary_why_no_host_answers(&model->now));
    else if (!model->now.host_count)
        TEXT_SET(verdict.text, "No duty cycle: no hosts");
    else
        TEXT_FORMAT(verdict.text, "No duty cycle: %s", summary_duty_gap(&model->now.hosts[0], 0));
    return verdict;
}

static Verdict verdict_without_findings(const Model *model) {
    Summary now = summary_now(model);
    if (isnan(now.duty_pct))
        return verdict_without_duty(model);
    Verdict verdict = opening_words(model, &now);
    bool host_is_shared = model->now.scope == SCOPE_HOST && host_holding_jobs(&model->now.hosts[0]) > 1;
    if (host_is_shared)
        describe_each_job(model, &verdict);
    else
        describe_devices(&now, &verdict);
    return verdict;
}

Verdict summary_verdict(const Model *model) {
    FindingList findings = summary_findings(model);
    if (!findings.count)
        return verdict_without_findings(model);
    const Finding *first = findings.items[0];
    Verdict verdict = {.tone = summary_tone(first->severity), .more = findings.count - 1};
    TEXT_SET(verdict.text, first->summary);
    free(findings.items);
    return verdict;
}
