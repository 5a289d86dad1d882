#include "joblog/tell.h"

#include "base/units.h"

// Each further digit costs a recording bytes in every sample.
#define DIGITS 5

static void set(Job *job, JobFigure figure, double number) {
    job->figures[figure] = isnan(number) ? (Value){0} : metric_value(&JOB_FIGURES[figure], number);
}

static void set_rounded(Job *job, JobFigure figure, double number) {
    set(job, figure, units_significant(number, DIGITS));
}

static double each_device(LogRate rate) {
    return rate.covers == COVERS_DEVICE ? rate.per_s : NAN;
}

static double whole_job(LogRate rate) {
    return rate.covers == COVERS_JOB ? rate.per_s : NAN;
}

static double as_logged(LogRate rate) {
    return rate.covers == COVERS_UNKNOWN ? rate.per_s : NAN;
}

// A flag that is not set costs a recording nothing.
static void set_flag(Job *job, JobFigure figure, bool is_set) {
    set(job, figure, is_set ? 1 : NAN);
}

static void tell_training(const LogProgress *progress, Job *job) {
    double devices = progress->devices ? (double)progress->devices : NAN;
    set(job, JOB_STEP, progress->step);
    set(job, JOB_TOTAL_STEPS, progress->total_steps);
    set_rounded(job, JOB_STEP_TIME, progress->step_s);
    set_rounded(job, JOB_WALL_STEP, progress->wall_step_s);
    job->figures[JOB_LOSS] = progress->has_loss ? (Value){progress->loss, QUALITY_GOOD} : (Value){0};
    set(job, JOB_BEST_LOSS, progress->has_loss ? progress->best_loss : NAN);
    set(job, JOB_EVAL_LOSS, progress->eval_loss);
    set(job, JOB_REWARD, progress->reward);
    set(job, JOB_CHECKPOINT_STEP, progress->checkpoint_step);
    set(job, JOB_FIRST_STEP, progress->first_step);
    set(job, JOB_RESTORED_STEP, progress->restored_step);
    set_rounded(job, JOB_SAVE_TIME, progress->save_s);
    set(job, JOB_GUESSED, progress->guessed || progress->format ? (double)progress->guessed : NAN);
    set_flag(job, JOB_TIME_OVERRULED, progress->overruled);
    set_flag(job, JOB_COUNTS_FROM_ONE, progress->from_one);
    set_rounded(job, JOB_TOKEN_RATE, whole_job(progress->tokens));
    set_rounded(job, JOB_DEVICE_TOKEN_RATE, each_device(progress->tokens));
    set_rounded(job, JOB_EXAMPLE_RATE, whole_job(progress->examples));
    set_rounded(job, JOB_DEVICE_EXAMPLE_RATE, each_device(progress->examples));
    set_rounded(job, JOB_DEVICE_TFLOPS, fmax(each_device(progress->tflops), whole_job(progress->tflops) / devices));
    set_rounded(job, JOB_LOGGED_TOKEN_RATE, as_logged(progress->tokens));
    set_rounded(job, JOB_LOGGED_EXAMPLE_RATE, as_logged(progress->examples));
    set_rounded(job, JOB_LOGGED_TFLOPS, as_logged(progress->tflops));
    set(job, JOB_LONGEST_SILENCE, ceil(progress->longest_gap_s));
    set(job, JOB_STEPS_A_LINE, ceil(progress->steps_a_record));
}

static void tell_serving(const LogServing *serving, Job *job) {
    set_rounded(job, JOB_PROMPT_RATE, serving->prompt_tokens_per_s);
    set_rounded(job, JOB_OUTPUT_RATE, serving->output_tokens_per_s);
    set(job, JOB_RUNNING, serving->running);
    set(job, JOB_WAITING, serving->waiting);
    set_rounded(job, JOB_KV_CACHE, serving->kv_cache_pct);
}

// Errors count only while the log ends in them. A victim's warning is no ending, and counts by itself.
static LogFailure standing_failure(const LogFacts *facts) {
    const LogFailure *failure = &facts->failure;
    if (facts->ending || (failure->blame == BLAME_OTHER && !failure->fatal))
        return *failure;
    return (LogFailure){.coordinates = failure->coordinates, .given_notice = failure->given_notice};
}

static void tell_trouble(const LogFacts *facts, OutputFacts *output) {
    const LogEvent *ending = facts->ending;
    bool of_memory = ending && (ending->kind == EVENT_OUT_OF_MEMORY || ending->kind == EVENT_VMEM_OUT_OF_MEMORY);
    output->ending = ending ? ending->kind : EVENT_UNKNOWN;
    output->ending_wall_s = value_of(ending && ending->wall_ms ? round((double)ending->wall_ms / 1000) : NAN);
    output->signal = ending ? ending->signal : 0;
    output->asked_bytes = value_of(of_memory ? round(ending->asked_bytes) : NAN);
    output->available_bytes = value_of(of_memory ? round(ending->available_bytes) : NAN);
    output->failure = standing_failure(facts);
    output->done = facts->done;
    output->on_cpu = facts->counts[EVENT_ON_CPU] > 0;
    output->found_in_use = facts->counts[EVENT_TPU_IN_USE] > 0;
    output->holder_pid = output->found_in_use ? facts->last[EVENT_TPU_IN_USE].holder_pid : 0;
}

void joblog_tell(const LogProgress *progress, const LogFacts *facts, Job *job) {
    if (job->kind == JOB_UNKNOWN && progress->kind != LOG_KIND_UNKNOWN)
        job->kind = progress->kind == LOG_SERVING ? JOB_SERVING : JOB_TRAINING;
    tell_training(progress, job);
    tell_serving(&progress->serving, job);
    set(job, JOB_DEVICES, progress->devices ? (double)progress->devices : NAN);
    set(job, JOB_LOGGED_AT, progress->last_wall_ms ? round((double)progress->last_wall_ms / 100) / 10 : NAN);
    TEXT_SET(job->log.format, progress->format ? progress->format : "");
    TEXT_SET(job->log.given_up, facts->given_up_format ? facts->given_up_format : "");
    job->log.lines = facts->lines;
    job->log.progress_lines = facts->progress_lines;
    tell_trouble(facts, &job->log);
    // The words for falling back are JAX's, and such a job has no runtime to name its framework.
    if (job->log.on_cpu && !*job->framework)
        TEXT_SET(job->framework, "jax");
}

Event joblog_event(const LogEvent *event, double step) {
    double last_step = event->after_steps || event->kind == EVENT_NAN_LOSS ? step : NAN;
    return (Event){.kind = event->kind,
                   .seconds = value_of(round(event->seconds * 1000) / 1000),
                   .step = value_of(isnan(event->step) ? last_step : event->step)};
}
