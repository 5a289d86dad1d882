#include "model/outcome.h"

#include "model/progress.h"

#include <signal.h>

// A process gives up its chips a moment before it exits, so its status is awaited this long.
#define STATUS_WAIT_MS (10 * SECOND_MS)

static const struct {
    const char *title, *key;
} OUTCOMES[OUTCOME_COUNT] = {
    [OUTCOME_RUNNING] = {"Still running", "running"},
    [OUTCOME_FINISHED] = {"Finished", "finished"},
    [OUTCOME_FAILED] = {"Failed", "failed"},
    [OUTCOME_LIKELY_FAILED] = {"Likely failed", "failed"},
    [OUTCOME_INTERRUPTED] = {"Ended by a signal", "ended"},
    [OUTCOME_ENDED_EARLY] = {"Ended early", "ended"},
    [OUTCOME_ENDED] = {"Ended", "ended"},
};

bool outcome_is_failure(Outcome outcome) {
    return outcome == OUTCOME_FAILED || outcome == OUTCOME_LIKELY_FAILED;
}

const char *outcome_title(Outcome outcome) {
    return OUTCOMES[outcome].title;
}

const char *outcome_key(Outcome outcome) {
    return OUTCOMES[outcome].key;
}

// The job may have logged much since, so the time of its last line is a stale reading.
void outcome_note_unseen_end(JobRecord *record) {
    record->job.figures[JOB_LOGGED_AT].quality = QUALITY_STALE;
}

bool outcome_end_was_unseen(const JobRecord *record) {
    return record->ended && record->job.figures[JOB_LOGGED_AT].quality == QUALITY_STALE;
}

Outcome outcome_of_status(int status) {
    if (status == 0)
        return OUTCOME_FINISHED;
    // Whoever presses Ctrl-C needs no alarm.
    return status == SIGNAL_STATUS + SIGINT ? OUTCOME_INTERRUPTED : OUTCOME_FAILED;
}

Cause outcome_cause_of_ending(EventKind ending, int signal) {
    switch (ending) {
    case EVENT_UNKNOWN: return CAUSE_NONE;
    case EVENT_OUT_OF_MEMORY:
    case EVENT_VMEM_OUT_OF_MEMORY: return CAUSE_OUT_OF_MEMORY;
    case EVENT_TPU_IN_USE: return CAUSE_TPU_IN_USE;
    case EVENT_TERMINATED: return signal == SIGKILL ? CAUSE_VANISHED : CAUSE_INTERRUPTED;
    default: return signal ? CAUSE_CRASH : CAUSE_EXCEPTION;
    }
}

bool outcome_may_be_teardown(const LogFailure *log) {
    // Only a traceback whose frames were read is known not to have come from the top of the program.
    bool was_caught = log->cause == CAUSE_EXCEPTION && !log->fatal && !log->followed && *log->where;
    return was_caught || (log->blame == BLAME_OTHER && log->cause == CAUSE_HALTED);
}

const PastEvent *outcome_oom_kill(const Model *model, const JobRecord *record) {
    const PastEvents *list = &model->past_events;
    for (int i = list->count - 1; i >= 0 && list->items[i].at_ms >= record->last_ms - MINUTE_MS; i--) {
        const PastEvent *kill = &list->items[i];
        bool may_be_its = !kill->job || kill->job == record->serial;
        if (kill->kind == EVENT_OOM_KILL && may_be_its && kill->at_ms <= record->last_ms + WINDOW_MS)
            return kill;
    }
    return NULL;
}

static bool is_short_of_total(const Value *figures) {
    return value_good(figures[JOB_STEP]) && value_good(figures[JOB_TOTAL_STEPS]) && !progress_may_be_complete(figures);
}

// Whether the job's latest event of this kind came at its last step or after it.
static bool logged_at_last_step(const Model *model, const JobRecord *record, EventKind kind) {
    const PastEvent *event = past_events_last(&model->past_events, record->serial, kind);
    return event && event->step >= value_or_nan(record->job.figures[JOB_STEP]);
}

// A job that stops early on purpose evaluates or saves after its last step, and does not hang first.
static bool stopped_on_purpose(const Model *model, const JobRecord *record) {
    if (silence_is_overdue(&record->silence))
        return false;
    // A job whose earlier saves were seen to finish, and whose last was not, died in the middle of that one.
    const Value *figures = record->job.figures;
    double checkpoint = value_or_nan(figures[JOB_CHECKPOINT_STEP]);
    bool shows_saves = !isnan(checkpoint) && checkpoint != value_or_nan(figures[JOB_RESTORED_STEP]);
    bool save_is_unfinished = shows_saves && checkpoint < value_or_nan(figures[JOB_STEP]);
    bool has_saved = logged_at_last_step(model, record, EVENT_SAVE) && !save_is_unfinished;
    return has_saved || logged_at_last_step(model, record, EVENT_EVAL);
}

// It has taken its last step, or says that training is over, as it does when it stops early.
static bool log_says_finished(const Job *job) {
    return job->log.done || progress_is_complete(job->figures);
}

// How a job ended, going by its log and the kernel's kills alone.
static Outcome outcome_by_log(const Model *model, const JobRecord *record) {
    const Job *job = &record->job;
    bool was_asked_to_end = job->log.ending == EVENT_TERMINATED && job->log.signal != SIGKILL;
    if (was_asked_to_end)
        return progress_is_complete(job->figures) ? OUTCOME_FINISHED : OUTCOME_INTERRUPTED;
    bool is_teardown = log_says_finished(job) && outcome_may_be_teardown(&job->log.failure);
    if (job->log.ending && !is_teardown)
        return OUTCOME_FAILED;
    if (log_says_finished(job))
        return OUTCOME_FINISHED;
    const PastEvent *kill = outcome_oom_kill(model, record);
    bool kill_names_this_job = kill && kill->job;
    if (kill_names_this_job)
        return OUTCOME_LIKELY_FAILED;
    if (!is_short_of_total(job->figures) || outcome_end_was_unseen(record))
        return OUTCOME_ENDED;
    return !kill && stopped_on_purpose(model, record) ? OUTCOME_ENDED_EARLY : OUTCOME_LIKELY_FAILED;
}

// Whether the command's status of 0 outweighs a log that speaks against it.
static bool zero_is_trusted(const Job *job) {
    if (job->launch == LAUNCH_DIRECT)
        return true;
    // Launchers such as timeout and torchrun pass a status on, but some do not.
    bool left_steps_undone = is_short_of_total(job->figures) || !progress_has(job->figures, METRIC_GROUPS);
    return !(job->log.ending && left_steps_undone);
}

static Outcome outcome_with_status(const JobRecord *record, Outcome by_log) {
    int status = (int)record->exit_status.number;
    if (status != 0)
        return outcome_of_status(status);
    // A shell gives the status of its last command, which is often tee. So its 0 decides only what the log leaves open.
    if (record->job.launch == LAUNCH_SHELL) {
        bool may_have_finished = by_log == OUTCOME_ENDED && progress_may_be_complete(record->job.figures);
        return may_have_finished ? OUTCOME_FINISHED : by_log;
    }
    bool log_speaks_against = outcome_is_failure(by_log) || by_log == OUTCOME_INTERRUPTED;
    return log_speaks_against && !zero_is_trusted(&record->job) ? by_log : OUTCOME_FINISHED;
}

// Whether the command's status is about to come. A hook must not hear of a failure that the status then takes back.
static bool awaits_status(const Model *model, const JobRecord *record) {
    bool status_counts = record->job.wrapped && record->job.launch != LAUNCH_SHELL;
    bool command_runs = !value_good(model->now.command_status);
    return status_counts && command_runs && model->now.at_ms - record->last_ms < STATUS_WAIT_MS;
}

Outcome outcome_decide(const Model *model, const JobRecord *record) {
    if (!record->ended) {
        // A log that is read alone has no more to come.
        bool is_whole_log = model->now.timing != TIMING_WATCHED && log_says_finished(&record->job);
        return is_whole_log ? OUTCOME_FINISHED : OUTCOME_RUNNING;
    }
    Outcome by_log = outcome_by_log(model, record);
    if (value_good(record->exit_status))
        return outcome_with_status(record, by_log);
    return outcome_is_failure(by_log) && awaits_status(model, record) ? OUTCOME_ENDED : by_log;
}

Outcome outcome_of_attempt(const Model *model, const JobRecord *record) {
    const Failure *failure = &record->failure;
    bool is_sure = failure->confirmed || failure->log.fatal || failure->seen & SEEN_VICTIMS;
    // The logs of workers that wait for one that has failed merely stop.
    bool is_over = record->ended || (model->now.timing != TIMING_WATCHED && is_sure);
    if (!failure->cause || !is_over)
        return record->outcome;
    if (failure->cause == CAUSE_INTERRUPTED && !failure->workers.count)
        return OUTCOME_INTERRUPTED;
    return is_sure ? OUTCOME_FAILED : OUTCOME_LIKELY_FAILED;
}
