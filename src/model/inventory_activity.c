// Tells from one sample of a listed TPU whether it is busy, and with what job.
#include "model/inventory.h"

#include "base/mem.h"
#include "model/progress.h"

// A pod's attempt, or else the first job that runs, which is preferably one with a step.
static const Job *main_job(const Model *model) {
    const Job *chosen = NULL;
    for (int i = 0; i < model->job_count; i++) {
        const JobRecord *record = &model->jobs[i].record;
        bool chosen_has_step = chosen && value_good(chosen->figures[JOB_STEP]);
        if (!record->ended && !chosen_has_step)
            chosen = &record->job;
    }
    return chosen;
}

static void describe_job(const Job *job, TpuActivity *activity) {
    TEXT_SET(activity->job, job->name);
    activity->step = job->figures[JOB_STEP];
    activity->step_is_guessed = value_is_set(job->figures[JOB_GUESSED]);
    if (!progress_stale(job->figures))
        activity->eta_s = job->figures[JOB_ETA];
}

static bool is_wholly_seen(const Model *model, int host_index) {
    const Host *host = &model->now.hosts[host_index];
    for (int d = 0; d < host->device_count; d++)
        if (model->tracks[host_index].devices[d].state == STATE_UNKNOWN)
            return false;
    return host->device_count > 0 && !host_is_out_of_sight(host);
}

// Says what is wrong with the first worker that has a core of which nothing is known. Returns how many there are.
static int note_unseen_workers(const Model *model, TpuActivity *activity) {
    int count = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        if (is_wholly_seen(model, h))
            continue;
        count++;
        const Source *link = host_source(host, SOURCE_REMOTE);
        const char *why = link && *link->error ? link->error : summary_duty_gap(host, 0);
        if (model->now.host_count == 1)
            TEXT_SET(activity->note, why);
        else if (count == 1)
            TEXT_FORMAT(activity->note, "%s: %s", host->name, why);
    }
    if (count > 1)
        TEXT_APPEND(activity->note, " (%d of %d workers are not seen)", count, model->now.host_count);
    return count;
}

TpuActivity inventory_activity(const Model *model, int workers) {
    Summary now = summary_now(model);
    TpuActivity activity = {.usage = USAGE_UNKNOWN};
    bool all_are_seen = note_unseen_workers(model, &activity) == 0 && model->now.host_count >= MAX(workers, 1);
    if (now.states[STATE_WORKING])
        activity.usage = USAGE_BUSY;
    else if (all_are_seen)
        activity.usage = now.states[STATE_IDLE] ? USAGE_IDLE : USAGE_NO_JOB;
    // The mean of a part is not the TPU's, and one that reads 0 would pass for idle.
    if (all_are_seen)
        activity.duty_pct = value_of(now.duty_pct);
    const Job *job = main_job(model);
    if (job)
        describe_job(job, &activity);
    return activity;
}
