// Gives each job an attempt in a run, and keeps that attempt up to date while the job has a track.
#include "run_parts.h"

#include "base/mem.h"
#include "tracking.h"

static void begin_run(Model *model, JobTrack *job, int64_t not_before_ms) {
    RunList *list = &model->run_list;
    if (list->count == RUN_LIMIT) {
        runs_remove(list, list->items);
        list->dropped++;
    }
    list->serials++;
    RunAttempt attempt = run_attempt_begin(model, &job->record, not_before_ms);
    Run *run = APPEND(list->items, list->count);
    *run = (Run){.serial = list->serials,
                 .stamp = mem_new_stamp(),
                 .host_id = job->record.host_id,
                 .start_ms = attempt.start_ms,
                 .start_wall_ms = attempt.start_wall_ms,
                 .first_step = NAN,
                 .last_step = NAN,
                 .total_steps = NAN,
                 .steps_a_line = NAN,
                 .loss = NAN,
                 .best_loss = NAN,
                 .checkpoint_step = NAN,
                 .save_gap_s = NAN,
                 .save_s = NAN,
                 .save_lag_s = NAN};
    *APPEND(run->attempts, run->attempt_count) = attempt;
    job->record.run = run->serial;
    job->record.from_run = (RunFigures){0};
    job->clock = (AttemptClock){0};
    job->run_is_settled = false;
}

// A job that goes back to a checkpoint, or on to a new stage, makes its step fall. So does a change in which of a pod's
// workers tells of its progress, but that leaves its first step as it was.
static bool has_begun_again(const JobTrack *job, const RunAttempt *attempt) {
    const Value *figures = job->record.job.figures;
    if (!(value_or_nan(figures[JOB_STEP]) < attempt->last_step))
        return false;
    return job->host != EVERY_HOST || value_or_nan(figures[JOB_FIRST_STEP]) > attempt->first_step;
}

static void end_unseen(RunAttempt *attempt) {
    if (attempt->outcome == OUTCOME_RUNNING)
        attempt->outcome = OUTCOME_ENDED;
}

// How a job ended can become known after the next attempt has begun.
static void take_late_outcome(Run *run, const JobRecord *record) {
    for (int i = run->attempt_count - 2; i >= 0 && run->attempts[i].job >= record->serial; i--) {
        RunAttempt *attempt = &run->attempts[i];
        if (attempt->job != record->serial)
            continue;
        if (attempt->outcome == record->outcome && attempt->cause == record->failure.cause)
            return;
        run->preemptions += (record->failure.cause == CAUSE_PREEMPTED) - (attempt->cause == CAUSE_PREEMPTED);
        attempt->outcome = record->outcome;
        attempt->cause = record->failure.cause;
        run->stamp = mem_new_stamp();
        return;
    }
}

// A run that has been preempted will be again, so its steps to come will cost what those so far did.
static RunFigures figures_for_job(const Model *model, const Run *run) {
    RunFigures figures = {.checkpoint_step = value_of(run->checkpoint_step)};
    // A VM can be taken with no notice that tputop gets to see.
    bool is_preemptible = run->preemptions || (model->any_spot && run->interruptions);
    if (!is_preemptible)
        return figures;
    Goodput goodput = run_goodput(&model->run_list, run);
    const double *seconds = goodput.split.seconds;
    const double *chip_s = goodput.split.chip_s;
    figures.time_factor =
        value_of((goodput.duration_s - seconds[SPENT_UNKNOWN]) / (seconds[SPENT_PRODUCTIVE] + seconds[SPENT_PAUSED]));
    figures.cost_factor =
        value_of((goodput.chip_s - chip_s[SPENT_UNKNOWN]) / (chip_s[SPENT_PRODUCTIVE] + chip_s[SPENT_PAUSED]));
    return figures;
}

static void follow_job(Model *model, JobTrack *job) {
    RunList *list = &model->run_list;
    JobRecord *record = &job->record;
    Run *run = runs_find_to_change(list, record->run);
    if (run && run_last_attempt(run)->job != record->serial) {
        take_late_outcome(run, record);
        return;
    }
    if (!run) {
        begin_run(model, job, 0);
    } else if (has_begun_again(job, run_last_attempt(run))) {
        RunAttempt *attempt = run_last_to_change(run);
        end_unseen(attempt);
        attempt->seen_ending = true;
        begin_run(model, job, attempt->end_ms);
    }
    run = runs_find_to_change(list, record->run);
    run_attempt_update(model, job, run);
    if (!job->run_is_settled) {
        job->run_is_settled = run_join(model, job);
        run = runs_find_to_change(list, record->run);
        run_attempt_update(model, job, run);
    }
    record->from_run = figures_for_job(model, run);
}

static bool sees_a_tpu(const Sample *sample) {
    for (int h = 0; h < sample->host_count; h++)
        if (sample->hosts[h].device_count && !host_is_out_of_sight(&sample->hosts[h]))
            return true;
    return false;
}

void runs_follow(Model *model) {
    RunList *list = &model->run_list;
    list->timing = model->now.timing;
    if (sees_a_tpu(&model->now))
        list->tpu_seen_s += (double)model->step_ms / 1000;
    for (int i = 0; i < model->job_count; i++)
        follow_job(model, &model->jobs[i]);
}

void runs_lose_job(Model *model, const JobRecord *record, bool was_no_job) {
    Run *run = runs_find_to_change(&model->run_list, record->run);
    if (!run || run_last_attempt(run)->job != record->serial)
        return;
    if (was_no_job && run->attempt_count == 1) {
        runs_remove(&model->run_list, run);
        return;
    }
    RunAttempt *attempt = run_last_to_change(run);
    // A tputop on a VM that is preempted goes with it, and so sees the notice but not the job's end.
    if (attempt->outcome == OUTCOME_RUNNING && record->job.log.failure.given_notice && model->any_spot) {
        attempt->outcome = OUTCOME_LIKELY_FAILED;
        attempt->cause = CAUSE_PREEMPTED;
    }
    end_unseen(attempt);
}
