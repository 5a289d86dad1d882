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

// Where a job began.
typedef enum { ORIGIN_UNDECIDED, ORIGIN_FRESH, ORIGIN_RESUMED } OriginKind;
typedef struct {
    OriginKind kind;
    double least_step, most_step; // the bounds on the last step that was done before it
    double likely_step;           // for want of a checkpoint between them
} Origin;

typedef enum { MATCH_NONE, MATCH_AMONG_STEPS, MATCH_CHECKPOINT } Match;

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

// `earlier_stride` is the number of steps between two lines of the run that the job may continue.
static Origin origin_of(const Model *model, const JobTrack *job, const Run *own, double earlier_stride) {
    const Value *figures = job->record.job.figures;
    double restored = value_or_nan(figures[JOB_RESTORED_STEP]);
    double first = run_last_attempt(own)->first_step;
    // A job that counts from the start again has only taken its weights from the checkpoint.
    if (first <= 1 && !(restored <= first && restored > 0))
        return (Origin){ORIGIN_FRESH, first - 1, first - 1, first - 1};
    if (restored > 0 && !(first < restored))
        return (Origin){ORIGIN_RESUMED, restored, restored, restored};
    double stride = isnan(own->steps_a_line) ? earlier_stride : own->steps_a_line;
    double likely = first - fmax(stride, 1);
    // An old recording, or a log that was not read from its start, has only the steps that the samples caught.
    if (!value_good(figures[JOB_FIRST_STEP]) && !isnan(first)) {
        double saved = skipped_save_step(model, &job->record, first);
        if (!isnan(saved))
            return (Origin){ORIGIN_RESUMED, saved, first, saved};
        double lived_s = (double)(job->clock.first_ms - run_last_attempt(own)->start_ms) / 1000;
        bool start_is_known = job->record.seen_starting || value_good(job->record.job.started_wall_s);
        double pace_s = job->clock.warm_ms && start_is_known ? job->clock.warm_step_s : NAN;
        stride = isnan(pace_s) ? NAN : fmax(stride, 1) + 2 * lived_s / pace_s;
    }
    if (isnan(first) || isnan(stride))
        return (Origin){ORIGIN_UNDECIDED, NAN, NAN, NAN};
    if (first <= stride)
        return (Origin){ORIGIN_FRESH, 0, 0, 0};
    return (Origin){ORIGIN_RESUMED, first - stride, first, likely};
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

static Match match_of(const Run *earlier, const Run *own, Origin origin, bool has_other_settings) {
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
    if (origin_of(model, job, own, 1).kind != ORIGIN_RESUMED)
        return NULL;
    Run *best = NULL;
    int best_rank = 0;
    for (int i = place - 1; i >= MAX(place - RUNS_SEARCHED, 0); i--) {
        Run *earlier = &list->items[i];
        if (differ_where_known(earlier->name, own->name) || !is_same_program(earlier, own))
            continue;
        Origin origin = origin_of(model, job, own, earlier->steps_a_line);
        if (origin.kind != ORIGIN_RESUMED || !may_precede(model, earlier, own, &job->record))
            continue;
        bool has_other_settings = settings_differ(model, earlier, &job->record.job);
        Match match = match_of(earlier, own, origin, has_other_settings);
        // A sweep's trials save at the same steps, so the same settings count for more than the same checkpoint.
        int rank = (int)match + (has_other_settings ? 0 : MATCH_CHECKPOINT);
        if (match != MATCH_NONE && rank > best_rank) {
            best = earlier;
            best_rank = rank;
        }
    }
    return best;
}

static void append_attempt(const RunList *list, Run *run, RunAttempt attempt) {
    attempt.failures_in_a_row = run_failures_in_a_row(run);
    const RunAttempt *before = run_last_attempt(run);
    time_split_add(&run->before_last, before, 1);
    run->interruptions += before->outcome != OUTCOME_FINISHED;
    run->preemptions += before->cause == CAUSE_PREEMPTED;
    // A launcher can start the next process while the last one is still going down.
    attempt.start_wall_ms += MAX(before->end_ms - attempt.start_ms, 0);
    attempt.start_ms = MAX(attempt.start_ms, before->end_ms);
    attempt.end_ms = MAX(attempt.end_ms, attempt.start_ms);
    double own_s = (double)(attempt.end_ms - attempt.start_ms) / 1000;
    double down_s = (double)(attempt.start_ms - before->end_ms) / 1000;
    double tpu_seen_s = fmin(attempt.tpu_seen_s, list->tpu_seen_s) - own_s - before->tpu_seen_s;
    attempt.seconds[SPENT_DOWN] = down_s;
    attempt.down_with_tpu_s = CLAMP(tpu_seen_s, 0, down_s);
    attempt.checkpoint_step = run->checkpoint_step;
    if (run->attempt_count == ATTEMPT_LIMIT) {
        REMOVE(run->attempts, run->attempt_count, 0);
        run->dropped_attempts++;
    }
    *APPEND(run->attempts, run->attempt_count) = attempt;
    run->stamp = mem_new_stamp();
}

static void move_job_to_run(Model *model, int job, int run) {
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i].record.serial == job)
            model->jobs[i].record.run = run;
    for (int i = model->past_jobs.count - 1; i >= 0; i--)
        if (model->past_jobs.items[i].serial == job) {
            model->past_jobs.items[i].run = run;
            model->past_jobs.stamp = mem_new_stamp();
            return;
        }
}

// Whether a run is only a launch of the same program that died before its first step, between two attempts of `run`.
static bool is_failed_launch(const Run *between, const Run *run, const Run *own) {
    const RunAttempt *attempt = run_last_attempt(between);
    bool is_stepless = between->attempt_count == 1 && isnan(between->last_step) && !*between->name;
    bool is_alike = is_same_program(between, run) && !differ_where_known(between->user, run->user);
    bool lies_between = attempt->start_ms >= run_last_attempt(run)->end_ms && attempt->end_ms <= own->start_ms;
    return is_stepless && is_alike && lies_between && outcome_is_failure(attempt->outcome);
}

// Moves the job's attempt to the end of `run`, which lies earlier in the list, and so stays in its place.
static void continue_run(Model *model, JobTrack *job, Run *run) {
    RunList *list = &model->run_list;
    Run *own = runs_find_to_change(list, job->record.run);
    Run *first_between = own;
    while (first_between - 1 > run && first_between[-1].start_ms >= run_last_attempt(run)->end_ms)
        first_between--;
    for (Run *between = first_between; between < own;) {
        if (!is_failed_launch(between, run, own)) {
            between++;
            continue;
        }
        RunAttempt launch = *between->attempts;
        launch.seconds[SPENT_STARTING] += launch.seconds[SPENT_UNKNOWN];
        launch.seconds[SPENT_UNKNOWN] = 0;
        append_attempt(list, run, launch);
        move_job_to_run(model, launch.job, run->serial);
        runs_remove(list, between);
        own--;
    }
    append_attempt(list, run, *own->attempts);
    run->best_loss = fmin(run->best_loss, own->best_loss);
    job->record.run = run->serial;
    runs_remove(list, own);
    model->states_changed = true;
}

static bool allows(Origin origin, double step) {
    return step >= origin.least_step && step <= origin.most_step;
}

// The step of the checkpoint that the job began from. A save that was only seen to begin will do, since it was used.
static double resumed_step(const Model *model, const Run *run, Origin origin) {
    if (allows(origin, run->checkpoint_step))
        return run->checkpoint_step;
    if (run->attempt_count < 2)
        return origin.likely_step;
    const PastEvent *save = past_events_last(&model->past_events, run_last_attempt(run)[-1].job, EVENT_SAVE);
    return save && allows(origin, save->step) ? save->step : origin.likely_step;
}

// Once it is known where an attempt began, so is what the attempts before it lost, and which checkpoint was whole.
static void take_origin(const Model *model, Run *run, Origin origin) {
    RunAttempt *attempt = run_last_to_change(run);
    // A checkpoint may bear the number of the step after it.
    attempt->from_step = fmin(resumed_step(model, run, origin), attempt->first_step - 1);
    if (run->attempt_count < 2)
        return;
    RunAttempt *before = attempt - 1;
    bool is_known_checkpoint = fabs(run->checkpoint_step - attempt->from_step) <= 1;
    bool resumes_further_on = attempt->from_step > fmax(before->checkpoint_step, before->from_step) + 1;
    if (resumes_further_on)
        attempt->failures_in_a_row = MIN(attempt->failures_in_a_row, 1);
    if (!before->seen_ending && attempt->from_step > before->last_step) {
        attempt->seconds[SPENT_DOWN] = 0;
        attempt->down_with_tpu_s = 0;
    }
    // A run whose saves cannot be seen has no safe step to show, as it will have made later ones.
    if (!is_known_checkpoint && !isnan(run->checkpoint_step)) {
        run->checkpoint_step = origin.kind == ORIGIN_RESUMED ? attempt->from_step : NAN;
        run->checkpoint_ms = 0;
        before->checkpoint_step = fmax(before->checkpoint_step, run->checkpoint_step);
    }
    run_go_back_to(run, attempt->from_step);
}

static Run *find_earlier(Model *model, const JobTrack *job, const Run *own) {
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

bool run_join(Model *model, JobTrack *job) {
    Run *run = runs_find_to_change(&model->run_list, job->record.run);
    bool has_stepped = job->clock.last_ms != 0;
    Run *earlier = run->attempt_count == 1 ? find_earlier(model, job, run) : NULL;
    if (earlier) {
        continue_run(model, job, earlier);
        run = earlier;
        run_attempt_update(model, job, run);
    }
    Origin origin = origin_of(model, job, run, NAN);
    if (origin.kind == ORIGIN_UNDECIDED)
        return false;
    if (has_stepped)
        take_origin(model, run, origin);
    else
        run_last_to_change(run)->from_step = origin.least_step;
    return has_stepped;
}
