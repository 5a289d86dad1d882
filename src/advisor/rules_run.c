// Rules about a run as a whole: it keeps failing at one checkpoint, or it has too much work that is not saved.
#include "rule.h"

#define LOOPING_FAILURES 3
// A loop that has not started another attempt in this time has stopped.
#define LOOP_GIVES_UP_MS (10 * MINUTE_MS)
// Less work than this is never worth a warning.
#define LEAST_AT_RISK_S 300
// Up to this many of the best intervals, little more is lost than at the best.
#define BEST_INTERVALS 2
// A run that has gone this many of its usual gaps without a save has missed some.
#define USUAL_GAPS 3
// A crash loop is looked for among this many of the latest runs.
#define RUNS_JUDGED 16

// Whether a later job has begun to train in place of the run, or nothing has started it again for long.
static bool is_given_up(const Model *model, const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    if (last->outcome == OUTCOME_RUNNING)
        return false;
    const RunList *list = &model->run_list;
    for (const Run *later = run + 1; later < list->items + list->count; later++) {
        bool follows_it = later->start_ms >= last->end_ms && later->host_id == run->host_id;
        if (follows_it && later->attempts->stepping_ms)
            return true;
    }
    return model->now.at_ms - last->end_ms > LOOP_GIVES_UP_MS;
}

static const Run *looping_run(const Model *model) {
    const RunList *list = &model->run_list;
    for (int i = list->count - 1; i >= MAX(list->count - RUNS_JUDGED, 0); i--)
        if (run_failures_in_a_row(&list->items[i]) >= LOOPING_FAILURES && !is_given_up(model, &list->items[i]))
            return &list->items[i];
    return NULL;
}

Judgement judge_crash_loop(const RuleInput *input, Finding *claim) {
    const Run *run = looping_run(input->model);
    if (!run)
        return CLEAR;
    int failures = run_failures_in_a_row(run);
    const RunAttempt *last = run_last_attempt(run);
    bool runs_again = last->outcome == OUTCOME_RUNNING;
    const RunAttempt *failed = runs_again ? last - 1 : last;
    const RunAttempt *first = failed - MIN(failures - 1, failed - run->attempts);
    double checkpoint = isnan(run->checkpoint_step) ? failed->from_step : run->checkpoint_step;
    claim->confirmed = failed->outcome == OUTCOME_FAILED;
    claim->cause = failed->cause;
    claim->since_ms = first->end_ms;
    claim->wasted_chips = fmax(failed->chips, 0);
    finding_add_value(claim, "attempts", failures);
    finding_add_value(claim, "checkpoint_step", checkpoint);
    TEXT_FORMAT(claim->summary, "Crash loop: %d attempts in a row failed ", failures);
    if (checkpoint > 0)
        TEXT_APPEND(claim->summary, "without a checkpoint past step %s", progress_spell_step(checkpoint).text);
    else
        TEXT_APPEND(claim->summary, "before any checkpoint");
    if (isnan(failed->last_step))
        TEXT_SET(claim->evidence, "The last one failed before its first step.");
    else
        TEXT_FORMAT(claim->evidence, "The last one got to step %s.", progress_spell_step(failed->last_step).text);
    TEXT_APPEND(claim->evidence, " Each restart does the same work again, and none of it is kept.");
    return HOLDS;
}

static void say_what_is_at_risk(const Model *model, const Run *run, const WorkAtRisk *risk, Finding *claim) {
    TEXT_FORMAT(claim->evidence, "The last safe checkpoint is of step %s, and %s steps have been taken since",
                progress_spell_step(risk->checkpoint_step).text, progress_spell_step(risk->steps).text);
    if (!isnan(risk->usd))
        TEXT_APPEND(claim->evidence, ", for %s", summary_spell_usd(model, risk->usd).text);
    TEXT_APPEND(claim->evidence, ".");
    if (risk->seconds > USUAL_GAPS * run->save_gap_s)
        TEXT_APPEND(claim->evidence, " It used to save every %s.", units_duration(run->save_gap_s).text);
}

static void say_best_interval(const Run *run, double best_s, Finding *claim) {
    if (isnan(best_s))
        return;
    TEXT_APPEND(claim->summary, "; saving every %s would lose least", units_duration(best_s).text);
    TEXT_APPEND(claim->evidence, " The run has had %d interruption%s, and a save blocks it for %s.", run->interruptions,
                text_plural(run->interruptions), progress_spell(JOB_STEP_TIME, value_of(run->save_s)).text);
}

Judgement judge_work_at_risk(const RuleInput *input, Finding *claim) {
    const RunList *list = &input->model->run_list;
    const JobRecord *record = &input->job->record;
    const Run *run = runs_find(list, record->run);
    if (!run || record->job.log.done || progress_is_complete(record->job.figures))
        return CLEAR;
    WorkAtRisk risk = run_work_at_risk(run);
    if (isnan(risk.seconds))
        return CLEAR;
    double best_s = run_goodput(list, run).best_save_interval_s;
    double allowed_s = fmin(BEST_INTERVALS * best_s, USUAL_GAPS * run->save_gap_s);
    if (isnan(allowed_s))
        return CLEAR;
    allowed_s = fmax(allowed_s, LEAST_AT_RISK_S);
    // A run that always saves too seldom would raise this before each save, and drop it after.
    bool saves_too_seldom =
        input->raised && run->save_gap_s > fmax(BEST_INTERVALS * best_s, LEAST_AT_RISK_S) && !isnan(best_s);
    if (risk.seconds <= allowed_s && !saves_too_seldom)
        return CLEAR;
    claim->confirmed = true;
    evidence_add_all(input, claim);
    finding_add_value(claim, "checkpoint_step", risk.checkpoint_step);
    finding_add_value(claim, "steps_at_risk", risk.steps);
    finding_add_value(claim, "at_risk_s", round(risk.seconds));
    finding_add_value(claim, "usd_at_risk", units_significant(risk.usd, 4));
    finding_add_value(claim, "best_save_interval_s", round(best_s));
    if (risk.seconds > allowed_s)
        TEXT_FORMAT(claim->summary, "%s of work is not saved", units_duration(risk.seconds).text);
    else
        TEXT_FORMAT(claim->summary, "Saves come %s apart", units_duration(run->save_gap_s).text);
    say_what_is_at_risk(input->model, run, &risk, claim);
    say_best_interval(run, best_s, claim);
    return HOLDS;
}
