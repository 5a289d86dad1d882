// Decides whether a new job continues an earlier run: by the name that the user gave both, or because the same program
// resumes at that run's checkpoint. A fresh start, a sweep's next trial and another user's job do not.
#include "run_parts.h"

#include "base/mem.h"
#include "model/job_lookup.h"
#include "model/outcome.h"
#include "tracking.h"

#include <string.h>

// A run without a name is looked for among this many of the latest.
#define RUNS_SEARCHED 64

typedef enum { MATCH_NONE, MATCH_AMONG_STEPS, MATCH_CHECKPOINT } RunMatch;

// The step of an earlier job's save that this job is past, though it has logged no save of its own; or NaN. Had the
// same program begun afresh, it would have saved there too.
static double skipped_save_step(const Model *model, const JobRecord *record, double step) {
    if (past_events_last(&model->past_events, record->serial, EVENT_SAVE))
        return NAN;
    for (int i = model->past_events.count - 1; i >= 0; i--) {
        const PastEvent *event = &model->past_events.items[i];
        if (event->kind == EVENT_SAVE && event->job == record->serial - 1 && event->step <= step)
            return event->step > 1 ? event->step : NAN;
    }
    return NAN;
}

AttemptOrigin run_origin_of(const Model *model, const JobTrack *job, const Run *own, double earlier_stride) {
    const Value *figures = job->record.job.figures;
    double restored = value_or_nan(figures[JOB_RESTORED_STEP]);
    double first = run_last_attempt(own)->first_step;
    bool resumes_at_first_step = restored > 0 && restored <= first;
    // A job that counts from the start again has only taken its weights from the checkpoint.
    if (first <= 1 && !resumes_at_first_step)
        return (AttemptOrigin){ORIGIN_FRESH, first - 1, first - 1, first - 1};
    bool counts_from_before_restore = first < restored;
    if (restored > 0 && !counts_from_before_restore)
        return (AttemptOrigin){ORIGIN_RESUMED, restored, restored, restored};
    double stride = isnan(own->steps_a_line) ? earlier_stride : own->steps_a_line;
    double likely = first - fmax(stride, 1);
    // An old recording, or a log that was not read from its start, has only the steps that the samples caught.
    if (!value_good(figures[JOB_FIRST_STEP]) && !isnan(first)) {
        double saved = skipped_save_step(model, &job->record, first);
        if (!isnan(saved))
            return (AttemptOrigin){ORIGIN_RESUMED, saved, first, saved};
        double lived_s = (double)(job->clock.first_ms - run_last_attempt(own)->start_ms) / 1000;
        bool start_is_known = job->record.seen_starting || value_good(job->record.job.started_wall_s);
        double pace_s = job->clock.warm_ms && start_is_known ? job->clock.warm_step_s : NAN;
        stride = isnan(pace_s) ? NAN : fmax(stride, 1) + 2 * lived_s / pace_s;
    }
    if (isnan(first) || isnan(stride))
        return (AttemptOrigin){ORIGIN_UNDECIDED, NAN, NAN, NAN};
    if (first <= stride)
        return (AttemptOrigin){ORIGIN_FRESH, 0, 0, 0};
    return (AttemptOrigin){ORIGIN_RESUMED, first - stride, first, likely};
}

static bool differ_where_known(const char *a, const char *b) {
    return *a && *b && !text_equal(a, b);
}

// Whether `earlier` is the same user's, and was over by the time that `own` was first seen.
static bool may_precede(const Model *model, const Run *earlier, const Run *own, const JobRecord *record) {
    const RunAttempt *last = run_last_attempt(earlier);
    bool is_over = last->outcome != OUTCOME_RUNNING && last->end_ms <= MAX(record->first_ms, own->start_ms);
    // The hosts of a fleet may have nothing to do with each other.
    bool is_elsewhere = model->now.scope == SCOPE_FLEET && earlier->host_id != own->host_id;
    return is_over && !is_elsewhere && !differ_where_known(earlier->user, own->user);
}

static bool is_same_program(const Run *a, const Run *b) {
    if (*a->script && *b->script)
        return text_equal(a->script, b->script);
    return !differ_where_known(a->program, b->program);
}

// A setting whose key holds one of these words can change from one launch of an experiment to the next.
static const char *const LAUNCH_WORDS[] = {"resum", "restor", "restart", "attempt", "retry", "_port", "-port"};
// These can say how long a run is, and so change when one that has finished is taken further.
static const char *const LENGTH_WORDS[] = {"step", "epoch", "iter"};

static bool holds_any(const char *key, const char *const *words, int count) {
    for (int i = 0; i < count; i++)
        if (strcasestr(key, words[i]))
            return true;
    return false;
}

static bool has_setting_unlike(const char *settings, const char *others, bool length_may_change) {
    for (JobSetting setting; job_settings_next(&settings, &setting);) {
        bool is_of_launch =
            text_equal(setting.key, "port") || holds_any(setting.key, LAUNCH_WORDS, COUNT_OF(LAUNCH_WORDS));
        bool is_of_length = holds_any(setting.key, LENGTH_WORDS, COUNT_OF(LENGTH_WORDS));
        if (is_of_launch || (is_of_length && length_may_change))
            continue;
        if (!text_equal(job_settings_get(others, setting.key).text, setting.value))
            return true;
    }
    return false;
}

// Whether the job is set up as another experiment than the run's last attempt was.
static bool settings_differ(const Model *model, const Run *earlier, const Job *job) {
    const RunAttempt *last = run_last_attempt(earlier);
    const JobRecord *before = model_find_record(model, last->job);
    // A job has a script only if its arguments could be read.
    if (!before || !*before->job.script || !*job->script)
        return false;
    bool has_finished = last->outcome == OUTCOME_FINISHED;
    return has_setting_unlike(before->job.settings, job->settings, has_finished) ||
           has_setting_unlike(job->settings, before->job.settings, has_finished);
}

// The furthest that a run's last attempt can have got. Its last lines may have been lost with it.
static double furthest_step(const Run *earlier, const Run *own) {
    const RunAttempt *last = run_last_attempt(earlier);
    int64_t until_ms = last->seen_ending ? last->end_ms : own->start_ms;
    double unlogged_steps = (double)(until_ms - last->last_step_ms) / 1000 / last->step_s;
    return earlier->last_step + fmax(earlier->steps_a_line, 1) + fmax(unlogged_steps, 0);
}

static RunMatch match_of(const Run *earlier, const Run *own, AttemptOrigin origin, bool has_other_settings) {
    const RunAttempt *last = run_last_attempt(earlier);
    bool is_at_checkpoint =
        earlier->checkpoint_step >= origin.least_step - 1 && earlier->checkpoint_step <= origin.most_step;
    // A sweep's trials can all begin from one checkpoint that none of them made.
    bool is_where_it_began = origin.least_step <= earlier->attempts->from_step + 1;
    bool was_cut_short = outcome_is_failure(last->outcome) || last->outcome == OUTCOME_INTERRUPTED;
    // A bar is redrawn by the clock, so its first count differs a little from one fresh start to the next.
    bool is_near_first_line = origin.likely_step <= earlier->attempts->from_step + 2 * earlier->steps_a_line;
    if (is_near_first_line && !is_at_checkpoint)
        return MATCH_NONE;
    // Other settings may be the cure for a failure, but only of a run that made the checkpoint itself.
    if (has_other_settings && (is_where_it_began || last->outcome == OUTCOME_FINISHED))
        return MATCH_NONE;
    if (is_where_it_began)
        return is_at_checkpoint && was_cut_short ? MATCH_CHECKPOINT : MATCH_NONE;
    // A run that has finished can only be taken further.
    if (last->outcome == OUTCOME_FINISHED && origin.most_step < earlier->last_step)
        return MATCH_NONE;
    if (is_at_checkpoint)
        return MATCH_CHECKPOINT;
    bool totals_differ = fabs(earlier->total_steps - own->total_steps) > 0 && last->outcome != OUTCOME_FINISHED;
    return !totals_differ && origin.least_step <= furthest_step(earlier, own) ? MATCH_AMONG_STEPS : MATCH_NONE;
}

static Run *find_by_name(Model *model, const Run *own, const JobRecord *record) {
    RunList *list = &model->run_list;
    for (int i = (int)(own - list->items) - 1; i >= 0; i--)
        if (text_equal(list->items[i].name, own->name) && may_precede(model, &list->items[i], own, record))
            return &list->items[i];
    return NULL;
}

static Run *find_by_step(Model *model, const JobTrack *job, const Run *own) {
    RunList *list = &model->run_list;
    int place = (int)(own - list->items);
    if (run_origin_of(model, job, own, 1).kind != ORIGIN_RESUMED)
        return NULL;
    Run *best = NULL;
    int best_rank = 0;
    for (int i = place - 1; i >= MAX(place - RUNS_SEARCHED, 0); i--) {
        Run *earlier = &list->items[i];
        if (differ_where_known(earlier->name, own->name) || !is_same_program(earlier, own))
            continue;
        AttemptOrigin origin = run_origin_of(model, job, own, earlier->steps_a_line);
        if (origin.kind != ORIGIN_RESUMED || !may_precede(model, earlier, own, &job->record))
            continue;
        bool has_other_settings = settings_differ(model, earlier, &job->record.job);
        RunMatch match = match_of(earlier, own, origin, has_other_settings);
        // A sweep's trials save at the same steps, so the same settings count for more than the same checkpoint.
        int rank = (int)match + (has_other_settings ? 0 : MATCH_CHECKPOINT);
        if (match != MATCH_NONE && rank > best_rank) {
            best = earlier;
            best_rank = rank;
        }
    }
    return best;
}

Run *run_find_earlier(Model *model, const JobTrack *job, const Run *own) {
    Run *named = *own->name ? find_by_name(model, own, &job->record) : NULL;
    if (named)
        return named;
    Run *earlier = find_by_step(model, job, own);
    if (!earlier || job->clock.last_ms)
        return earlier;
    // A job that has restored a checkpoint may only take its weights from it, as its first step will show. That is not
    // waited for after a failure, since a job in a crash loop may never get to a step.
    bool follows_failure = outcome_is_failure(run_last_attempt(earlier)->outcome);
    return follows_failure ? earlier : NULL;
}

bool run_is_failed_launch(const Run *between, const Run *run, const Run *own) {
    const RunAttempt *attempt = run_last_attempt(between);
    bool is_stepless = between->attempt_count == 1 && isnan(between->last_step) && !*between->name;
    bool is_alike = is_same_program(between, run) && !differ_where_known(between->user, run->user);
    bool lies_between = attempt->start_ms >= run_last_attempt(run)->end_ms && attempt->end_ms <= own->start_ms;
    return is_stepless && is_alike && lies_between && outcome_is_failure(attempt->outcome);
}
