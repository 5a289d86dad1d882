// Rules about figures that are missing or cannot be believed, and about errors that the runtime reports.
#include "rule.h"

#include "model/port_cure.h"

// A job that had a duty cycle within this many windows has only missed a poll or two.
#define GRACE_WINDOWS 3
#define MOST_LISTED_PIDS 6

static bool just_lost_duty(const RuleInput *input) {
    bool is_stale = false;
    bool had_it_lately = false;
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        is_stale |= core.device->figures[FIGURE_DUTY].quality == QUALITY_STALE;
        for (int back = 1; back <= GRACE_WINDOWS; back++)
            had_it_lately |= !isnan(evidence_duty(input->model, core.track, back));
    }
    return is_stale && had_it_lately;
}

static bool has_any_duty(const RuleInput *input) {
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY]))
            return true;
    return false;
}

// Whether the owner of one of the job's devices has TPU_PROCESS_ADDRESSES=local.
static bool uses_local_addresses(const RuleInput *input) {
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        const Process *owner = host_process(core.host, core.device->pid);
        if (owner && owner->local_addresses)
            return true;
    }
    return false;
}

static void claim_orphans(const Host *host, const Job *job, Finding *claim) {
    ShortText pids = {""};
    int count = 0;
    for (int i = 0; i < host->process_count; i++) {
        if (host->processes[i].job != job->id)
            continue;
        if (count < MOST_LISTED_PIDS)
            TEXT_APPEND(pids.text, "%s%d", count ? " " : "", host->processes[i].pid);
        count++;
    }
    const char *lead = count == 1 ? "A worker that outlived its job holds" : "Workers that outlived their job hold";
    TEXT_FORMAT(claim->summary, "%s the TPU: pid %s%s", lead, pids.text, count > MOST_LISTED_PIDS ? " ..." : "");
    TEXT_FORMAT(claim->evidence,
                "The parent of pid %s has gone, and no source gives a duty cycle. No new job can have these chips.",
                pids.text);
    claim->signs = SIGN_ORPHANS;
}

static void claim_silent_runtime(const RuleInput *input, const Host *host, Finding *claim) {
    const Job *job = &input->job->record.job;
    const Source *runtime = host_runtime(host, job->id);
    bool hangs = runtime && runtime->health == HEALTH_TIMEOUT;
    const char *holder = *job->name ? job->name : "A process";
    const char *held = evidence_alone(input) ? "the TPU" : "chips";
    const char *trouble = hangs ? "its runtime does not answer" : "gives no metrics";
    TEXT_FORMAT(claim->summary, "%s (pid %d) holds %s but %s", holder, job->pid, held, trouble);
    if (runtime)
        TEXT_FORMAT(claim->evidence, "No source gives its duty cycle. The runtime at %s: %s.", runtime->address,
                    runtime->health == HEALTH_OK ? "answers without one" : runtime->error);
    else if (host_source(host, SOURCE_RUNTIME))
        TEXT_SET(claim->evidence, "No source gives its duty cycle: it listens on none of the runtime's known ports.");
    else
        TEXT_SET(claim->evidence, "No source gives its duty cycle: the runtime source is off.");
    const char *cure = port_cure(host, job);
    if (cure)
        finding_add_step(claim, cure);
    if (hangs)
        claim->signs |= SIGN_HANGS;
    if (uses_local_addresses(input))
        claim->signs |= SIGN_LOCAL_ADDRESSES;
}

// A process is seen to hold devices, and none of them has a duty cycle.
Judgement judge_no_metrics(const RuleInput *input, Finding *claim) {
    const Job *job = &input->job->record.job;
    if (input->job->host == EVERY_HOST)
        return judge_workers_without_metrics(input, claim);
    if (!job->pid)
        return CLEAR;
    const Host *host = &input->model->now.hosts[input->job->host];
    if (evidence_pending(host) || has_any_duty(input))
        return CLEAR;
    if (!input->raised && just_lost_duty(input))
        return CLEAR;
    evidence_add_all(input, claim);
    claim->confirmed = true;
    finding_add_value(claim, "pid", job->pid);
    if (job->orphaned)
        claim_orphans(host, job, claim);
    else
        claim_silent_runtime(input, host, claim);
    return HOLDS;
}

// The model marks the devices whose duty cycle seems stuck. The claim describes the one that got stuck first.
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
    claim->confirmed = first->stuck_by_counters;
    double stuck_s = summary_age_s(model, first->still_since_ms);
    finding_add_value(claim, "duty_pct", first->still_duty);
    finding_add_value(claim, "stuck_s", stuck_s);
    TEXT_FORMAT(claim->summary, "The busy gauge is %sstuck at %g%%: the job is working",
                first->stuck_by_counters ? "" : "likely ", first->still_duty);
    TEXT_FORMAT(claim->evidence, "Duty has read exactly %g%% for %s on %s, while %s.", first->still_duty,
                units_duration(stuck_s).text, places,
                first->stuck_by_counters ? "MXU or the HLO counters showed work" : "HBM use kept changing");
    return HOLDS;
}

// Names each host whose runtime reports an error for this job, and returns the first error, or NULL.
static const char *find_slice_errors(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    const char *first_error = NULL;
    HostRange hosts = evidence_hosts(input);
    for (int h = hosts.first; h < hosts.end; h++) {
        const Host *host = &model->now.hosts[h];
        for (int i = 0; i < host->job_count; i++) {
            const Job *job = &host->jobs[i];
            if (!*job->error || &model->jobs[job->track - 1] != input->job)
                continue;
            finding_add_host(claim, h);
            if (!first_error)
                first_error = job->error;
        }
    }
    return first_error;
}

Judgement judge_slice_error(const RuleInput *input, Finding *claim) {
    const char *error = find_slice_errors(input, claim);
    if (!error)
        return CLEAR;
    char places[200];
    evidence_places(input->model, claim, places, sizeof places);
    claim->confirmed = true;
    finding_add_value(claim, "hosts", claim->host_count);
    TEXT_FORMAT(claim->summary, "The runtime reports %s", error);
    TEXT_FORMAT(claim->evidence, "Reported on %s: %s.", places, error);
    return HOLDS;
}

// When this machine's own network goes, its links fall silent together, but each is found out at its own moment.
static bool links_fell_silent_together(const Sample *now) {
    int64_t first_lost_ms = NEVER_MS;
    int64_t last_heard_ms = 0;
    for (int h = 0; h < now->host_count; h++) {
        const Source *link = host_source(&now->hosts[h], SOURCE_REMOTE);
        if (!link || !link->answered_ms)
            return false;
        if (link->health == HEALTH_OK)
            last_heard_ms = MAX(last_heard_ms, link->answered_ms);
        else if (link->health == HEALTH_TIMEOUT)
            first_lost_ms = MIN(first_lost_ms, link->answered_ms);
        else
            return false;
    }
    return last_heard_ms - first_lost_ms <= WINDOW_MS + SECOND_MS;
}

// Some workers fail to answer while others give a duty cycle.
Judgement judge_unreachable(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    int answering = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        // A fleet's host need not have a job, and so need not answer, but its link must be up.
        bool must_answer = model->now.scope == SCOPE_POD || host_is_out_of_sight(&model->now.hosts[h]);
        if (must_answer && summary_host_failing(&model->now.hosts[h]))
            finding_add_host(claim, h);
        else if (host_has(&model->now.hosts[h], FIGURE_DUTY))
            answering++;
    }
    if (!claim->host_count || !answering || links_fell_silent_together(&model->now))
        return CLEAR;
    char places[160];
    evidence_places(model, claim, places, sizeof places);
    const Host *first = &model->now.hosts[claim->hosts[0]];
    claim->confirmed = true;
    claim->signs = host_is_out_of_sight(first) ? SIGN_LINK_LOST : 0;
    finding_add_value(claim, "hosts", claim->host_count);
    finding_add_value(claim, "answering_hosts", answering);
    TEXT_FORMAT(claim->summary, "%d of %d hosts %s not answer: %s", claim->host_count, model->now.host_count,
                claim->host_count == 1 ? "does" : "do", places);
    TEXT_FORMAT(claim->evidence, "%s: %s. %d other host%s answer.", first->name, first->sources[0].error, answering,
                text_plural(answering));
    return HOLDS;
}
