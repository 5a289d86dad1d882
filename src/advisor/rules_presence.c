// Are a job's figures there, and can they be believed?
#include "rule.h"

#include "model/port_cure.h"

// One or two failed polls of a job that gave figures a moment ago are no finding.
static bool just_lost_duty(const RuleInput *input) {
    bool stale = false, lately = false;
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        stale |= core.device->figures[FIGURE_DUTY].quality == QUALITY_STALE;
        for (int back = 1; back <= 3; back++)
            lately |= !isnan(evidence_duty(input->model, core.track, back));
    }
    return stale && lately;
}

static void claim_orphans(const Host *host, const Job *job, Finding *claim) {
    ShortText pids = {""};
    int count = 0;
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].job == job->id && count++ < 6)
            TEXT_APPEND(pids.text, "%s%d", *pids.text ? " " : "", host->processes[i].pid);
    TEXT_FORMAT(claim->summary, "%s that outlived %s job hold%s the TPU: pid %s%s", count == 1 ? "A worker" : "Workers",
                count == 1 ? "its" : "their", count == 1 ? "s" : "", pids.text, count > 6 ? " ..." : "");
    TEXT_FORMAT(claim->evidence,
                "The parent of pid %s has gone, and no source gives a duty cycle. No new job can have these chips.",
                pids.text);
    claim->signs = SIGN_ORPHANS;
}

Judgement judge_no_metrics(const RuleInput *input, Finding *claim) {
    const Job *job = &input->job->record.job;
    if (!job->pid || input->job->host == EVERY_HOST || evidence_pending(&input->model->now.hosts[input->job->host]) ||
        (!input->raised && just_lost_duty(input)))
        return CLEAR;
    const Host *host = &input->model->now.hosts[input->job->host];
    bool local_addresses = false;
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        const Process *owner = host_process(host, core.device->pid);
        local_addresses |= owner && owner->local_addresses;
        if (value_good(core.device->figures[FIGURE_DUTY]))
            return CLEAR;
    }
    const Source *runtime = host_runtime(host, job->id);
    evidence_add_all(input, claim);
    claim->confirmed = true;
    finding_add_value(claim, "pid", job->pid);
    if (job->orphaned) {
        claim_orphans(host, job, claim);
        return HOLDS;
    }
    bool hangs = runtime && runtime->health == HEALTH_TIMEOUT;
    TEXT_FORMAT(claim->summary, "%s (pid %d) holds %s but %s", *job->name ? job->name : "A process", job->pid,
                evidence_alone(input) ? "the TPU" : "chips",
                hangs ? "its runtime does not answer" : "gives no metrics");
    if (runtime)
        TEXT_FORMAT(claim->evidence, "No source gives its duty cycle. The runtime at %s: %s.", runtime->address,
                    runtime->health == HEALTH_OK ? "answers without one" : runtime->error);
    else
        TEXT_FORMAT(claim->evidence, "No source gives its duty cycle: %s.",
                    host_source(host, SOURCE_RUNTIME) ? "it listens on none of the runtime's known ports"
                                                      : "the runtime source is off");
    const char *cure = port_cure(host, job);
    if (cure)
        finding_add_step(claim, cure);
    claim->signs = (hangs ? SIGN_HANGS : 0) | (local_addresses ? SIGN_LOCAL_ADDRESSES : 0);
    return HOLDS;
}

Judgement judge_gauge_suspect(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    const DeviceTrack *first = NULL;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        if (!core.track->suspect)
            continue;
        finding_add_device(claim, core.h, core.d);
        if (!first || core.track->still_since_ms < first->still_since_ms)
            first = core.track;
    }
    if (!first)
        return CLEAR;
    char places[200];
    evidence_places(model, claim, places, sizeof places);
    claim->since_ms = first->still_since_ms;
    claim->confirmed = first->mxu_or_hlo;
    double stuck_s = summary_age_s(model, first->still_since_ms);
    finding_add_value(claim, "duty_pct", first->still_duty);
    finding_add_value(claim, "stuck_s", stuck_s);
    TEXT_FORMAT(claim->summary, "The busy gauge is %sstuck at %g%%: the job is working",
                first->mxu_or_hlo ? "" : "likely ", first->still_duty);
    TEXT_FORMAT(claim->evidence, "Duty has read exactly %g%% for %s on %s, while %s.", first->still_duty,
                units_duration(stuck_s).text, places,
                first->mxu_or_hlo ? "MXU or the HLO counters showed work" : "HBM use kept changing");
    return HOLDS;
}

Judgement judge_slice_error(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    const char *error = NULL;
    for (int h = MAX(input->job->host, 0);
         h < (input->job->host == EVERY_HOST ? model->now.host_count : input->job->host + 1); h++)
        for (int i = 0; i < model->now.hosts[h].job_count; i++) {
            const Job *job = &model->now.hosts[h].jobs[i];
            if (!*job->error || &model->jobs[job->track - 1] != input->job)
                continue;
            finding_add_host(claim, h);
            error = error ? error : job->error;
        }
    if (!error)
        return CLEAR;
    char places[200];
    evidence_places(model, claim, places, sizeof places);
    claim->confirmed = true;
    finding_add_value(claim, "hosts", claim->host_count);
    TEXT_FORMAT(claim->summary, "The runtime reports %s", error);
    TEXT_FORMAT(claim->evidence, "Reported on %s: %s.", places, error);
    return HOLDS;
}

Judgement judge_unreachable(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    int answering = 0;
    for (int h = 0; model->now.scope == SCOPE_POD && h < model->now.host_count; h++) {
        if (summary_host_failing(&model->now.hosts[h]))
            finding_add_host(claim, h);
        else
            answering += host_has(&model->now.hosts[h], FIGURE_DUTY);
    }
    if (!claim->host_count || !answering)
        return CLEAR;
    char places[160];
    evidence_places(model, claim, places, sizeof places);
    const Host *first = &model->now.hosts[claim->hosts[0]];
    claim->confirmed = true;
    finding_add_value(claim, "hosts", claim->host_count);
    finding_add_value(claim, "answering_hosts", answering);
    TEXT_FORMAT(claim->summary, "%d of %d hosts do%s not answer: %s", claim->host_count, model->now.host_count,
                claim->host_count == 1 ? "es" : "", places);
    TEXT_FORMAT(claim->evidence, "%s: %s. %d other host%s answer.", first->name, first->sources->error, answering,
                text_plural(answering));
    return HOLDS;
}
