#include "run_json.h"

#include "base/json.h"
#include "model/job_lookup.h"
#include "model/outcome.h"
#include "model/summary.h"

// Once its job's record has been dropped, an attempt has only the cause.
static void write_failure(const Model *model, const RunAttempt *attempt, Buf *out) {
    if (attempt->cause == CAUSE_NONE) {
        failure_write_json(NULL, out);
        return;
    }
    const JobRecord *record = model_find_record(model, attempt->job);
    Failure only_cause = {.cause = attempt->cause, .step = value_of(attempt->last_step)};
    failure_write_json(record && record->failure.cause ? &record->failure : &only_cause, out);
}

void export_json_attempts(const Model *model, const Run *run, Buf *out) {
    bool has_times = model->now.timing != TIMING_ORDER;
    json_open(out, "attempts", '[');
    for (int i = 0; run && i < run->attempt_count; i++) {
        const RunAttempt *attempt = &run->attempts[i];
        json_open(out, NULL, '{');
        json_text_or_null(out, "start", summary_iso_time(model, attempt->start_wall_ms).text);
        json_rounded(out, "duration_s", has_times ? (double)(attempt->end_ms - attempt->start_ms) / 1000 : NAN, 3);
        json_number(out, "first_step", attempt->first_step);
        json_number(out, "last_step", attempt->last_step);
        json_number(out, "checkpoint_step", attempt->checkpoint_step);
        json_number(out, "steps_redone", isnan(attempt->last_step) ? NAN : attempt->steps_redone);
        json_text(out, "outcome", outcome_key(attempt->outcome));
        write_failure(model, attempt, out);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_parts(const char *key, const double *parts, double scale, Buf *out) {
    json_open(out, key, '{');
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        json_rounded(out, SPENT_NAMES[spent], parts[spent] * scale, 6);
    json_close(out, '}');
}

void export_json_goodput(const Model *model, const Run *run, Buf *out) {
    if (!run || isnan(run->last_step)) {
        json_null(out, "goodput");
        return;
    }
    Goodput goodput = run_goodput(&model->run_list, run);
    json_open(out, "goodput", '{');
    json_rounded(out, "pct", goodput.pct, 2);
    for (Spent spent = 0; spent < SPENT_COUNT; spent++)
        json_rounded(out, text_short("%s_s", SPENT_NAMES[spent]).text, goodput.split.seconds[spent], 3);
    json_number(out, "steps_redone", goodput.split.steps_redone);
    json_rounded(out, "lost_cost_usd", goodput.lost_usd, 6);
    json_rounded(out, "best_save_interval_s", goodput.best_save_interval_s, 0);
    write_parts("chip_hours", goodput.split.chip_s, 1.0 / 3600, out);
    write_parts("cost_usd", goodput.split.usd, 1, out);
    json_close(out, '}');
}
