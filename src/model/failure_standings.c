// Gives each worker a standing by its own log, once the errors that it got over are set aside.
#include "failure_inquiry.h"

#include "base/mem.h"
#include "model/outcome.h"

static LogFailure without_error(const LogFailure *log) {
    return (LogFailure){.coordinates = log->coordinates, .given_notice = log->given_notice, .merged = log->merged};
}

// What a victim can tell of the cause goes by whom it names.
LogFailure failure_log_as_victim(LogFailure log) {
    if (log.blame != BLAME_OTHER) {
        log.cause = CAUSE_CRASH;
        log.blame = BLAME_OTHER;
        log.fatal = true;
        log.line = 0;
    }
    if (log.naming == NAMING_EXIT_BARRIER)
        log.cause = CAUSE_UNEVEN_STEPS;
    else if (log.naming == NAMING_BARRIER)
        log.cause = CAUSE_TIMEOUT;
    else if (log.naming)
        log.cause = CAUSE_VANISHED;
    // Where a victim happened to be says nothing of the failure.
    log.error[0] = '\0';
    log.where[0] = '\0';
    return log;
}

// A worker that prints no steps has nothing to show that it got over an error, so the others' steps must.
static bool got_over_error(const Inquiry *inquiry, const WorkerEvidence *worker, const LogFailure *log) {
    bool ended_in_it = log->fatal && worker->state == WORKER_ENDED && worker->went_first;
    if (worker->outlived)
        return !(ended_in_it && worker->is_final);
    bool is_mute = inquiry->any_steps && !value_good(worker->job->figures[JOB_STEP]);
    bool may_be_old = is_mute && log->blame != BLAME_OTHER && !log->followed;
    bool is_borne_out = log->fatal || worker->went_first || inquiry->any_gave_up;
    return may_be_old && (inquiry->any_finished || !is_borne_out);
}

static LogFailure log_that_counts(const Inquiry *inquiry, const WorkerEvidence *worker) {
    const OutputFacts *facts = &worker->job->log;
    LogFailure log = facts->failure;
    bool is_warning = log.blame == BLAME_OTHER && !log.fatal;
    bool exited_on_it = log.blame != BLAME_OTHER && value_or_nan(worker->exit_status) > 0;
    bool is_teardown = inquiry->any_finished && outcome_may_be_teardown(&log) && !exited_on_it;
    if (is_teardown || (!facts->ending && !is_warning))
        return without_error(&log);
    // An older recording has only the kind of its ending.
    if (!log.cause) {
        log.cause = outcome_cause_of_ending(facts->ending, facts->signal);
        log.blame = BLAME_WRITER;
        log.fatal = is_over(worker);
    }
    bool got_over = got_over_error(inquiry, worker, &log);
    bool only_followed = log.followed && (got_over || is_ended_from_outside(log.cause));
    if (only_followed && log.blame != BLAME_DIVERGED)
        return failure_log_as_victim(log);
    if (got_over)
        return without_error(&log);
    return log.blame == BLAME_OTHER ? failure_log_as_victim(log) : log;
}

static Standing standing_of(const WorkerEvidence *worker, const LogFailure *log) {
    if (worker->state == WORKER_JOBLESS)
        return STANDING_ABSENT;
    if (log->blame == BLAME_DIVERGED)
        return STANDING_DIVERGED;
    // A merged log does not say whose its errors are.
    if (!log->cause || log->merged)
        return STANDING_SILENT;
    if (log->blame == BLAME_OTHER)
        return log->fatal ? STANDING_VICTIM : STANDING_WAITING;
    if (is_ended_from_outside(log->cause))
        return log->fatal || is_over(worker) ? STANDING_STOPPED : STANDING_SILENT;
    return log->fatal && log->blame == BLAME_WRITER ? STANDING_OWN_ERROR : STANDING_DOUBTFUL;
}

// How much a log says of the other workers. One that names some outweighs one that only gave up, and of two that name
// them in the same way, a victim's counts for more.
static int accusation_weight(const Suspect *suspect) {
    static const int WEIGHTS[NAMING_COUNT] = {
        [NAMING_COORDINATOR] = 2, [NAMING_BARRIER] = 3,   [NAMING_EXIT_BARRIER] = 3,
        [NAMING_HOST] = 4,        [NAMING_HEARTBEAT] = 5, [NAMING_RESTARTED] = 5};
    const LogFailure *log = &suspect->log;
    if (log->naming)
        return 2 * WEIGHTS[log->naming] + (log->blame == BLAME_OTHER);
    if (log->blame != BLAME_OTHER)
        return 0;
    return log->cause == CAUSE_CRASH ? 1 : 2;
}

static void add_suspect(Inquiry *inquiry, const WorkerEvidence *worker) {
    Suspect *suspect = &inquiry->all[inquiry->count++];
    suspect->evidence = worker;
    suspect->log = log_that_counts(inquiry, worker);
    suspect->standing = standing_of(worker, &suspect->log);
    inquiry->standing_counts[suspect->standing]++;
    inquiry->read_count += worker->output_read;
    inquiry->victim_count += has_given_up(suspect);
    int heaviest = inquiry->accuser ? accusation_weight(inquiry->accuser) : 0;
    if (accusation_weight(suspect) > heaviest)
        inquiry->accuser = suspect;
    if (suspect->log.coordinates && !suspect->log.merged && worker->number != 0)
        inquiry->tasks_are_workers = false;
}

Inquiry inquiry_open(const WorkerEvidence *workers, int count) {
    Inquiry inquiry = {.all = mem_alloc((size_t)count * sizeof(Suspect) + 1), .tasks_are_workers = true};
    for (int i = 0; i < count; i++) {
        const Value *figures = workers[i].job->figures;
        inquiry.any_steps |= value_good(figures[JOB_STEP]);
        inquiry.any_gave_up |= tells_of_giving_up(&workers[i].job->log.failure);
        inquiry.any_finished |= has_finished(workers[i].job);
        inquiry.short_of_total |= value_good(figures[JOB_TOTAL_STEPS]) && !progress_may_be_complete(figures);
    }
    for (int i = 0; i < count; i++)
        add_suspect(&inquiry, &workers[i]);
    // There may be several tasks to a host, or tasks on hosts that are not watched.
    int task_count = inquiry.accuser ? inquiry.accuser->log.awaited : 0;
    if (task_count && task_count != count)
        inquiry.tasks_are_workers = false;
    return inquiry;
}
