// The rule for a job that no longer takes steps. A hung collective keeps the busy gauge at 100%, so only the job's log
// can tell.
#include "rule.h"

// An evaluation, which keeps the MXU at work, explains a pause for this long.
#define LONGEST_EVALUATION_S (30 * 60)
// A save or a compilation that the log tells of explains a pause for this long, though the MXU rests.
#define LONGEST_SAVE_S (5 * 60)

// The mean MXU since the last step, over a minute at most. It is NaN where no source gives MXU.
static double recent_mxu_pct(const RuleInput *input) {
    Mean mxu = {0};
    // The two oldest windows of the minute may still hold the last steps.
    for (int back = 1; back <= MINUTE_WINDOWS - 2; back++)
        mean_add_known(&mxu, evidence_window(input, back)->mxu);
    return mxu.seconds ? mean_of(mxu) : value_or_nan(input->job->record.job.figures[JOB_MXU]);
}

// What may hold the steps up without anything being wrong, in words, or NULL.
static const char *harmless_pause(const RuleInput *input, int64_t since_ms, double mxu_pct) {
    const JobRecord *record = &input->job->record;
    double silent_s = record->silence.overdue_s;
    if (record->job.stopped || record->job.log.ending)
        return NULL;
    EventKind logged =
        past_events_explain(&input->model->past_events, record->serial, since_ms, input->model->now.at_ms);
    if (mxu_pct >= WORK_PCT && silent_s < LONGEST_EVALUATION_S)
        return logged ? evidence_activity(logged) : "evaluating";
    bool evaluates_without_work = logged == EVENT_EVAL && mxu_pct < WORK_PCT;
    return silent_s < LONGEST_SAVE_S && !evaluates_without_work ? evidence_activity(logged) : NULL;
}

static void give_evidence(const RuleInput *input, double mxu_pct, Finding *claim) {
    const JobRecord *record = &input->job->record;
    const Value *figures = record->job.figures;
    double usual_s = silence_usual_gap_s(&record->silence, figures);
    double duty_pct = value_or_nan(figures[JOB_DUTY]);
    finding_add_value(claim, "silent_s", record->silence.overdue_s);
    finding_add_value(claim, "usual_gap_s", units_significant(usual_s, 3));
    finding_add_value(claim, "step", value_or_nan(figures[JOB_STEP]));
    finding_add_value(claim, "duty_pct", duty_pct);
    finding_add_value(claim, "mxu_pct", mxu_pct);
    TEXT_FORMAT(claim->evidence, "It last logged progress %s ago", units_duration(record->silence.overdue_s).text);
    if (value_good(figures[JOB_STEP]))
        TEXT_APPEND(claim->evidence, ", at step %s", progress_spell(JOB_STEP, figures[JOB_STEP]).text);
    if (!isnan(usual_s))
        TEXT_APPEND(claim->evidence, ". Its usual gap is %s or less", units_duration(ceil(usual_s)).text);
    if (!isnan(duty_pct))
        TEXT_APPEND(claim->evidence, ". Duty reads %s", units_percent(duty_pct).text);
    if (!isnan(duty_pct) && !isnan(mxu_pct))
        TEXT_APPEND(claim->evidence, ", and MXU %s", units_percent(mxu_pct).text);
    TEXT_APPEND(claim->evidence, ".");
    bool is_seen_to_compute = mxu_pct >= WORK_PCT;
    if (duty_pct >= BUSY_PCT && !is_seen_to_compute)
        TEXT_APPEND(claim->evidence, " A core that waits for a peer counts as busy.");
    if (record->job.stopped)
        TEXT_APPEND(claim->evidence, " A signal has stopped it, as Ctrl-Z does.");
    if (record->job.log.ending)
        TEXT_APPEND(claim->evidence, " Its log ends in an error.");
}

static const char *verdict_on_hang(const RuleInput *input, double mxu_pct) {
    const Job *job = &input->job->record.job;
    if (job->stopped)
        return "it is suspended";
    bool looks_busy = value_or_nan(job->figures[JOB_DUTY]) >= BUSY_PCT;
    if (looks_busy && mxu_pct < WORK_PCT)
        return "likely hung, as its cores read busy but compute nothing";
    return looks_busy ? "likely hung, though its cores read busy" : "likely hung";
}

Judgement judge_no_progress(const RuleInput *input, Finding *claim) {
    const JobTrack *job = input->job;
    double silent_s = job->record.silence.overdue_s;
    if (!silence_is_overdue(&job->record.silence))
        return CLEAR;
    double mxu_pct = recent_mxu_pct(input);
    claim->since_ms = MAX(input->model->now.at_ms - llround(silent_s * 1000), job->record.first_ms);
    // A warning stands until the next step, so that one stray reading of MXU does not take it back.
    bool warned = input->raised && input->raised->severity == SEVERITY_WARNING;
    const char *pause = warned ? NULL : harmless_pause(input, claim->since_ms, mxu_pct);
    // These findings already count the same chip time as lost.
    bool counted = evidence_has_finding(input, FINDING_STOPPED) || evidence_has_finding(input, FINDING_UNUSED);
    claim->severity = pause ? SEVERITY_INFO : SEVERITY_WARNING;
    claim->wasted_chips = pause || counted ? 0 : job->chips;
    claim->confirmed = job->record.job.stopped;
    claim->signs = job->record.job.stopped ? SIGN_SUSPENDED : 0;
    evidence_add_all(input, claim);
    give_evidence(input, mxu_pct, claim);
    if (!pause)
        evidence_add_comparison(input, claim);
    if (pause)
        TEXT_FORMAT(claim->summary, "No step for %s: it may be %s", units_duration(silent_s).text, pause);
    else
        TEXT_FORMAT(claim->summary, "No step for %s: %s", units_duration(silent_s).text,
                    verdict_on_hang(input, mxu_pct));
    return HOLDS;
}
