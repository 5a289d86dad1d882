// Rules that go by a running job's own output to say what holds it up: compiling, or a queue of requests.
#include "rule.h"

// Compilations are counted over this span, and the first of them must be at least LEAST_COMPILING_SPAN_S old.
#define COMPILING_SPAN_MS (20 * MINUTE_MS)
#define LEAST_COMPILING_SPAN_S 60
// The job must compile at this many different steps, since its first evaluation and its first save compile too.
#define COMPILING_STEPS 3
// A raised finding holds down to this part of the share that raised it.
#define RAISED_COMPILING_FACTOR 0.7
// Requests must have waited this long without a break.
#define QUEUED_MS (30 * SECOND_MS)
#define FULL_CACHE_PCT 90

// A job's recent compilations, after its steps had begun.
typedef struct {
    int count;
    int steps; // at how many different steps they came
    int64_t first_ms, first_end_ms;
    double total_s;
    double after_first_s; // the time of all but the first
    double unbilled_s;    // the time that no finding has counted as lost yet
} RecentCompiles;

static bool is_recompilation(const PastEvent *event, const JobRecord *record) {
    bool is_its_compilation = event->kind == EVENT_COMPILE && event->job == record->serial;
    bool steps_had_begun = !isnan(event->step);
    return is_its_compilation && steps_had_begun && event->seconds >= LEAST_COMPILATION_S;
}

static RecentCompiles recent_compiles(const RuleInput *input) {
    const PastEvents *list = &input->model->past_events;
    const JobRecord *record = &input->job->record;
    int64_t now_ms = input->model->now.at_ms;
    int64_t billed_ms = evidence_billed_ms(input, FINDING_RECOMPILING);
    RecentCompiles compiles = {.first_end_ms = now_ms};
    double later_step = NAN;
    // This goes back in time, so each compilation that it finds is the first so far.
    for (int i = list->count - 1; i >= 0 && now_ms - list->items[i].at_ms < COMPILING_SPAN_MS; i--) {
        const PastEvent *event = &list->items[i];
        if (!is_recompilation(event, record))
            continue;
        compiles.count++;
        if (event->step != later_step)
            compiles.steps++;
        later_step = event->step;
        compiles.after_first_s = compiles.total_s;
        compiles.total_s += event->seconds;
        compiles.first_ms = event->at_ms;
        compiles.first_end_ms = past_event_end_ms(event);
        bool was_watched = event->at_ms >= record->first_ms;
        if (was_watched && event->noted_ms > billed_ms)
            compiles.unbilled_s += event->seconds;
    }
    return compiles;
}

Judgement judge_recompiling(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    RecentCompiles compiles = recent_compiles(input);
    double span_s = summary_age_s(model, compiles.first_end_ms);
    double share = fmin(compiles.after_first_s / span_s, 1);
    double least_share = input->raised ? COMPILING_SHARE * RAISED_COMPILING_FACTOR : COMPILING_SHARE;
    bool has_seen_enough = compiles.steps >= COMPILING_STEPS && span_s >= LEAST_COMPILING_SPAN_S;
    if (!has_seen_enough || share <= least_share)
        return CLEAR;
    evidence_add_all(input, claim);
    claim->confirmed = true;
    claim->since_ms = compiles.first_ms;
    claim->billed_ms = model->now.at_ms;
    claim->lost_chip_s = compiles.unbilled_s * input->job->chips;
    finding_add_value(claim, "compiling_pct", 100 * share);
    finding_add_value(claim, "compilations", compiles.count);
    finding_add_value(claim, "lost_s", compiles.total_s);
    TEXT_FORMAT(claim->summary, "It keeps compiling: %.0f%% of the time", 100 * share);
    TEXT_FORMAT(claim->evidence, "Its log shows %s%d compilations in the last %s, after steps had begun. They took %s.",
                model->past_events.dropped ? "at least " : "", compiles.count,
                units_duration(summary_age_s(model, compiles.first_ms)).text, units_duration(compiles.total_s).text);
    return HOLDS;
}

// Adds a sentence with those of the server's figures that are known, if any are.
static void cite_server_figures(const Value *figures, Finding *claim) {
    static const JobFigure CITED[] = {JOB_RUNNING, JOB_KV_CACHE, JOB_TTFT_P99};
    bool any = false;
    for (int i = 0; i < COUNT_OF(CITED); i++) {
        if (!value_good(figures[CITED[i]]))
            continue;
        TEXT_APPEND(claim->evidence, "%s%s", any ? ", " : " Now: ", progress_phrase(CITED[i], figures[CITED[i]]).text);
        any = true;
    }
    if (any)
        TEXT_APPEND(claim->evidence, ".");
}

Judgement judge_queueing(const RuleInput *input, Finding *claim) {
    const Value *figures = input->job->record.job.figures;
    int64_t since_ms = input->job->queued_since_ms;
    // A queue that empties for a moment has not gone, so this rule abstains and never clears.
    if (!since_ms)
        return ABSTAIN;
    if (!input->raised && input->model->now.at_ms - since_ms < QUEUED_MS)
        return ABSTAIN;
    double waiting = figures[JOB_WAITING].number;
    double cache_pct = value_or_nan(figures[JOB_KV_CACHE]);
    evidence_add_all(input, claim);
    claim->confirmed = true;
    claim->since_ms = since_ms;
    finding_add_value(claim, "waiting", waiting);
    finding_add_value(claim, "running", value_or_nan(figures[JOB_RUNNING]));
    finding_add_value(claim, "kv_cache_pct", cache_pct);
    TEXT_FORMAT(claim->summary, "Requests are queueing: %.0f waiting", waiting);
    if (cache_pct > FULL_CACHE_PCT) {
        claim->signs = SIGN_FULL_CACHE;
        TEXT_APPEND(claim->summary, ", and the KV cache is %s full", units_percent(cache_pct).text);
    }
    TEXT_FORMAT(claim->evidence, "The queue has not been empty for %s.",
                units_duration(summary_age_s(input->model, since_ms)).text);
    cite_server_figures(figures, claim);
    return HOLDS;
}
