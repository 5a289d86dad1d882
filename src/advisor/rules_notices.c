// Rules about what Google does to the VMs: it preempts them, or stops them for maintenance.
#include "rule.h"

typedef bool NoticeTest(const VmNotices *vm);

static bool is_preempted(const VmNotices *vm) {
    return vm->preempted;
}

static bool is_due(const VmNotices *vm) {
    return vm->maintenance_due;
}

static bool is_announced(const VmNotices *vm) {
    return vm->maintenance_announced;
}

// Names the hosts that have the notice, and returns whether any has.
static bool claim_hosts(const Model *model, NoticeTest *has_notice, Finding *claim) {
    for (int h = 0; h < model->now.host_count; h++) {
        if (!has_notice(&model->now.hosts[h].vm))
            continue;
        finding_add_host(claim, h);
        if (model->now.scope == SCOPE_POD && model->now.host_count > 1)
            worker_set_add(&claim->workers, worker_number(&model->now, h));
    }
    claim->confirmed = claim->host_count > 0;
    return claim->confirmed;
}

static ShortText spell_workers(const WorkerSet *workers) {
    return text_short("worker%s %s", text_plural(workers->count), worker_set_spell(workers).text);
}

// Gives "the TPU", "worker 2", or the hosts' names.
static void say_whose(const Model *model, Finding *claim) {
    char places[160] = "the TPU";
    bool is_whole = claim->host_count == model->now.host_count && model->now.scope != SCOPE_FLEET;
    if (!is_whole && claim->workers.count)
        TEXT_SET(places, spell_workers(&claim->workers).text);
    else if (!is_whole)
        evidence_places(model, claim, places, sizeof places);
    TEXT_APPEND(claim->summary, "%s", places);
}

static const JobRecord *latest_job(const Model *model) {
    return model->job_count ? &model->jobs[model->job_count - 1].record : NULL;
}

static void say_what_is_saved(const Model *model, Finding *claim) {
    const JobRecord *job = latest_job(model);
    if (!job || model->now.scope == SCOPE_FLEET || !value_good(job->job.figures[JOB_STEP]))
        return;
    Value step = job->job.figures[JOB_STEP], saved = job->job.figures[JOB_CHECKPOINT_STEP];
    finding_add_value(claim, "step", step.number);
    finding_add_value(claim, "checkpoint_step", value_or_nan(saved));
    TEXT_APPEND(claim->evidence, " The job's last step was %s", progress_spell(JOB_STEP, step).text);
    if (value_good(saved))
        TEXT_APPEND(claim->evidence, ", and its last safe checkpoint is of step %s",
                    progress_spell(JOB_STEP, saved).text);
    TEXT_APPEND(claim->evidence, ".");
}

// Anyone can send a SIGTERM, so a log alone never confirms a preemption.
static Judgement judge_by_log(const Model *model, Finding *claim) {
    const JobRecord *job = latest_job(model);
    if (!job || job->failure.cause != CAUSE_PREEMPTED)
        return CLEAR;
    for (int h = 0; h < model->now.host_count; h++)
        if (model->now.hosts[h].vm.maintenance_due)
            return CLEAR;
    claim->severity = SEVERITY_WARNING;
    claim->workers = job->failure.workers;
    ShortText who = claim->workers.count ? spell_workers(&claim->workers) : text_short("the job");
    TEXT_FORMAT(claim->summary, "Likely preempted: %s got notice, and then went", who.text);
    TEXT_SET(claim->evidence, "A preemption sends a SIGTERM first, but so can a person or a scheduler.");
    say_what_is_saved(model, claim);
    return HOLDS;
}

Judgement judge_preempted(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    claim->cause = CAUSE_PREEMPTED;
    if (!claim_hosts(model, is_preempted, claim))
        return judge_by_log(model, claim);
    TEXT_SET(claim->summary, "Google has preempted ");
    say_whose(model, claim);
    TEXT_SET(claim->evidence, "The metadata server or the API says so. A VM stops about 30 s after that notice.");
    say_what_is_saved(model, claim);
    return HOLDS;
}

static double first_window_wall_s(const Model *model) {
    double first_s = NAN;
    for (int h = 0; h < model->now.host_count; h++)
        if (model->now.hosts[h].vm.maintenance_announced)
            first_s = fmin(first_s, value_or_nan(model->now.hosts[h].vm.window_wall_s));
    return first_s;
}

// A window that is days away is only worth knowing of.
static void claim_window(const Model *model, Finding *claim) {
    double opens_s = first_window_wall_s(model);
    double left_s = opens_s - (double)model->now.wall_ms / 1000;
    claim->severity = left_s > (double)DAY_MS / 1000 ? SEVERITY_INFO : SEVERITY_WARNING;
    TEXT_SET(claim->summary, "Maintenance is announced for ");
    say_whose(model, claim);
    TEXT_SET(claim->evidence, "Google will end its jobs then.");
    if (isnan(opens_s))
        return;
    finding_add_value(claim, "window_start_unix_s", opens_s);
    TEXT_APPEND(claim->summary, ", from %.16s", units_local_time(llround(opens_s) * SECOND_MS, true).text);
    if (left_s <= 0)
        TEXT_SET(claim->evidence, "That window has opened, so Google may end its jobs at any time.");
}

Judgement judge_maintenance(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    if (claim_hosts(model, is_due, claim)) {
        TEXT_SET(claim->summary, "Google is stopping ");
        say_whose(model, claim);
        TEXT_APPEND(claim->summary, " for maintenance");
        TEXT_SET(claim->evidence, "The metadata server or the API says so.");
    } else if (claim_hosts(model, is_announced, claim)) {
        claim_window(model, claim);
    } else {
        return CLEAR;
    }
    say_what_is_saved(model, claim);
    return HOLDS;
}
