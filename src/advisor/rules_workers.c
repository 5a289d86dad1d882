// Rules about a pod's workers one by one, for troubles that the attempt above them does not show.
#include "rule.h"

#include "model/port_cure.h"

// Whether the job has never been seen with a chip. A worker's own job is followed, and any other is taken as it is now.
static bool has_had_no_chips(const Model *model, int h, const Job *job) {
    const WorkerJob *worker = &model->tracks[h].worker;
    if (worker->job.id == job->id && worker->had_chips)
        return false;
    const Host *host = &model->now.hosts[h];
    for (int d = 0; d < host->device_count; d++)
        if (host->devices[d].job == job->id)
            return false;
    return true;
}

// Names each worker that has a job without chips of which `fits` holds, and returns the first such job, or NULL.
static const Job *find_without_chips(const Model *model, bool (*fits)(const OutputFacts *), Finding *claim) {
    const Job *first = NULL;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int i = 0; i < host->job_count; i++) {
            if (!fits(&host->jobs[i].log) || !has_had_no_chips(model, h, &host->jobs[i]))
                continue;
            finding_add_host(claim, h);
            first = first ? first : &host->jobs[i];
            break;
        }
    }
    claim->confirmed = true;
    return first;
}

// Ends a summary with the workers that it is about.
static void say_on_which(const Model *model, Finding *claim) {
    char places[sizeof claim->summary];
    evidence_places(model, claim, places, sizeof places);
    TEXT_APPEND(claim->summary, " on %s", claim->host_count == model->now.host_count ? "every worker" : places);
}

static bool gave_up_on_tpu(const OutputFacts *log) {
    return log->found_in_use && (log->on_cpu || log->ending);
}

Judgement judge_workers_kept_out(const RuleInput *input, Finding *claim) {
    const Job *job = find_without_chips(input->model, gave_up_on_tpu, claim);
    if (!job)
        return CLEAR;
    TEXT_FORMAT(claim->summary, "Cannot start %s: the TPU is in use", *job->name ? job->name : "a job");
    say_on_which(input->model, claim);
    TEXT_FORMAT(claim->evidence, "On %s, the log of %s says that another process had the TPU",
                input->model->now.hosts[claim->hosts[0]].name, job_title(job).text);
    if (job->log.holder_pid)
        TEXT_APPEND(claim->evidence, ": pid %d", job->log.holder_pid);
    TEXT_APPEND(claim->evidence, ".");
    finding_add_value(claim, "holder_pid", job->log.holder_pid ? (double)job->log.holder_pid : NAN);
    return HOLDS;
}

static bool fell_back_to_cpu(const OutputFacts *log) {
    return log->on_cpu;
}

Judgement judge_workers_on_cpu(const RuleInput *input, Finding *claim) {
    if (!find_without_chips(input->model, fell_back_to_cpu, claim))
        return CLEAR;
    TEXT_SET(claim->summary, "It runs on the CPU, not on the TPU,");
    say_on_which(input->model, claim);
    TEXT_SET(claim->evidence,
             "Its log there says that the framework fell back to the CPU, and it is not seen to hold a chip.");
    return HOLDS;
}

// A duty cycle that is merely stale may be back with the next poll.
static bool gives_no_duty(const Model *model, int h) {
    const Host *host = &model->now.hosts[h];
    const WorkerJob *worker = &model->tracks[h].worker;
    if (!host->jobs_listed || worker->state != WORKER_RUNNING || !worker->job.pid || evidence_pending(host))
        return false;
    bool holds_chips = false;
    for (int d = 0; d < host->device_count; d++) {
        if (host->devices[d].figures[FIGURE_DUTY].quality)
            return false;
        holds_chips |= host->devices[d].job == worker->job.id;
    }
    return holds_chips;
}

Judgement judge_workers_without_metrics(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    for (int h = 0; h < model->now.host_count; h++)
        if (gives_no_duty(model, h))
            finding_add_host(claim, h);
    if (!claim->host_count)
        return CLEAR;
    const Host *host = &model->now.hosts[claim->hosts[0]];
    const Job *job = &model->tracks[claim->hosts[0]].worker.job;
    const Source *runtime = host_runtime(host, job->id);
    claim->confirmed = true;
    finding_add_value(claim, "hosts", claim->host_count);
    TEXT_SET(claim->summary, "The job holds the TPU but gives no metrics");
    say_on_which(model, claim);
    TEXT_FORMAT(claim->evidence, "No source gives the duty cycle of %s on %s.", job_title(job).text, host->name);
    if (runtime && *runtime->error)
        TEXT_APPEND(claim->evidence, " The runtime at %s: %s.", runtime->address, runtime->error);
    if (port_cure(host, job))
        finding_add_step(claim, port_cure(host, job));
    const Process *holder = host_process(host, job->pid);
    if (runtime && runtime->health == HEALTH_TIMEOUT)
        claim->signs |= SIGN_HANGS;
    if (holder && holder->local_addresses)
        claim->signs |= SIGN_LOCAL_ADDRESSES;
    return HOLDS;
}
