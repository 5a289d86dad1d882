// Updates a job's record with each sample: what its host lists, what follows from its devices, and its times.
#include "tracking.h"

#include "base/mem.h"
#include "model/progress.h"
#include "model/summary.h"

#include <string.h>

// Even a small model keeps the MXU above this.
#define IDLE_MXU_PCT 0.1
// The figures from JOB_STEP on come from the job's output.
#define OUTPUT_FIGURES_BYTES ((JOB_FIGURE_COUNT - JOB_STEP) * sizeof(Value))

// What was read of a process's output stands while that output is being looked for anew.
static Job with_earlier_output(const Job *kept, const Job *listed) {
    Job job = *listed;
    bool is_unread = listed->log.output == OUTPUT_UNSOUGHT && !progress_has(listed->figures, METRIC_GROUPS);
    bool was_read = kept->pid && kept->log.output != OUTPUT_UNSOUGHT;
    if (!is_unread || !was_read)
        return job;
    job.kind = kept->kind;
    job.log = kept->log;
    memcpy(job.figures + JOB_STEP, kept->figures + JOB_STEP, OUTPUT_FIGURES_BYTES);
    return job;
}

// Whether something has changed that the rules must judge at once, without waiting for the window to end.
static bool state_differs(const Job *was, const Job *is) {
    bool process_differs = was->pid != is->pid || was->orphaned != is->orphaned || was->stopped != is->stopped;
    bool log_differs = was->log.ending != is->log.ending || was->log.on_cpu != is->log.on_cpu;
    bool loss_differs = isfinite(was->figures[JOB_LOSS].number) != isfinite(is->figures[JOB_LOSS].number);
    bool end_differs = progress_is_complete(was->figures) != progress_is_complete(is->figures);
    return process_differs || end_differs || log_differs || loss_differs;
}

static void take_job(Model *model, JobRecord *record, const Job *listed) {
    Job *kept = &record->job;
    model->states_changed |= state_differs(kept, listed);
    progress_count_steps(model, record, listed);
    bool unbroken = model->step_ms != 0;
    silence_observe(&record->silence, kept->figures, listed->figures, model->now.at_ms, unbroken);
    bool had_diverged = record->divergence.holds;
    divergence_observe(&record->divergence, kept->figures, listed->figures);
    model->states_changed |= had_diverged != record->divergence.holds;
    // How a job was launched can be seen only while its process lives.
    Launch launch = listed->launch ? listed->launch : kept->launch;
    *kept = *listed;
    kept->launch = launch;
}

static bool is_first_host_with_job(const Sample *sample, int host) {
    for (int h = host - 1; h >= 0; h--)
        if (sample->hosts[h].job_count)
            return false;
    return true;
}

// A pod's job is that of its first worker that lists one. The other workers can only add the framework's name.
void jobs_take_listed(Model *model, JobTrack *job, const Job *listed, int host) {
    Job *kept = &job->record.job;
    bool spans_pod = job->host == EVERY_HOST;
    if (!spans_pod || is_first_host_with_job(&model->now, host)) {
        Job latest = with_earlier_output(kept, listed);
        take_job(model, &job->record, &latest);
    } else if (!*kept->framework && *listed->framework) {
        TEXT_SET(kept->framework, listed->framework);
        TEXT_SET(kept->framework_version, listed->framework_version);
    }
    if (spans_pod)
        kept->pid = 0;
}

// Sums the CPU and the memory of the processes that hold the job's devices.
static void sum_processes(const Host *host, Job *job) {
    // The source gives these figures itself where it knows of more processes than the holders.
    if (job->figures[JOB_MEMORY].quality)
        return;
    double cpu_pct = 0;
    double memory_mib = 0;
    bool any = false;
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != job->id)
            continue;
        any = true;
        cpu_pct += value_or_nan(process->cpu_pct) + value_or_nan(process->loader_cpu_pct);
        memory_mib += value_or_nan(process->memory_mib);
    }
    job->figures[JOB_CPU] = value_of(any ? round(cpu_pct) / 100 : NAN);
    job->figures[JOB_MEMORY] = value_of(any ? memory_mib : NAN);
}

static Value in_hundredths(Mean mean) {
    return value_of(round(100 * mean_of(mean)) / 100);
}

// The price and the generation come from the job's hosts and not from its devices, since a job may have no device.
static void take_host_facts(const Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    bool spans_pod = job->host == EVERY_HOST;
    int first = MAX(job->host, 0);
    int end = spans_pod ? model->now.host_count : job->host + 1;
    for (int h = first; h < end; h++) {
        const HostTrack *track = &model->tracks[h];
        record->whole = spans_pod || !model->now.hosts[h].slice_worker;
        if (!isnan(track->totals.price_usd))
            record->price_usd = track->totals.price_usd;
        if (track->generation)
            record->generation = track->generation;
    }
    if (!summary_counts_chips(model))
        record->price_usd = NAN;
}

static void put_in_graphs(const Model *model, JobTrack *job) {
    job->graphs.thin = model->job_count > THIN_GRAPHS_COUNT;
    graphs_advance(&job->graphs, model->now.at_ms, !model->step_ms);
    Value figures[JOB_FIGURE_COUNT];
    memcpy(figures, job->record.job.figures, sizeof figures);
    // A job that has stopped stepping has no step time, loss or rate to draw.
    if (silence_is_overdue(&job->record.silence))
        memset(figures + JOB_STEP, 0, OUTPUT_FIGURES_BYTES);
    graphs_put_job(&job->graphs, figures);
}

// Counts the job's chips, and works out its mean duty cycle, its mean MXU and its total of HBM.
static void sum_devices(const Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    Mean duty = {0}, mxu = {0}, hbm = {0};
    int devices = 0;
    job->chips = 0;
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        devices++;
        mean_add_known(&duty, trusted_duty(core.device, core.track));
        mean_add_good(&mxu, core.device->figures[FIGURE_MXU]);
        mean_add_good(&hbm, core.device->figures[FIGURE_HBM_USED]);
        job->chips += core.host_track->chip_share;
        if (job->host != EVERY_HOST)
            device_set_add(&record->devices, core.d);
    }
    // The devices' shares of a chip can add up to a hair over a whole number.
    int whole_chips = (int)ceil(job->chips - 1e-6);
    record->totals.most_chips = MAX(record->totals.most_chips, whole_chips);
    record->totals.most_devices = MAX(record->totals.most_devices, devices);
    record->job.figures[JOB_DUTY] = in_hundredths(duty);
    record->job.figures[JOB_MXU] = in_hundredths(mxu);
    bool all_report_hbm = devices && hbm.seconds == devices;
    record->job.figures[JOB_HBM_USED] = value_of(all_report_hbm ? hbm.sum : NAN);
}

void jobs_derive(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    sum_devices(model, job);
    if (job->host != EVERY_HOST)
        sum_processes(&model->now.hosts[job->host], &record->job);
    take_host_facts(model, job);
    progress_derive(model, record, record->job.figures);
    bool requests_wait = value_or_nan(record->job.figures[JOB_WAITING]) > 0;
    track_since(&job->queued_since_ms, requests_wait && model->step_ms, model->now.at_ms);
    put_in_graphs(model, job);
}

static void judge_silence(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    Value *figures = record->job.figures;
    // A log that is read afterwards, or that no process is seen to write, says nothing of a hang by stopping.
    bool is_watched = model->now.timing == TIMING_WATCHED && (record->job.pid || job->chips > 0);
    if (!is_watched)
        return;
    bool was_overdue = silence_is_overdue(&record->silence);
    bool mxu_is_idle = value_or_nan(figures[JOB_MXU]) < IDLE_MXU_PCT;
    silence_judge(&record->silence, &record->job, model->now.at_ms, mxu_is_idle);
    if (was_overdue == silence_is_overdue(&record->silence))
        return;
    // The time left is withheld while a step is overdue.
    progress_derive(model, record, figures);
    model->states_changed = true;
}

// The time since the job last logged its progress, to a tenth of a second, or NaN.
static double log_age_s(const Model *model, const Job *job) {
    if (model->now.timing == TIMING_ORDER)
        return NAN;
    double age_s = (double)model->now.wall_ms / 1000 - value_or_nan(job->figures[JOB_LOGGED_AT]);
    return age_s < 0 ? 0 : round(age_s * 10) / 10;
}

void jobs_update_times(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    graphs_advance(&job->graphs, model->now.at_ms, false);
    if (record->ended)
        return;
    if (job->chips > 0)
        job->held_ms = model->now.at_ms;
    record->job.figures[JOB_LOG_AGE] = value_of(log_age_s(model, &record->job));
    // The time that it takes to read the end of a job's log is no part of its run.
    if (job_has_let_go(job) && record->last_ms > job->held_ms)
        return;
    record->last_ms = model->now.at_ms;
    double lived_s = (double)model->now.wall_ms / 1000 - value_or_nan(record->job.started_wall_s);
    double watched_s = (double)(record->last_ms - record->first_ms) / 1000;
    record->run_s = fmax(lived_s, watched_s);
    judge_silence(model, job);
}
