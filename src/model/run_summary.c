#include "model/run_summary.h"
#include "model/job_lookup.h"
#include "model/outcome.h"

#include "base/mem.h"
#include "base/units.h"
#include "model/progress.h"
#include "model/summary.h"

// With more than this share of a run's time unknown, its goodput is only a lower bound.
#define MOST_UNKNOWN_SHARE 0.02

const JobRecord *run_summary_main_record(const Model *model, const Run *run) {
    for (int i = run->attempt_count - 1; i >= 0; i--)
        if (!isnan(run->attempts[i].last_step))
            return model_find_record(model, run->attempts[i].job);
    return model_find_record(model, run_last_attempt(run)->job);
}

// A job can go on as another attempt or another run, so only the points of the attempt's own time count. They replace
// those of earlier attempts, whose steps were done again.
static void add_to_curve(const Run *run, const RunAttempt *attempt, const JobRecord *record, float *curve) {
    double sums[RUN_CURVE_POINTS] = {0};
    int counts[RUN_CURVE_POINTS] = {0};
    for (int i = 0; i < record->progress_history.count; i++) {
        const ProgressPoint *point = &record->progress_history.points[i];
        double loss = progress_point_figure(point, JOB_LOSS);
        double share = (point->step - run->first_step) / (run->last_step - run->first_step);
        bool is_own = point->at_ms >= attempt->start_ms && point->at_ms <= attempt->end_ms;
        bool is_on_curve = isfinite(loss) && share >= 0 && share <= 1;
        if (!is_own || !is_on_curve)
            continue;
        int place = MIN((int)(share * RUN_CURVE_POINTS), RUN_CURVE_POINTS - 1);
        sums[place] += loss;
        counts[place]++;
    }
    for (int place = 0; place < RUN_CURVE_POINTS; place++)
        if (counts[place])
            curve[place] = (float)(sums[place] / counts[place]);
}

static void fill_curve(const Model *model, const Run *run, float *curve) {
    for (int place = 0; place < RUN_CURVE_POINTS; place++)
        curve[place] = NAN;
    for (int i = 0; i < run->attempt_count; i++) {
        const JobRecord *record = model_find_record(model, run->attempts[i].job);
        if (record)
            add_to_curve(run, &run->attempts[i], record, curve);
    }
    // A job's points are seconds apart, so a brief one may have none near its end.
    bool has_points = false;
    for (int place = 0; place < RUN_CURVE_POINTS; place++)
        has_points |= !isnan(curve[place]);
    if (has_points && isnan(curve[RUN_CURVE_POINTS - 1]) && isfinite(run->loss))
        curve[RUN_CURVE_POINTS - 1] = (float)run->loss;
}

static void take_record(const Model *model, const Run *run, const JobRecord *record, RunSummary *summary) {
    TEXT_SET(summary->settings, record->job.settings);
    ShortText given_name = job_settings_get(summary->settings, JOB_SETTING_RUN_NAME);
    if (!*summary->name && *given_name.text)
        TEXT_SET(summary->title, given_name.text);
    Value figures[JOB_FIGURE_COUNT];
    progress_of_record(model, record, figures);
    summary->guessed = value_is_set(figures[JOB_GUESSED]);
    summary->step_s = value_or_nan(figures[JOB_STEP_TIME]);
    summary->mfu_pct = value_or_nan(figures[JOB_MFU]);
    // A run cannot tell a loss that is NaN from one that is not known, and its last job can.
    if (record->run == run->serial && value_good(figures[JOB_LOSS]))
        summary->loss = figures[JOB_LOSS];
}

bool run_goodput_is_lower_bound(const Goodput *goodput) {
    return goodput->split.seconds[SPENT_UNKNOWN] > MOST_UNKNOWN_SHARE * goodput->duration_s;
}

ShortText run_spell_goodput(const Goodput *goodput) {
    if (isnan(goodput->pct))
        return (ShortText){""};
    return text_short("%s%s", units_percent(goodput->pct).text, run_goodput_is_lower_bound(goodput) ? "+" : "");
}

RunSummary run_summarize(const Model *model, const Run *run) {
    const RunAttempt *last = run_last_attempt(run);
    Goodput goodput = run_goodput(&model->run_list, run);
    RunSummary summary = {.start_ms = run->start_ms,
                          .end_ms = last->end_ms,
                          .start_wall_ms = summary_is_dated(model) ? run->start_wall_ms : 0,
                          .outcome = last->outcome,
                          .attempts = run_attempt_total(run),
                          .simulated = model->any_simulated,
                          .from_step = run->attempts->from_step,
                          .last_step = run->last_step,
                          .loss = value_of(run->loss),
                          .best_loss = run->best_loss,
                          .step_s = NAN,
                          .mfu_pct = NAN,
                          .duration_s = goodput.duration_s,
                          .goodput_pct = isnan(run->last_step) ? NAN : goodput.pct,
                          .usd = goodput.usd,
                          .usd_is_upper_bound = summary_usd_is_upper_bound(model),
                          .cost_scope = summary_cost_scope(model)};
    if (!isnan(summary.goodput_pct))
        summary.goodput_words = run_spell_goodput(&goodput);
    if (!isnan(summary.usd))
        summary.usd_words = summary_usd_cell(model, summary.usd);
    TEXT_SET(summary.name, run->name);
    TEXT_SET(summary.title, run_title(run));
    TEXT_SET(summary.script, run->script);
    const JobRecord *record = run_summary_main_record(model, run);
    if (record)
        take_record(model, run, record, &summary);
    fill_curve(model, run, summary.curve);
    return summary;
}

ShortText run_summary_spell(const RunSummary *run, JobFigure figure, Value value) {
    if (!value_good(value))
        return (ShortText){""};
    return text_short("%s%s", run->guessed ? "~" : "", progress_spell(figure, value).text);
}

const char *run_summary_outcome_words(const RunSummary *run) {
    return run->outcome == OUTCOME_LIKELY_FAILED ? "likely failed" : outcome_key(run->outcome);
}

static bool differs_nearby(const RunSummary *const *runs, int count, int index, const JobSetting *setting) {
    for (int i = MAX(index - NEARBY_RUNS, 0); i <= MIN(index + NEARBY_RUNS, count - 1); i++) {
        bool is_alike = text_equal(runs[i]->script, runs[index]->script);
        if (is_alike && !text_equal(job_settings_get(runs[i]->settings, setting->key).text, setting->value))
            return true;
    }
    return false;
}

void run_summary_differing_settings(const RunSummary *const *runs, int count, int index, char *differing) {
    *differing = '\0';
    const char *cursor = runs[index]->settings;
    for (JobSetting setting; job_settings_next(&cursor, &setting);) {
        bool is_title = text_equal(setting.key, JOB_SETTING_RUN_NAME) && text_equal(setting.value, runs[index]->title);
        if (!is_title && differs_nearby(runs, count, index, &setting))
            job_settings_set(differing, setting.key, setting.value);
    }
}
