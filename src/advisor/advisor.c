#include "advisor/advisor.h"

#include "rule.h"

#include <string.h>

// A finding stays this long after its rule has begun to abstain.
#define ABSTAIN_LINGER_MS (30 * SECOND_MS)
#define NOT_REPLACED FINDING_COUNT

// What a rule is asked about: the run as a whole, or each job that is in one of these states.
typedef enum {
    OF_WHOLE = 1 << 0,
    OF_JOB = 1 << 1, // a running job that holds chips
    OF_JOB_WITHOUT_CHIPS = 1 << 2,
    OF_ENDED_JOB = 1 << 3,
    OF_RUNNING_JOB = OF_JOB | OF_JOB_WITHOUT_CHIPS,
    OF_ANY_JOB = OF_RUNNING_JOB | OF_ENDED_JOB,
} RuleSubject;

enum {
    AT_ONCE = 1 << 0,       // judged whenever a state changes, not only when a window ends
    RESTS_ON_DUTY = 1 << 1, // withdrawn if the gauge later proves to have been stuck
    RESTS_ON_LOG = 1 << 2,  // never confirmed while the job's progress is a guess
};

typedef struct {
    FindingId id;
    RuleSubject subject;
    Severity severity; // unless the claim lowers it
    unsigned traits;
    FindingId replaced_by; // a rule above it that says the same with more proof
    RuleFunction *judge;
} Rule;

static const Rule RULES[] = {
    {FINDING_UNUSED, OF_WHOLE, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_no_job},
    {FINDING_UNREACHABLE, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_unreachable},
    {FINDING_CRASH_LOOP, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_crash_loop},
    {FINDING_PREEMPTED, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_preempted},
    {FINDING_MAINTENANCE, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_maintenance},
    {FINDING_HOST_MEMORY, OF_WHOLE, SEVERITY_WARNING, 0, NOT_REPLACED, judge_host_memory},
    {FINDING_DISK_SPACE, OF_WHOLE, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_disk_space},
    {FINDING_IDLE_DEVICES, OF_WHOLE, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_free_devices},
    {FINDING_JOB_FAILED, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_command_failed},
    {FINDING_WORKER_FAILED, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_worker_failed},
    {FINDING_SLICE_ERROR, OF_RUNNING_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_slice_error},
    {FINDING_GAUGE_SUSPECT, OF_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_gauge_suspect},
    {FINDING_UNUSED, OF_JOB, SEVERITY_WARNING, AT_ONCE | RESTS_ON_DUTY, NOT_REPLACED, judge_idle_job},
    {FINDING_STOPPED, OF_JOB, SEVERITY_WARNING, AT_ONCE | RESTS_ON_DUTY, FINDING_UNUSED, judge_stopped},
    {FINDING_NO_PROGRESS, OF_RUNNING_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_no_progress},
    {FINDING_NO_METRICS, OF_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_no_metrics},
    {FINDING_IDLE_DEVICES, OF_JOB, SEVERITY_WARNING, AT_ONCE, FINDING_WORKER_FAILED, judge_idle_devices},
    {FINDING_STRAGGLER, OF_JOB, SEVERITY_WARNING, RESTS_ON_DUTY, FINDING_WORKER_FAILED, judge_straggler},
    {FINDING_HBM_PRESSURE, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_hbm_pressure},
    {FINDING_WORK_AT_RISK, OF_RUNNING_JOB, SEVERITY_WARNING, RESTS_ON_LOG, NOT_REPLACED, judge_work_at_risk},
    {FINDING_QUEUEING, OF_RUNNING_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_queueing},
    {FINDING_RECOMPILING, OF_RUNNING_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_recompiling},
    {FINDING_SLOWDOWN, OF_RUNNING_JOB, SEVERITY_WARNING, RESTS_ON_DUTY | RESTS_ON_LOG, NOT_REPLACED, judge_slowdown},
    {FINDING_WORKER_STUCK, OF_RUNNING_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_worker_stuck},
    {FINDING_INPUT_BOUND, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_input_bound},
    {FINDING_HOST_BOUND, OF_JOB, SEVERITY_WARNING, RESTS_ON_DUTY, FINDING_INPUT_BOUND, judge_host_bound},
    {FINDING_CHECKPOINT_STALL, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_stops},
    {FINDING_STALLS, OF_JOB, SEVERITY_WARNING, 0, FINDING_CHECKPOINT_STALL, judge_stops},
    {FINDING_MEMORY_BOUND, OF_JOB, SEVERITY_INFO, 0, NOT_REPLACED, judge_memory_bound},
    {FINDING_LOW_MXU, OF_JOB, SEVERITY_INFO, 0, FINDING_MEMORY_BOUND, judge_low_mxu},
    {FINDING_OUT_OF_MEMORY, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_out_of_memory},
    {FINDING_TPU_IN_USE, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_tpu_in_use},
    {FINDING_ON_CPU, OF_ANY_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_on_cpu},
    {FINDING_NAN_LOSS, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE | RESTS_ON_LOG, NOT_REPLACED, judge_nan_loss},
    {FINDING_LOSS_DIVERGED, OF_ANY_JOB, SEVERITY_WARNING, AT_ONCE | RESTS_ON_LOG, FINDING_NAN_LOSS,
     judge_loss_diverged},
    {FINDING_JOB_FAILED, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_job_failed},
    {FINDING_JOB_ENDED, OF_ENDED_JOB, SEVERITY_INFO, AT_ONCE, NOT_REPLACED, judge_job_ended},
};

// What findings belong to: a job, or the run as a whole.
typedef struct {
    Model *model;
    JobTrack *job; // NULL for the run
    ActiveFindings *active;
    FindingSum *sums; // of the job's ended episodes, or NULL for the run
} FindingOwner;

static void end_episode(const FindingOwner *owner, FindingId id) {
    active_findings_end(owner->active, id, &owner->model->findings, owner->sums);
}

// An episode cannot have begun before the last one ended, before the last hole, or before its job was first seen.
static int64_t earliest_start_ms(const FindingOwner *owner, FindingId id) {
    int64_t earliest_ms = MAX(owner->active->held_ms[id], owner->model->unbroken_since_ms);
    if (owner->job)
        earliest_ms = MAX(earliest_ms, owner->job->record.first_ms);
    return earliest_ms;
}

// What was concluded from the duty cycle while its gauge was stuck is false, and is taken back.
static void retract_findings_from_duty(const FindingOwner *owner, const Finding *stuck_gauge) {
    for (int i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].traits & RESTS_ON_DUTY)
            active_findings_retract(owner->active, stuck_gauge->job, RULES[i].id, stuck_gauge->since_ms,
                                    &owner->model->findings, owner->sums);
}

static void begin_episode(const FindingOwner *owner, Finding *claim) {
    Model *model = owner->model;
    int64_t now_ms = model->now.at_ms;
    int64_t claimed_ms = claim->since_ms ? claim->since_ms : now_ms;
    int64_t earliest_ms = earliest_start_ms(owner, claim->id);
    claim->since_ms = CLAMP(claimed_ms, earliest_ms, now_ms);
    claim->since_wall_ms = model->now.wall_ms - (now_ms - claim->since_ms);
    claim->raised_ms = now_ms;
    claim->host_load = model_host_load(model, owner->job ? owner->job->host : 0, claim->since_ms, now_ms);
    claim->seconds = summary_age_s(model, claim->since_ms);
    if (claim->lost_chip_s == 0)
        claim->lost_chip_s = claim->wasted_chips * claim->seconds;
    timeline_mark(&model->timeline, now_ms);
    if (claim->id == FINDING_GAUGE_SUSPECT)
        retract_findings_from_duty(owner, claim);
    *APPEND(owner->active->items, owner->active->count) = *claim;
}

// The claim replaces the finding, but keeps its beginning and what it has cost so far.
static void continue_episode(Finding *finding, Finding *claim) {
    claim->since_ms = finding->since_ms;
    claim->since_wall_ms = finding->since_wall_ms;
    claim->raised_ms = finding->raised_ms;
    claim->host_load = finding->host_load;
    claim->seconds = finding->seconds;
    double newly_billed_s = claim->billed_ms ? claim->lost_chip_s : 0;
    claim->lost_chip_s = finding->lost_chip_s + newly_billed_s;
    *finding = *claim;
}

// Where there are several hosts or jobs, a summary says which it is about: by the host, the pid or else the cores.
static void name_job_in_summary(const Model *model, const JobTrack *job, Finding *claim) {
    if (job->host == EVERY_HOST)
        return;
    const Host *host = &model->now.hosts[job->host];
    char name[HOST_NAME_SIZE] = "";
    if (model->now.host_count > 1)
        TEXT_SET(name, host->name);
    else if (host->job_count > 1 && claim->pid)
        TEXT_FORMAT(name, "pid %d", claim->pid);
    else if (host->job_count > 1)
        TEXT_FORMAT(name, "cores %s", device_set_spell(&job->record.devices).text);
    // A name of one or two letters can be in the summary by chance.
    bool is_already_named = strlen(name) > 2 && strstr(claim->summary, name);
    if (*name && !is_already_named)
        TEXT_APPEND(claim->summary, " (%s)", name);
}

// Makes a finding of a claim that holds. `current` is the episode that goes on, or NULL.
static void record_claim(const FindingOwner *owner, Finding *current, Finding *claim) {
    const Model *model = owner->model;
    remedies_prescribe(model, owner->job, claim);
    claim->holding = true;
    claim->held_ms = model->now.at_ms;
    if (owner->job) {
        claim->job = owner->job->record.serial;
        claim->pid = owner->job->record.job.pid;
        name_job_in_summary(model, owner->job, claim);
    }
    // A rule names hosts by their places in the sample, which can change. A finding names them by their ids.
    for (int i = 0; i < MIN(claim->host_count, FINDING_NAMED_HOSTS); i++)
        claim->hosts[i] = model->tracks[claim->hosts[i]].id;
    if (claim->confirmed)
        claim->confirmed_ms = current && current->confirmed_ms ? current->confirmed_ms : model->now.at_ms;
    if (current)
        continue_episode(current, claim);
    else
        begin_episode(owner, claim);
}

static void doubt_if_guessed(const JobTrack *job, Finding *claim) {
    if (!claim->confirmed || !value_is_set(job->record.job.figures[JOB_GUESSED]))
        return;
    claim->confirmed = false;
    TEXT_APPEND(claim->summary, " (guessed from its log)");
}

static void apply_rule(const FindingOwner *owner, const Rule *rule) {
    const Model *model = owner->model;
    Finding *current = active_findings_find(owner->active, rule->id);
    Finding claim = {.id = rule->id, .severity = rule->severity};
    RuleInput input = {.model = model, .job = owner->job, .raised = current};
    bool is_replaced = rule->replaced_by != NOT_REPLACED && active_findings_find(owner->active, rule->replaced_by);
    Judgement judgement = is_replaced ? CLEAR : rule->judge(&input, &claim);
    if (judgement == HOLDS) {
        if (rule->traits & RESTS_ON_LOG && owner->job)
            doubt_if_guessed(owner->job, &claim);
        record_claim(owner, current, &claim);
        return;
    }
    if (!current)
        return;
    if (judgement == DISPROVED) {
        active_findings_retract(owner->active, current->job, rule->id, current->raised_ms - 1, &owner->model->findings,
                                owner->sums);
        return;
    }
    bool lingers = judgement == ABSTAIN && model->now.at_ms - current->held_ms <= ABSTAIN_LINGER_MS;
    if (!lingers) {
        end_episode(owner, rule->id);
        return;
    }
    current->holding = false;
    current->confirmed_ms = 0;
}

// Adds the time since the last sample to each finding that held throughout it.
static void count_time(const FindingOwner *owner) {
    const Model *model = owner->model;
    if (!model->step_ms)
        return;
    double step_s = (double)model->step_ms / 1000;
    for (int i = 0; i < owner->active->count; i++) {
        Finding *finding = &owner->active->items[i];
        if (!finding->holding)
            continue;
        finding->held_ms = model->now.at_ms;
        finding->seconds += step_s;
        finding->lost_chip_s += finding->wasted_chips * step_s;
    }
}

// A job that ends or lets go of its chips keeps only the findings that some rule can still raise about it.
static void end_outdated_findings(const FindingOwner *owner, RuleSubject subject) {
    if (!owner->active->count)
        return;
    FindingSet possible = 0;
    for (int i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].subject & subject)
            possible |= FINDING_BIT(RULES[i].id);
    for (int i = owner->active->count - 1; i >= 0; i--)
        if (!finding_set_has(possible, owner->active->items[i].id))
            end_episode(owner, owner->active->items[i].id);
}

static void judge_all(const FindingOwner *owner, RuleSubject subject) {
    Model *model = owner->model;
    count_time(owner);
    bool after_hole = model->unbroken_since_ms == model->now.at_ms;
    if (after_hole)
        active_findings_end_all(owner->active, &model->findings, owner->sums);
    end_outdated_findings(owner, subject);
    if (!model->window_ended && !model->states_changed)
        return;
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        const Rule *rule = &RULES[i];
        bool applies = (rule->subject & subject) && !finding_set_has(model->settings.ignored, rule->id);
        bool is_due = model->window_ended || (rule->traits & AT_ONCE);
        if (applies && is_due)
            apply_rule(owner, rule);
    }
}

static RuleSubject subject_of(const JobTrack *job) {
    if (job->record.ended)
        return OF_ENDED_JOB;
    return job->chips > 0 ? OF_JOB : OF_JOB_WITHOUT_CHIPS;
}

void advisor_add(Model *model, const Sample *sample) {
    model_add(model, sample);
    for (int i = 0; i < model->job_count; i++) {
        JobTrack *job = &model->jobs[i];
        FindingOwner owner = {
            .model = model, .job = job, .active = &job->active_findings, .sums = job->record.findings};
        judge_all(&owner, subject_of(job));
    }
    FindingOwner run = {.model = model, .active = &model->active_findings};
    judge_all(&run, OF_WHOLE);
}
