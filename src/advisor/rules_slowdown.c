// Is the job slower than it was?
#include "rule.h"

static void claim_by_speed(const RuleInput *input, double speed, Finding *claim) {
    const JobTrack *job = input->job;
    double best = job->speed.best, slower_pct = 100 * (1 - speed / best);
    bool by_steps = job->speed_unit == JOB_STEP_TIME;
    ShortText before = progress_spell(job->speed_unit, value_of(by_steps ? 1 / best : best));
    ShortText now = progress_spell(job->speed_unit, value_of(by_steps ? 1 / speed : speed));
    const char *title = JOB_FIGURES[job->speed_unit].title;
    claim->confirmed = true;
    claim->since_ms = input->model->now.at_ms - (int64_t)SPEED_BLOCK / 2 * WINDOW_MS;
    claim->wasted_chips = slower_pct / 100 * job->chips;
    finding_add_value(claim, "slower_pct", slower_pct);
    finding_add_value(claim, "step_s", value_or_nan(job->record.job.figures[JOB_STEP_TIME]));
    if (job->duty.best > 0) {
        finding_add_value(claim, "duty_pct", level_recent(&job->duty, DUTY_BLOCK));
        finding_add_value(claim, "before_pct", job->duty.best);
    }
    TEXT_FORMAT(claim->summary, "Slower than it was: %s went from %s to %s", title, before.text, now.text);
    TEXT_FORMAT(claim->evidence, "By its log it does %.0f%% less work a second than it kept up earlier.", slower_pct);
}

static void claim_by_duty(const RuleInput *input, double duty, Finding *claim) {
    double best = input->job->duty.best;
    claim->since_ms = input->model->now.at_ms - (int64_t)DUTY_BLOCK / 2 * WINDOW_MS;
    claim->wasted_chips = (best - duty) / 100 * input->job->chips;
    finding_add_value(claim, "duty_pct", duty);
    finding_add_value(claim, "before_pct", best);
    TEXT_FORMAT(claim->summary, "Likely slower than it was: busy fell from %.0f%% to %.0f%%", best, duty);
    TEXT_FORMAT(claim->evidence, "Median duty was %.0f%% in its last 5 min of work. Earlier it kept up %.0f%%.", duty,
                best);
}

Judgement judge_slowdown(const RuleInput *input, Finding *claim) {
    const JobTrack *job = input->job;
    bool by_speed = job->speed.best > 0 && !progress_stale(job->record.job.figures);
    double fallen = by_speed ? level_fallen(&job->speed, SPEED_BLOCK, input->raised)
                             : level_fallen(&job->duty, DUTY_BLOCK, input->raised);
    if (isnan(fallen))
        return CLEAR;
    double duty = value_or_nan(job->record.job.figures[JOB_DUTY]);
    if (!by_speed && (isnan(duty) || active_findings_find(&job->active_findings, FINDING_UNUSED)))
        return ABSTAIN;
    (by_speed ? claim_by_speed : claim_by_duty)(input, fallen, claim);
    evidence_add_all(input, claim);
    // What a stop costs is not the slowdown's.
    if (duty < WORK_PCT)
        claim->wasted_chips = 0;
    return HOLDS;
}
