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

Job jobs_with_earlier_output(const Job *kept, const Job *listed) {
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

// `unbroken` says that the job's output was watched all the way from the sample before.
static void take_job(Model *model, JobRecord *record, const Job *listed, bool unbroken) {
    Job *kept = &record->job;
    model->states_changed |= state_differs(kept, listed);
    progress_count_steps(model, record, listed);
    silence_observe(&record->silence, kept->figures, listed->figures, model->now.at_ms, unbroken);
    bool had_diverged = record->divergence.holds;
    divergence_observe(&record->divergence, kept->figures, listed->figures);
    model->states_changed |= had_diverged != record->divergence.holds;
    // How a job was launched can be seen only while its process lives.
    Launch launch = listed->launch ? listed->launch : kept->launch;
    *kept = *listed;
    kept->launch = launch;
}

void jobs_take_listed(Model *model, JobTrack *job, const Job *listed) {
    Job latest = jobs_with_earlier_output(&job->record.job, listed);
    take_job(model, &job->record, &latest, model->step_ms && !job->output_unseen);
    job->output_unseen = false;
    job->record.holders_seen = latest.pid != 0;
}

void jobs_take_attempt(Model *model, JobTrack *job, const AttemptFacts *facts) {
    take_job(model, &job->record, &facts->job, model->step_ms && !job->output_unseen);
    job->record.holders_seen = facts->holders_seen;
    job->output_unseen = facts->output_unseen;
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

// A worker that has never answered has devices too, though nothing says how many.
static bool sees_every_device(const Model *model) {
    for (int h = 0; h < model->track_count; h++)
        if (!model->tracks[h].device_count)
            return false;
    return !summary_part_of_slice(model);
}

// The price and the generation come from the job's hosts and not from its devices, since a job may have no device.
static void take_host_facts(const Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    bool spans_pod = job->host == EVERY_HOST;
    int first = MAX(job->host, 0);
    int end = spans_pod ? model->now.host_count : job->host + 1;
    record->whole = spans_pod ? sees_every_device(model) : !model->now.hosts[job->host].slice_worker;
    for (int h = first; h < end; h++) {
        const HostTrack *track = &model->tracks[h];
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

// The readings of some devices, added up.
typedef struct {
    Mean duty, mxu, hbm;
    int count;
} DeviceSums;

static void add_device(DeviceSums *sums, const Device *device, const DeviceTrack *track) {
    sums->count++;
    mean_add_known(&sums->duty, trusted_duty(device, track));
    mean_add_good(&sums->mxu, device->figures[FIGURE_MXU]);
    mean_add_good(&sums->hbm, device->figures[FIGURE_HBM_USED]);
}

static void set_device_figures(const DeviceSums *sums, Job *job) {
    job->figures[JOB_DUTY] = in_hundredths(sums->duty);
    job->figures[JOB_MXU] = in_hundredths(sums->mxu);
    bool all_report_hbm = sums->count && sums->hbm.seconds == sums->count;
    job->figures[JOB_HBM_USED] = value_of(all_report_hbm ? sums->hbm.sum : NAN);
}

// Counts the job's chips, and works out its mean duty cycle, its mean MXU and its total of HBM.
static void sum_devices(const Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    DeviceSums sums = {0};
    job->chips = 0;
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        add_device(&sums, core.device, core.track);
        job->chips += core.host_track->chip_share;
        if (job->host != EVERY_HOST)
            device_set_add(&record->devices, core.d);
    }
    // The devices' shares of a chip can add up to a hair over a whole number.
    int whole_chips = (int)ceil(job->chips - 1e-6);
    record->totals.most_chips = MAX(record->totals.most_chips, whole_chips);
    record->totals.most_devices = MAX(record->totals.most_devices, sums.count);
    set_device_figures(&sums, &record->job);
}

void jobs_derive_worker(const Model *model, int host_index, Job *job) {
    const Host *host = &model->now.hosts[host_index];
    DeviceSums sums = {0};
    for (int d = 0; d < host->device_count; d++)
        if (host->devices[d].job == job->id)
            add_device(&sums, &host->devices[d], &model->tracks[host_index].devices[d]);
    set_device_figures(&sums, job);
    sum_processes(host, job);
}

void jobs_derive(Model *model, JobTrack *job) {
    JobRecord *record = &job->record;
    sum_devices(model, job);
    // A host that is out of sight lists no process, so this leaves both figures unavailable.
    if (job->host != EVERY_HOST && job->output_unseen)
        record->job.figures[JOB_MEMORY] = (Value){0};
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
    if (!is_watched || job->output_unseen)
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

double jobs_log_age_s(const Model *model, const Job *job) {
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
    record->job.figures[JOB_LOG_AGE] = value_of(jobs_log_age_s(model, &record->job));
    if (job->host == EVERY_HOST)
        attempt_update_times(model);
    // The time that it takes to read the end of a job's log is no part of its run.
    if (job_has_let_go(job) && record->last_ms > job->held_ms)
        return;
    record->last_ms = model->now.at_ms;
    double lived_s = (double)model->now.wall_ms / 1000 - value_or_nan(record->job.started_wall_s);
    double watched_s = (double)(record->last_ms - record->first_ms) / 1000;
    record->run_s = fmax(lived_s, watched_s);
    judge_silence(model, job);
}
