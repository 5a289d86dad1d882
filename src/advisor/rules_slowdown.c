// The rule for a job that is slower than it was. It goes by the speed in the job's log, or without one by duty cycle.
#include "rule.h"

// A speed is kept as a rate, so one that comes from the step time is turned back into that.
static ShortText spell_speed(JobFigure unit, double speed) {
    return progress_spell(unit, value_of(unit == JOB_STEP_TIME ? 1 / speed : speed));
}

// A median falls once half its block has fallen, so the slowdown began that long ago.
static int64_t half_a_block_ago_ms(const Model *model, int block) {
    return model->now.at_ms - (int64_t)block / 2 * WINDOW_MS;
}

static void claim_by_speed(const RuleInput *input, double speed, Finding *claim) {
    const JobTrack *job = input->job;
    double best = job->speed.best;
    double slower_pct = 100 * (1 - speed / best);
    claim->confirmed = true;
    claim->since_ms = half_a_block_ago_ms(input->model, SPEED_BLOCK);
    claim->wasted_chips = slower_pct / 100 * job->chips;
    finding_add_value(claim, "slower_pct", slower_pct);
    finding_add_value(claim, "step_s", value_or_nan(job->record.job.figures[JOB_STEP_TIME]));
    if (job->duty.best > 0) {
        finding_add_value(claim, "duty_pct", level_recent(&job->duty, DUTY_BLOCK));
        finding_add_value(claim, "before_pct", job->duty.best);
    }
    TEXT_FORMAT(claim->summary, "Slower than it was: %s went from %s to %s", JOB_FIGURES[job->speed_unit].title,
                spell_speed(job->speed_unit, best).text, spell_speed(job->speed_unit, speed).text);
    TEXT_FORMAT(claim->evidence, "By its log it does %.0f%% less work a second than it kept up earlier.", slower_pct);
}

static void claim_by_duty(const RuleInput *input, double duty, Finding *claim) {
    double best = input->job->duty.best;
    claim->since_ms = half_a_block_ago_ms(input->model, DUTY_BLOCK);
    claim->wasted_chips = (best - duty) / 100 * input->job->chips;
    finding_add_value(claim, "duty_pct", duty);
    finding_add_value(claim, "before_pct", best);
    TEXT_FORMAT(claim->summary, "Likely slower than it was: busy fell from %.0f%% to %.0f%%", best, duty);
    TEXT_FORMAT(claim->evidence, "Median duty was %.0f%% in its last 5 min of work. Earlier it kept up %.0f%%.", duty,
                best);
}

static Judgement judge_by_speed(const RuleInput *input, Finding *claim) {
    double fallen_speed = level_fallen(&input->job->speed, SPEED_BLOCK, input->raised != NULL);
    if (isnan(fallen_speed))
        return CLEAR;
    claim_by_speed(input, fallen_speed, claim);
    return HOLDS;
}

static Judgement judge_by_duty(const RuleInput *input, Finding *claim) {
    double fallen_duty = level_fallen(&input->job->duty, DUTY_BLOCK, input->raised != NULL);
    if (isnan(fallen_duty))
        return CLEAR;
    if (!value_good(input->job->record.job.figures[JOB_DUTY]) || evidence_has_finding(input, FINDING_UNUSED))
        return ABSTAIN;
    claim_by_duty(input, fallen_duty, claim);
    return HOLDS;
}

Judgement judge_slowdown(const RuleInput *input, Finding *claim) {
    const Value *figures = input->job->record.job.figures;
    bool log_gives_speed = input->job->speed.best > 0 && !progress_stale(figures);
    Judgement judgement = log_gives_speed ? judge_by_speed(input, claim) : judge_by_duty(input, claim);
    if (judgement != HOLDS)
        return judgement;
    evidence_add_all(input, claim);
    // While the job has stopped, the time that it loses is charged to the stop and not to the slowdown.
    if (value_or_nan(figures[JOB_DUTY]) < WORK_PCT)
        claim->wasted_chips = 0;
    return HOLDS;
}
