// A job's own figures, from those of its devices and processes.
#include "tracking.h"

#include "base/mem.h"
#include "model/progress.h"
#include "model/summary.h"

#include <string.h>

// Even a small model keeps the MXU above this.
#define IDLE_MXU_PCT 0.1

// What was read of a process's output stands while that output is being looked for anew.
static Job with_earlier_output(const Job *kept, const Job *listed) {
    Job job = *listed;
    bool is_unread = listed->log.output == OUTPUT_UNSOUGHT && !progress_has(listed->figures, METRIC_GROUPS);
    if (!is_unread || kept->log.output == OUTPUT_UNSOUGHT || !kept->pid)
        return job;
    job.kind = kept->kind;
    job.log = kept->log;
    memcpy(job.figures + JOB_STEP, kept->figures + JOB_STEP, (JOB_FIGURE_COUNT - JOB_STEP) * sizeof(Value));
    return job;
}

static void take_job(Model *model, JobRecord *record, const Job *listed) {
    Job *kept = &record->job;
    model->states_changed |= kept->pid != listed->pid || kept->orphaned != listed->orphaned ||
                             kept->stopped != listed->stopped || kept->log.ending != listed->log.ending ||
                             kept->log.on_cpu != listed->log.on_cpu ||
                             isfinite(kept->figures[JOB_LOSS].number) != isfinite(listed->figures[JOB_LOSS].number);
    progress_count_steps(model, record, listed);
    silence_observe(&record->silence, kept->figures, listed->figures, model->now.at_ms, model->step_ms);
    // How a job was launched can be seen only while its process lives.
    Launch launch = listed->launch ? listed->launch : kept->launch;
    *kept = *listed;
    kept->launch = launch;
}

void jobs_take_listed(Model *model, JobTrack *job, const Job *listed, int host) {
    Job *kept = &job->record.job;
    bool first_of_pod = true;
    for (int h = host - 1; job->host == EVERY_HOST && first_of_pod && h >= 0; h--)
        first_of_pod = !model->now.hosts[h].job_count;
    if (first_of_pod) {
        Job latest = with_earlier_output(kept, listed);
        take_job(model, &job->record, &latest);
    } else if (!*kept->framework && *listed->framework) {
        TEXT_SET(kept->framework, listed->framework);
        TEXT_SET(kept->framework_version, listed->framework_version);
    }
    if (job->host == EVERY_HOST)
        kept->pid = 0;
}

static void add_processes(const Host *host, Job *job) {
    double cpu_pct = 0, memory_mib = 0;
    int count = 0;
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != job->id)
            continue;
        count++;
        cpu_pct += value_or_nan(process->cpu_pct) + value_or_nan(process->loader_cpu_pct);
        memory_mib += value_or_nan(process->memory_mib);
    }
    // The source gives them where it knows of more processes than the holders.
    if (!job->figures[JOB_MEMORY].quality) {
        job->figures[JOB_CPU] = value_of(count ? round(cpu_pct) / 100 : NAN);
        job->figures[JOB_MEMORY] = value_of(count ? memory_mib : NAN);
    }
}

static Value in_hundredths(Mean mean) {
    return value_of(round(100 * mean_of(mean)) / 100);
}

// From its host, since a job may have no device.
static void take_host_facts(const Model *model, JobTrack *job) {
    for (int h = MAX(job->host, 0); h < (job->host == EVERY_HOST ? model->now.host_count : job->host + 1); h++) {
        const Host *host = &model->now.hosts[h];
        job->record.whole = job->host == EVERY_HOST || !host->slice_worker;
        if (!isnan(model->tracks[h].totals.price_usd))
            job->record.price_usd = model->tracks[h].totals.price_usd;
        if (model->tracks[h].generation)
            job->record.generation = model->tracks[h].generation;
    }
    if (!summary_counts_chips(model))
        job->record.price_usd = NAN;
}

// A job that has stopped stepping has no step time, loss or rate to draw.
static void put_in_graphs(JobTrack *job) {
    Value figures[JOB_FIGURE_COUNT];
    memcpy(figures, job->record.job.figures, sizeof figures);
    if (job->record.silence.overdue_s > 0)
        memset(figures + JOB_STEP, 0, (JOB_FIGURE_COUNT - JOB_STEP) * sizeof *figures);
    graphs_put_job(&job->graphs, figures);
}

void jobs_derive(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    Mean duty = {0}, mxu = {0}, hbm = {0};
    int devices = 0;
    job->chips = 0;
    for (Core core = model_cores(job); model_next_core(model, job, &core); devices++) {
        const Value *figures = core.device->figures;
        mean_add(&duty, figures[FIGURE_DUTY].number, !isnan(trusted_duty(core.device, core.track)));
        mean_add(&mxu, figures[FIGURE_MXU].number, value_good(figures[FIGURE_MXU]));
        mean_add(&hbm, figures[FIGURE_HBM_USED].number, value_good(figures[FIGURE_HBM_USED]));
        job->chips += core.host_track->chip_share;
        if (job->host != EVERY_HOST)
            device_set_add(&record->devices, core.d);
    }
    job->held_ms = devices ? model->now.at_ms : job->held_ms;
    record->totals.most_devices = MAX(record->totals.most_devices, devices);
    record->totals.most_chips = MAX(record->totals.most_chips, (int)ceil(job->chips - 1e-6));
    record->job.figures[JOB_DUTY] = in_hundredths(duty);
    record->job.figures[JOB_MXU] = in_hundredths(mxu);
    record->job.figures[JOB_HBM_USED] = value_of(devices && hbm.seconds == devices ? hbm.sum : NAN);
    if (job->host != EVERY_HOST)
        add_processes(&model->now.hosts[job->host], &record->job);
    take_host_facts(model, job);
    progress_complete(model, record, record->job.figures);
    if (!(value_or_nan(record->job.figures[JOB_WAITING]) > 0) || !model->step_ms)
        job->queued_since_ms = 0;
    else if (!job->queued_since_ms)
        job->queued_since_ms = model->now.at_ms;
    job->graphs.thin = model->job_count > THIN_GRAPHS_COUNT;
    graphs_advance(&job->graphs, model->now.at_ms, !model->step_ms);
    put_in_graphs(job);
}

static void judge_silence(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    Value *figures = record->job.figures;
    // A log that is read afterwards, or that no process is seen to write, says nothing of a hang by stopping.
    bool is_watched = model->now.timing == TIMING_WATCHED && (record->job.pid || job->chips > 0);
    if (!is_watched)
        return;
    bool was_overdue = record->silence.overdue_s > 0;
    silence_judge(&record->silence, &record->job, model->now.at_ms, value_or_nan(figures[JOB_MXU]) < IDLE_MXU_PCT);
    if (was_overdue == (record->silence.overdue_s > 0))
        return;
    // The time left is withheld while a step is overdue.
    progress_complete(model, record, figures);
    model->states_changed = true;
}

void jobs_update_times(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    graphs_advance(&job->graphs, model->now.at_ms, false);
    if (record->ended)
        return;
    double silent_s = (double)model->now.wall_ms / 1000 - value_or_nan(record->job.figures[JOB_LOGGED_AT]);
    record->job.figures[JOB_LOG_AGE] = value_of(model->now.timing == TIMING_ORDER ? NAN
                                                : silent_s < 0                    ? 0
                                                                                  : round(silent_s * 10) / 10);
    // The time that it takes to read the end of its log is no part of its run.
    if (job_has_let_go(job) && record->last_ms > job->held_ms)
        return;
    double lived_s = (double)model->now.wall_ms / 1000 - value_or_nan(record->job.started_wall_s);
    record->last_ms = model->now.at_ms;
    record->run_s = fmax(lived_s, (double)(record->last_ms - record->first_ms) / 1000);
    judge_silence(model, job);
}
