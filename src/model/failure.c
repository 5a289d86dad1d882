// The rule that names the cause of a failure and the workers to blame. It gives each worker a standing, gathers the
// signs against it, and picks out the culprits, each in a file of its own. This file then asks why they failed.
#include "failure_inquiry.h"

#include <stdlib.h>

static bool has_own_error(const Suspect *suspect) {
    const LogFailure *log = &suspect->log;
    return log->cause && log->blame != BLAME_OTHER && !is_ended_from_outside(log->cause);
}

// Why a worker failed that has no error of its own.
static Cause cause_without_error(const Inquiry *inquiry, const Suspect *suspect) {
    const WorkerEvidence *worker = suspect->evidence;
    Cause told = inquiry->accuser ? inquiry->accuser->log.cause : CAUSE_NONE;
    if (worker->oom_killed)
        return CAUSE_HOST_OUT_OF_MEMORY;
    if (suspect->seen & SEEN_NOTICE)
        return CAUSE_PREEMPTED;
    if (suspect->standing == STANDING_STOPPED)
        return suspect->log.cause;
    bool only_missed_barrier = is_barrier(naming_of(inquiry)) && !(suspect->seen & SEEN_GONE);
    // A barrier that fails makes every living worker say so.
    if (naming_of(inquiry) == NAMING_EXIT_BARRIER && !(suspect->seen & (SEEN_NAMED | SEEN_ODD_EXIT)))
        only_missed_barrier = false;
    if (told == CAUSE_NEVER_STARTED || only_missed_barrier)
        return told;
    return worker->job->log.done && !suspect->log.merged ? CAUSE_UNEVEN_STEPS : CAUSE_VANISHED;
}

// An error in a merged log is the culprit's only if the culprit is known to have left its work.
static bool error_is_its_own(const Inquiry *inquiry, const Suspect *suspect) {
    if (!suspect->log.merged)
        return has_own_error(suspect);
    bool left_early = naming_of(inquiry) == NAMING_EXIT_BARRIER && 2 * suspect->log.arrived < suspect->log.awaited;
    return has_own_error(suspect) && suspect->log.fatal && left_early;
}

static int how_much_it_tells(const Suspect *suspect) {
    Cause cause = suspect->log.cause;
    bool is_specific = has_own_error(suspect) && cause != CAUSE_EXCEPTION && cause != CAUSE_CRASH;
    return 2 * (int)suspect->standing + is_specific;
}

// The worker whose log tells most, among these or for NULL among all.
static const Suspect *most_telling(const Inquiry *inquiry, const WorkerSet *among) {
    const Suspect *best = NULL;
    for (int i = 0; i < inquiry->count; i++) {
        const Suspect *suspect = &inquiry->all[i];
        bool is_among = !among || worker_set_has(among, suspect->evidence->number);
        if (is_among && (!best || how_much_it_tells(suspect) > how_much_it_tells(best)))
            best = suspect;
    }
    return best;
}

static void take_log_of(const Suspect *witness, Failure *failure) {
    failure->witness = witness->evidence->number;
    failure->log = witness->log;
}

// Counts the workers that stand as the witness does, and notes whether their errors differ from its.
static void compare_errors(const Inquiry *inquiry, const Suspect *witness, Failure *failure) {
    for (int i = 0; i < inquiry->count; i++) {
        const Suspect *other = &inquiry->all[i];
        if (other->standing != witness->standing || witness->log.blame == BLAME_OTHER)
            continue;
        failure->erring_count++;
        failure->errors_differ |= other->log.cause != witness->log.cause ||
                                  !text_equal(other->log.error, witness->log.error) ||
                                  !text_equal(other->log.where, witness->log.where);
    }
}

// A log that stops, a process that ends and a missing job are one fact seen in several ways.
static int count_signs(const Inquiry *inquiry, const Suspect *suspect) {
    unsigned seen = suspect->seen;
    int count = __builtin_popcount(seen & (SEEN_OWN_ERROR | SEEN_NAMED | SEEN_ODD_EXIT | SEEN_OOM_KILL | SEEN_NOTICE));
    count += (seen & (SEEN_LOG_STOPS | SEEN_GONE | SEEN_LOST | SEEN_ABSENT | SEEN_ODD_STATUS)) != 0;
    bool has_sure_sign = suspect->standing == STANDING_OWN_ERROR || seen & SEEN_GONE;
    bool others_gave_up = inquiry->victim_count > has_given_up(suspect);
    return count + (has_sure_sign && others_gave_up);
}

static void blame_culprits(const Inquiry *inquiry, Failure *failure) {
    failure->confirmed = true;
    unsigned common_signs = ~0U;
    for (int i = 0; i < inquiry->count; i++) {
        const Suspect *suspect = &inquiry->all[i];
        if (worker_set_has(&failure->workers, suspect->evidence->number)) {
            common_signs &= suspect->seen;
            failure->confirmed &= count_signs(inquiry, suspect) >= 2;
        } else if (suspect->standing != STANDING_ABSENT) {
            worker_set_add(&failure->victims, suspect->evidence->number);
        }
    }
    failure->seen |= common_signs;
    const Suspect *first = most_telling(inquiry, &failure->workers);
    if (error_is_its_own(inquiry, first)) {
        failure->cause = first->log.cause;
        take_log_of(first, failure);
        if (!first->log.merged)
            compare_errors(inquiry, first, failure);
        return;
    }
    // A signal counts as no error of its own while the culprit is sought, since a launcher sends it to victims too.
    const LogFailure *as_logged = &first->evidence->job->log.failure;
    if (as_logged->cause == CAUSE_INTERRUPTED && as_logged->followed && !as_logged->merged) {
        failure->cause = CAUSE_INTERRUPTED;
        take_log_of(first, failure);
        failure->log = *as_logged;
        return;
    }
    failure->cause = cause_without_error(inquiry, first);
    take_log_of(inquiry->accuser ? inquiry->accuser : first, failure);
    if (inquiry->accuser)
        failure->log = failure_log_as_victim(failure->log);
}

static bool all_were_given_notice_and_went(const Inquiry *inquiry) {
    for (int i = 0; i < inquiry->count; i++) {
        const WorkerEvidence *worker = inquiry->all[i].evidence;
        if (!(inquiry->all[i].seen & SEEN_NOTICE) || worker->state == WORKER_RUNNING)
            return false;
    }
    return !inquiry->any_finished;
}

// Whether the log that tells most shows that the job has failed, though it blames no worker.
static bool shows_failure(const Inquiry *inquiry, const Suspect *witness) {
    const LogFailure *log = &witness->log;
    if (!log->cause || (log->cause == CAUSE_PREEMPTED && inquiry->any_finished))
        return false;
    return log->fatal || inquiry->victim_count || is_over(witness->evidence);
}

static void blame_nobody(const Inquiry *inquiry, Failure *failure) {
    const Suspect *witness = most_telling(inquiry, NULL);
    if (witness->log.blame == BLAME_OTHER && inquiry->accuser)
        witness = inquiry->accuser;
    if (!has_own_error(witness) && !witness->log.merged && all_were_given_notice_and_went(inquiry)) {
        failure->cause = CAUSE_PREEMPTED;
        failure->seen = SEEN_NOTICE;
        return;
    }
    if (!shows_failure(inquiry, witness))
        return;
    take_log_of(witness, failure);
    compare_errors(inquiry, witness, failure);
    failure->cause = witness->log.cause;
    failure->confirmed = witness->log.fatal && witness->log.blame != BLAME_OTHER;
    // This is a host's own number, so it names a worker even where only one log is read.
    if (inquiry->count == 1 && witness->log.naming == NAMING_HOST && witness->log.fatal)
        failure->workers = worker_set_parse(witness->log.named);
}

// What became of a job on one host whose log does not say, or says only that it was killed.
static void explain_lone_end(const Suspect *suspect, Failure *failure) {
    const WorkerEvidence *worker = suspect->evidence;
    double status = value_or_nan(worker->exit_status);
    bool is_explained = failure->cause && (failure->cause != CAUSE_VANISHED || failure->log.blame == BLAME_OTHER);
    bool ended_well = has_finished(worker->job) && !(status > 0);
    if (is_explained || ended_well || worker->state != WORKER_ENDED)
        return;
    if (worker->oom_killed) {
        failure->cause = CAUSE_HOST_OUT_OF_MEMORY;
        failure->confirmed |= was_killed(suspect);
    } else if (status == SIGNAL_STATUS + SIGINT || status == SIGNAL_STATUS + SIGTERM) {
        failure->cause = CAUSE_INTERRUPTED;
        failure->confirmed = true;
    } else if (status > 0 || !failure->cause) {
        failure->cause = status > 0 && !was_killed(suspect) ? CAUSE_CRASH : CAUSE_VANISHED;
        failure->confirmed = status > 0;
    }
}

static Value last_step(const WorkerEvidence *workers, int count) {
    double step = NAN;
    for (int i = 0; i < count; i++)
        step = fmax(step, value_or_nan(workers[i].job->figures[JOB_STEP]));
    return value_of(step);
}

Failure failure_decide(const WorkerEvidence *workers, int count) {
    if (!count)
        return (Failure){0};
    Inquiry inquiry = inquiry_open(workers, count);
    inquiry_gather_signs(&inquiry);
    Failure failure = {.step = last_step(workers, count), .worker_count = count};
    failure.seen = inquiry.victim_count ? SEEN_VICTIMS : 0;
    if (count > 1 && !inquiry.standing_counts[STANDING_DIVERGED])
        failure.workers = inquiry_find_culprits(&inquiry);
    if (failure.workers.count)
        blame_culprits(&inquiry, &failure);
    else
        blame_nobody(&inquiry, &failure);
    if (count == 1)
        explain_lone_end(inquiry.all, &failure);
    free(inquiry.all);
    return failure.cause ? failure : (Failure){0};
}
