// Joins a new job's attempt to the run that it continues, and notes what the attempts before it have lost.
#include "run_parts.h"

#include "base/mem.h"
#include "tracking.h"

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

// Moves the job's attempt to the end of `run`, which lies earlier in the list, and so stays in its place.
static void continue_run(Model *model, JobTrack *job, Run *run) {
    RunList *list = &model->run_list;
    Run *own = runs_find_to_change(list, job->record.run);
    Run *first_between = own;
    while (first_between - 1 > run && first_between[-1].start_ms >= run_last_attempt(run)->end_ms)
        first_between--;
    for (Run *between = first_between; between < own;) {
        if (!run_is_failed_launch(between, run, own)) {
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

static bool allows(AttemptOrigin origin, double step) {
    return step >= origin.least_step && step <= origin.most_step;
}

// The step of the checkpoint that the job began from. A save that was only seen to begin will do, since it was used.
static double resumed_step(const Model *model, const Run *run, AttemptOrigin origin) {
    if (allows(origin, run->checkpoint_step))
        return run->checkpoint_step;
    if (run->attempt_count < 2)
        return origin.likely_step;
    const PastEvent *save = past_events_last(&model->past_events, run_last_attempt(run)[-1].job, EVENT_SAVE);
    return save && allows(origin, save->step) ? save->step : origin.likely_step;
}

// Once it is known where an attempt began, so is what the attempts before it lost, and which checkpoint was whole.
static void take_origin(const Model *model, Run *run, AttemptOrigin origin) {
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

bool run_join(Model *model, JobTrack *job) {
    Run *run = runs_find_to_change(&model->run_list, job->record.run);
    bool has_stepped = job->clock.last_ms != 0;
    Run *earlier = run->attempt_count == 1 ? run_find_earlier(model, job, run) : NULL;
    if (earlier) {
        continue_run(model, job, earlier);
        run = earlier;
        run_attempt_update(model, job, run);
    }
    AttemptOrigin origin = run_origin_of(model, job, run, NAN);
    if (origin.kind == ORIGIN_UNDECIDED)
        return false;
    if (has_stepped)
        take_origin(model, run, origin);
    else
        run_last_to_change(run)->from_step = origin.least_step;
    return has_stepped;
}
