#include "run_words.h"

#include "base/mem.h"
#include "model/progress.h"
#include "model/run_summary.h"
#include "words.h"

#define SAY(line, ...) text_append(line, ANSWER_SIZE, __VA_ARGS__)

void report_say_attempts(const Report *report, char *line) {
    const Run *run = report->focus.run;
    Goodput goodput = run_goodput(&report->model->run_list, run);
    bool has_finished = report->focus.job->outcome == OUTCOME_FINISHED;
    SAY(line, has_finished ? " in %d attempts" : " in attempt %d", run_attempt_total(run));
    if (!isnan(goodput.duration_s))
        SAY(line, "%s %s", has_finished ? " over" : ", after", units_duration(goodput.duration_s).text);
    const char *bound = run_goodput_is_lower_bound(&goodput) ? "at least " : "";
    if (!isnan(goodput.pct))
        SAY(line, ", with %s%s goodput", bound, units_percent(goodput.pct).text);
}

static ShortText spell_to_open_sentence(int count) {
    static const char *const WORDS[] = {"No", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"};
    return count < COUNT_OF(WORDS) ? text_short("%s", WORDS[count]) : progress_spell_step(count);
}

void report_say_restarts(const Report *report, char *line) {
    const Run *run = report->focus.run;
    Goodput goodput = run_goodput(&report->model->run_list, run);
    int restarts = run_attempt_total(run) - 1;
    double down_s = goodput.split.seconds[SPENT_DOWN];
    double steps = goodput.split.steps_redone;
    if (isnan(down_s) && isnan(steps))
        return;
    SAY(line, ". %s %s%s cost ", spell_to_open_sentence(restarts).text,
        run->preemptions == restarts ? "preemption" : "restart", text_plural(restarts));
    if (!isnan(down_s))
        SAY(line, "%s down%s", units_duration(down_s).text, isnan(steps) ? "" : " and ");
    if (!isnan(steps))
        SAY(line, "%s step%s done twice", steps > 0 ? progress_spell_step(steps).text : "no", steps == 1 ? "" : "s");
    if (goodput.lost_usd >= 0.01)
        SAY(line, ": %s%s", summary_spell_usd(report->model, goodput.lost_usd).text,
            summary_cost_scope(report->model).text);
}

void report_say_checkpoint(const Report *report, char *line) {
    const Run *run = report->focus.run;
    const JobRecord *job = report->focus.job;
    if (!run || isnan(run->checkpoint_step) || job->outcome == OUTCOME_FINISHED)
        return;
    SAY(line, "%sLast safe checkpoint: step %s", *line ? " " : "", progress_spell_step(run->checkpoint_step).text);
    bool is_live = job->outcome == OUTCOME_RUNNING && !report_is_log_only(report);
    if (is_live && run->checkpoint_ms)
        SAY(line, ", %s before the end", units_duration(summary_age_s(report->model, run->checkpoint_ms)).text);
    SAY(line, ".");
    double usd = value_or_nan(job->job.figures[JOB_USD_AT_RISK]);
    if (usd >= 0.01)
        SAY(line, " %s%s is at risk.", summary_usd_is_upper_bound(report->model) ? "Up to " : "", units_usd(usd).text);
}
