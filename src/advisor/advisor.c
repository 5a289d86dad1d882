#include "advisor/advisor.h"

#include "rule.h"

#include <string.h>

#define ABSTAIN_LINGER_MS (30 * SECOND_MS)
#define NOT_REPLACED FINDING_COUNT

typedef enum {
    OF_WHOLE = 1 << 0,
    OF_JOB = 1 << 1,
    OF_JOB_WITHOUT_CHIPS = 1 << 2,
    OF_ENDED_JOB = 1 << 3,
    OF_RUNNING_JOB = OF_JOB | OF_JOB_WITHOUT_CHIPS,
    OF_ANY_JOB = OF_RUNNING_JOB | OF_ENDED_JOB,
} RuleSubject;

enum {
    AT_ONCE = 1 << 0,       // judged whenever a state changes, not only when a window ends
    RESTS_ON_DUTY = 1 << 1, // withdrawn if the gauge later proves to have been stuck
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
    {FINDING_HOST_MEMORY, OF_WHOLE, SEVERITY_WARNING, 0, NOT_REPLACED, judge_host_memory},
    {FINDING_DISK_SPACE, OF_WHOLE, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_disk_space},
    {FINDING_IDLE_DEVICES, OF_WHOLE, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_free_devices},
    {FINDING_JOB_FAILED, OF_WHOLE, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_command_failed},
    {FINDING_SLICE_ERROR, OF_RUNNING_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_slice_error},
    {FINDING_GAUGE_SUSPECT, OF_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_gauge_suspect},
    {FINDING_UNUSED, OF_JOB, SEVERITY_WARNING, AT_ONCE | RESTS_ON_DUTY, NOT_REPLACED, judge_idle_job},
    {FINDING_STOPPED, OF_JOB, SEVERITY_WARNING, AT_ONCE | RESTS_ON_DUTY, FINDING_UNUSED, judge_stopped},
    {FINDING_NO_PROGRESS, OF_RUNNING_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_no_progress},
    {FINDING_NO_METRICS, OF_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_no_metrics},
    {FINDING_IDLE_DEVICES, OF_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_idle_devices},
    {FINDING_STRAGGLER, OF_JOB, SEVERITY_WARNING, RESTS_ON_DUTY, NOT_REPLACED, judge_straggler},
    {FINDING_HBM_PRESSURE, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_hbm_pressure},
    {FINDING_QUEUEING, OF_RUNNING_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_queueing},
    {FINDING_RECOMPILING, OF_RUNNING_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_recompiling},
    {FINDING_SLOWDOWN, OF_RUNNING_JOB, SEVERITY_WARNING, RESTS_ON_DUTY, NOT_REPLACED, judge_slowdown},
    {FINDING_INPUT_BOUND, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_input_bound},
    {FINDING_HOST_BOUND, OF_JOB, SEVERITY_WARNING, RESTS_ON_DUTY, FINDING_INPUT_BOUND, judge_host_bound},
    {FINDING_CHECKPOINT_STALL, OF_JOB, SEVERITY_WARNING, 0, NOT_REPLACED, judge_stops},
    {FINDING_STALLS, OF_JOB, SEVERITY_WARNING, 0, FINDING_CHECKPOINT_STALL, judge_stops},
    {FINDING_MEMORY_BOUND, OF_JOB, SEVERITY_INFO, 0, NOT_REPLACED, judge_memory_bound},
    {FINDING_LOW_MXU, OF_JOB, SEVERITY_INFO, 0, FINDING_MEMORY_BOUND, judge_low_mxu},
    {FINDING_OUT_OF_MEMORY, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_out_of_memory},
    {FINDING_TPU_IN_USE, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_tpu_in_use},
    {FINDING_ON_CPU, OF_ANY_JOB, SEVERITY_WARNING, AT_ONCE, NOT_REPLACED, judge_on_cpu},
    {FINDING_NAN_LOSS, OF_ANY_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_nan_loss},
    {FINDING_JOB_FAILED, OF_ENDED_JOB, SEVERITY_CRITICAL, AT_ONCE, NOT_REPLACED, judge_job_failed},
    {FINDING_JOB_ENDED, OF_ENDED_JOB, SEVERITY_INFO, AT_ONCE, NOT_REPLACED, judge_job_ended},
};

// A job, or the run, with its findings.
typedef struct {
    Model *model;
    JobTrack *job; // NULL for the run
    ActiveFindings *active_findings;
    FindingSum *sums;
} FindingOwner;

static void begin_episode(const FindingOwner *owner, Finding *claim) {
    Model *model = owner->model;
    int64_t now_ms = model->now.at_ms,
            earliest_ms = MAX(owner->active_findings->held_ms[claim->id], model->unbroken_since_ms);
    earliest_ms = MAX(earliest_ms, owner->job ? owner->job->record.first_ms : 0);
    claim->since_ms = CLAMP(claim->since_ms ? claim->since_ms : now_ms, earliest_ms, now_ms);
    claim->since_wall_ms = model->now.wall_ms - (now_ms - claim->since_ms);
    claim->raised_ms = now_ms;
    claim->host_load = model_host_load(model, owner->job ? owner->job->host : 0, claim->since_ms, now_ms);
    claim->seconds = summary_age_s(model, claim->since_ms);
    if (claim->lost_chip_s == 0)
        claim->lost_chip_s = claim->wasted_chips * claim->seconds;
    timeline_mark(&model->timeline, now_ms);
    for (int i = 0; claim->id == FINDING_GAUGE_SUSPECT && i < COUNT_OF(RULES); i++)
        if (RULES[i].traits & RESTS_ON_DUTY)
            active_findings_retract(owner->active_findings, claim->job, RULES[i].id, claim->since_ms, &model->findings,
                                    owner->sums);
}

// Where there are several jobs, a summary says whose it is.
static void name_job_in_summary(const Model *model, const JobTrack *job, Finding *claim) {
    const Host *host = job->host == EVERY_HOST ? NULL : &model->now.hosts[job->host];
    char whose[HOST_NAME_SIZE] = "", summary[sizeof claim->summary];
    if (host && model->now.host_count > 1)
        TEXT_SET(whose, host->name);
    else if (host && host->job_count > 1 && claim->pid)
        TEXT_FORMAT(whose, "pid %d", claim->pid);
    else if (host && host->job_count > 1)
        TEXT_FORMAT(whose, "cores %s", device_set_spell(&job->record.devices).text);
    const char *said = strstr(claim->summary, whose);
    if (said && (strlen(whose) > 2 || !*whose))
        return;
    TEXT_FORMAT(summary, "%s (%s)", claim->summary, whose);
    TEXT_SET(claim->summary, summary);
}

static void record_claim(const FindingOwner *owner, const Finding *before, Finding *claim) {
    const Model *model = owner->model;
    remedies_prescribe(model, owner->job, claim);
    claim->holding = true;
    claim->held_ms = model->now.at_ms;
    if (owner->job) {
        claim->job = owner->job->record.serial;
        claim->pid = owner->job->record.job.pid;
        name_job_in_summary(model, owner->job, claim);
    }
    for (int i = 0; i < MIN(claim->host_count, FINDING_NAMED_HOSTS); i++)
        claim->hosts[i] = model->tracks[claim->hosts[i]].id;
    if (claim->confirmed)
        claim->confirmed_ms = before && before->confirmed_ms ? before->confirmed_ms : model->now.at_ms;
    if (!before) {
        begin_episode(owner, claim);
        *APPEND(owner->active_findings->items, owner->active_findings->count) = *claim;
        return;
    }
    claim->since_ms = before->since_ms;
    claim->since_wall_ms = before->since_wall_ms;
    claim->raised_ms = before->raised_ms;
    claim->host_load = before->host_load;
    claim->seconds = before->seconds;
    claim->lost_chip_s = before->lost_chip_s + (claim->billed_ms ? claim->lost_chip_s : 0);
    *active_findings_find(owner->active_findings, claim->id) = *claim;
}

static void apply_rule(const FindingOwner *owner, const Rule *rule) {
    Model *model = owner->model;
    Finding *finding = active_findings_find(owner->active_findings, rule->id),
            claim = {.id = rule->id, .severity = rule->severity};
    bool replaced =
        rule->replaced_by != NOT_REPLACED && active_findings_find(owner->active_findings, rule->replaced_by);
    Judgement judgement = replaced ? CLEAR : rule->judge(&(RuleInput){model, owner->job, finding}, &claim);
    if (judgement == HOLDS) {
        record_claim(owner, finding, &claim);
    } else if (finding && (judgement == CLEAR || model->now.at_ms - finding->held_ms > ABSTAIN_LINGER_MS)) {
        active_findings_end(owner->active_findings, rule->id, &model->findings, owner->sums);
    } else if (finding) {
        finding->holding = false;
        finding->confirmed_ms = 0;
    }
}

static void judge_all(const FindingOwner *owner, RuleSubject subject) {
    Model *model = owner->model;
    double step_s = (double)model->step_ms / 1000;
    for (int i = 0; i < owner->active_findings->count; i++) {
        Finding *finding = &owner->active_findings->items[i];
        if (!finding->holding || !model->step_ms)
            continue;
        finding->held_ms = model->now.at_ms;
        finding->seconds += step_s;
        finding->lost_chip_s += finding->wasted_chips * step_s;
    }
    if (model->unbroken_since_ms == model->now.at_ms)
        active_findings_end_all(owner->active_findings, &model->findings, owner->sums);
    // A job that ends or lets go of its chips keeps only the findings that can still be said of it.
    FindingSet possible = 0;
    for (int i = 0; owner->active_findings->count && i < COUNT_OF(RULES); i++)
        possible |= RULES[i].subject & subject ? FINDING_BIT(RULES[i].id) : 0;
    for (int i = owner->active_findings->count - 1; i >= 0; i--)
        if (!finding_set_has(possible, owner->active_findings->items[i].id))
            active_findings_end(owner->active_findings, owner->active_findings->items[i].id, &model->findings,
                                owner->sums);
    for (int i = 0; (model->window_ended || model->states_changed) && i < COUNT_OF(RULES); i++) {
        const Rule *rule = &RULES[i];
        if (rule->subject & subject && !finding_set_has(model->settings.ignored, rule->id) &&
            (model->window_ended || rule->traits & AT_ONCE))
            apply_rule(owner, rule);
    }
}

static RuleSubject subject_of(const JobTrack *job) {
    return job->record.ended ? OF_ENDED_JOB : job->chips > 0 ? OF_JOB : OF_JOB_WITHOUT_CHIPS;
}

void advisor_add(Model *model, const Sample *sample) {
    model_add(model, sample);
    for (JobTrack *job = model->jobs; job && job < model->jobs + model->job_count; job++)
        judge_all(&(FindingOwner){model, job, &job->active_findings, job->record.findings}, subject_of(job));
    judge_all(&(FindingOwner){model, NULL, &model->active_findings, NULL}, OF_WHOLE);
}
