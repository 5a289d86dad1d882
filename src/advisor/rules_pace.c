// What holds up a job that runs, by its own account?
#include "rule.h"

#include <string.h>

#define COMPILING_SPAN_MS (20 * MINUTE_MS)
// The first evaluation and the first save compile too, so it takes more steps than that.
#define COMPILING_STEPS 3
#define QUEUED_MS (30 * SECOND_MS)
#define FULL_CACHE_PCT 90

Judgement judge_recompiling(const RuleInput *input, Finding *claim) {
    const PastEvents *list = &input->model->past_events;
    int64_t now_ms = input->model->now.at_ms;
    int count = 0, steps = 0;
    double step = NAN, total_s = 0, after_first_s = 0, unbilled_s = 0;
    int64_t first_end_ms = now_ms,
            billed_ms = input->raised ? input->raised->billed_ms : input->job->active_findings.held_ms[claim->id];
    for (int i = list->count - 1; i >= 0 && now_ms - list->items[i].at_ms < COMPILING_SPAN_MS; i--) {
        const PastEvent *compile = &list->items[i];
        if (compile->kind != EVENT_COMPILE || compile->job != input->job->record.serial || isnan(compile->step) ||
            !(compile->seconds >= LEAST_COMPILATION_S))
            continue;
        count++;
        steps += compile->step != step;
        step = compile->step;
        after_first_s = total_s;
        total_s += compile->seconds;
        claim->since_ms = compile->at_ms;
        first_end_ms = past_event_end_ms(compile);
        unbilled_s +=
            compile->noted_ms > billed_ms && compile->at_ms >= input->job->record.first_ms ? compile->seconds : 0;
    }
    double span_s = summary_age_s(input->model, first_end_ms), share = fmin(after_first_s / span_s, 1);
    if (steps < COMPILING_STEPS || span_s < 60 || share <= COMPILING_SHARE * (input->raised ? 0.7 : 1))
        return CLEAR;
    evidence_add_all(input, claim);
    claim->confirmed = true;
    claim->billed_ms = now_ms;
    claim->lost_chip_s = unbilled_s * input->job->chips;
    finding_add_value(claim, "compiling_pct", 100 * share);
    finding_add_value(claim, "compilations", count);
    finding_add_value(claim, "lost_s", total_s);
    TEXT_FORMAT(claim->summary, "It keeps compiling: %.0f%% of the time", 100 * share);
    TEXT_FORMAT(claim->evidence, "Its log shows %s%d compilations in the last %s, after steps had begun. They took %s.",
                list->dropped ? "at least " : "", count,
                units_duration(summary_age_s(input->model, claim->since_ms)).text, units_duration(total_s).text);
    return HOLDS;
}

Judgement judge_queueing(const RuleInput *input, Finding *claim) {
    const Value *figures = input->job->record.job.figures;
    int64_t since_ms = input->job->queued_since_ms;
    // A queue that empties for a moment has not gone.
    if (!since_ms || (!input->raised && input->model->now.at_ms - since_ms < QUEUED_MS))
        return ABSTAIN;
    double waiting = figures[JOB_WAITING].number, cache_pct = value_or_nan(figures[JOB_KV_CACHE]);
    evidence_add_all(input, claim);
    claim->confirmed = true;
    claim->since_ms = since_ms;
    finding_add_value(claim, "waiting", waiting);
    finding_add_value(claim, "running", value_or_nan(figures[JOB_RUNNING]));
    finding_add_value(claim, "kv_cache_pct", cache_pct);
    TEXT_FORMAT(claim->summary, "Requests are queueing: %.0f waiting", waiting);
    claim->signs = cache_pct > FULL_CACHE_PCT ? SIGN_FULL_CACHE : 0;
    if (claim->signs)
        TEXT_APPEND(claim->summary, ", and the KV cache is %s full", units_percent(cache_pct).text);
    TEXT_FORMAT(claim->evidence, "The queue has not been empty for %s.",
                units_duration(summary_age_s(input->model, since_ms)).text);
    static const JobFigure SAID[] = {JOB_RUNNING, JOB_KV_CACHE, JOB_TTFT_P99};
    for (int i = 0, said = 0; i < COUNT_OF(SAID); i++)
        if (value_good(figures[SAID[i]]))
            TEXT_APPEND(claim->evidence, "%s%s",
                        said++ ? ", " : " Now: ", progress_phrase(SAID[i], figures[SAID[i]]).text);
    if (claim->evidence[strlen(claim->evidence) - 1] != '.')
        TEXT_APPEND(claim->evidence, ".");
    return HOLDS;
}
