// The rule that names the cause of a failure and the workers to blame. It first gives each worker a standing by its own
// log, then tries the ways to pick out culprits from the surest to the weakest, and then asks why those failed.
#include "model/failure.h"

#include "base/mem.h"
#include "model/outcome.h"
#include "model/progress.h"

#include <signal.h>
#include <stdlib.h>

// A shell's status for a process that a signal ended is this plus the signal.
#define SIGNAL_STATUS 128

// The later in this list, the more a worker's log tells of a failure.
typedef enum {
    STANDING_ABSENT,   // it has no job
    STANDING_SILENT,   // it has no error
    STANDING_WAITING,  // it has warned that others are missing
    STANDING_STOPPED,  // a signal ended it, which a launcher may have sent once another had failed
    STANDING_VICTIM,   // it has given up on another
    STANDING_DOUBTFUL, // it has an error that it may have caught, or that another's failure may have caused
    STANDING_GUILTY,   // it has a fatal error of its own
    STANDING_DIVERGED,
    STANDING_COUNT
} Standing;

typedef struct {
    const WorkerEvidence *evidence;
    LogFailure log; // without an error that it has got over
    Standing standing;
    unsigned seen; // the signs against it
} Suspect;

typedef struct {
    Suspect *all;
    int count;
    int read_count; // of those whose output is read
    int standing_counts[STANDING_COUNT];
    int victim_count;       // with those that have an error of their own before a victim's
    const Suspect *accuser; // the one whose log says most of the others, or NULL
    bool tasks_are_workers; // as far as anything tells, each task has its worker's number
    bool any_steps, any_finished, any_gave_up, short_of_total;
} Inquiry;

static bool is_ended_from_outside(Cause cause) {
    return cause == CAUSE_VANISHED || cause == CAUSE_INTERRUPTED || cause == CAUSE_PREEMPTED;
}

static bool is_barrier(Naming naming) {
    return naming == NAMING_BARRIER || naming == NAMING_EXIT_BARRIER;
}

static bool has_finished(const Job *job) {
    return job->log.done || progress_is_complete(job->figures);
}

static bool is_over(const WorkerEvidence *worker) {
    return worker->is_final || worker->state == WORKER_ENDED;
}

static bool tells_of_giving_up(const LogFailure *log) {
    return (log->blame == BLAME_OTHER && log->fatal) || log->followed;
}

static LogFailure without_error(const LogFailure *log) {
    return (LogFailure){.coordinates = log->coordinates, .given_notice = log->given_notice, .merged = log->merged};
}

// What a victim can tell of the cause goes by whom it names.
static LogFailure as_victim(LogFailure log) {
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

static LogFailure standing_log(const Inquiry *inquiry, const WorkerEvidence *worker) {
    const OutputFacts *facts = &worker->job->log;
    LogFailure log = facts->failure;
    bool is_warning = log.blame == BLAME_OTHER && !log.fatal;
    bool is_teardown = inquiry->any_finished && outcome_may_be_teardown(&log);
    if (is_teardown || (!facts->ending && !is_warning))
        return without_error(&log);
    // An older recording has only the kind of its ending.
    if (!log.cause) {
        log.cause = outcome_cause_of_ending(facts->ending, facts->signal);
        log.blame = BLAME_WRITER;
        log.fatal = is_over(worker);
    }
    bool got_over = got_over_error(inquiry, worker, &log);
    if (log.blame != BLAME_DIVERGED && log.followed && (got_over || is_ended_from_outside(log.cause)))
        return as_victim(log);
    if (got_over)
        return without_error(&log);
    return log.blame == BLAME_OTHER ? as_victim(log) : log;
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
    return log->fatal && log->blame == BLAME_WRITER ? STANDING_GUILTY : STANDING_DOUBTFUL;
}

static bool has_given_up(const Suspect *suspect) {
    return tells_of_giving_up(&suspect->log);
}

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
    suspect->log = standing_log(inquiry, worker);
    suspect->standing = standing_of(worker, &suspect->log);
    inquiry->standing_counts[suspect->standing]++;
    inquiry->read_count += worker->output_read;
    inquiry->victim_count += has_given_up(suspect);
    if (accusation_weight(suspect) > (inquiry->accuser ? accusation_weight(inquiry->accuser) : 0))
        inquiry->accuser = suspect;
    if (suspect->log.coordinates && !suspect->log.merged && worker->number != 0)
        inquiry->tasks_are_workers = false;
}

static Inquiry open_inquiry(const WorkerEvidence *workers, int count) {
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
    if (inquiry.accuser && inquiry.accuser->log.awaited && inquiry.accuser->log.awaited != count)
        inquiry.tasks_are_workers = false;
    return inquiry;
}

static Naming naming_of(const Inquiry *inquiry) {
    return inquiry->accuser ? inquiry->accuser->log.naming : NAMING_NONE;
}

// The workers that any log says have gone. A barrier's names are not among them.
static WorkerSet named_as_gone(const Inquiry *inquiry) {
    WorkerSet named = {0};
    Naming naming = naming_of(inquiry);
    bool numbers_fit = inquiry->tasks_are_workers || naming == NAMING_HOST;
    for (int i = 0; i < inquiry->count; i++) {
        const Suspect *suspect = &inquiry->all[i];
        bool is_coordinator = inquiry->tasks_are_workers ? !suspect->evidence->number : suspect->log.coordinates;
        if (naming == NAMING_COORDINATOR && is_coordinator)
            worker_set_add(&named, suspect->evidence->number);
        if (suspect->log.naming != naming || is_barrier(naming) || !numbers_fit)
            continue;
        WorkerSet own = worker_set_parse(suspect->log.named);
        for (int number = -1; (number = worker_set_next(&own, number + 1)) >= 0;)
            worker_set_add(&named, number);
    }
    return named;
}

// The workers on the smaller side of the barrier that timed out, as far as it names them. With half there is none.
static WorkerSet named_by_barrier(const Inquiry *inquiry) {
    WorkerSet named = {0};
    if (!is_barrier(naming_of(inquiry)) || !inquiry->tasks_are_workers)
        return named;
    const LogFailure *log = &inquiry->accuser->log;
    if (!log->awaited || 2 * log->arrived > log->awaited)
        named = worker_set_parse(log->named);
    else if (2 * log->arrived < log->awaited && value_good(log->first_task))
        worker_set_add(&named, (int)fmin(fmax(log->first_task.number, -1), HOST_LIMIT));
    return 2 * named.count < inquiry->count ? named : (WorkerSet){0};
}

static bool was_exiting(const Suspect *suspect) {
    return suspect->log.at_exit || suspect->evidence->job->log.done;
}

// Marks the smaller side of the exit barrier, where the workers' own logs account for all that reached it. That takes
// no task's number.
static void mark_odd_exits(Inquiry *inquiry) {
    if (naming_of(inquiry) != NAMING_EXIT_BARRIER || inquiry->accuser->log.merged)
        return;
    const LogFailure *log = &inquiry->accuser->log;
    int exiting = 0;
    for (int i = 0; i < inquiry->count; i++)
        exiting += was_exiting(&inquiry->all[i]);
    if (exiting != log->arrived || inquiry->count != log->awaited || 2 * exiting == inquiry->count)
        return;
    for (int i = 0; i < inquiry->count; i++) {
        Suspect *suspect = &inquiry->all[i];
        bool is_odd = was_exiting(suspect) == (2 * exiting < inquiry->count);
        suspect->seen = is_odd ? suspect->seen | SEEN_ODD_EXIT : suspect->seen & ~(unsigned)SEEN_NAMED;
    }
}

// A worker that JAX aborts has the status 134, and one that a launcher ends has 143, so only a kill stands out.
static bool was_killed(const Suspect *suspect) {
    return value_or_nan(suspect->evidence->exit_status) == SIGNAL_STATUS + SIGKILL;
}

static bool is_quiet(const Suspect *suspect) {
    return suspect->standing == STANDING_SILENT || suspect->standing == STANDING_STOPPED;
}

static unsigned signs_of_absence(const Inquiry *inquiry, const Suspect *suspect) {
    const WorkerEvidence *worker = suspect->evidence;
    if (suspect->standing == STANDING_ABSENT)
        return SEEN_ABSENT;
    if (!is_quiet(suspect) || suspect->log.merged || worker->outlived)
        return 0;
    unsigned seen = 0;
    if (worker->went_first)
        seen |= worker->state == WORKER_ENDED ? SEEN_GONE : SEEN_LOST;
    if (inquiry->victim_count && worker->output_read && is_over(worker) && worker->state != WORKER_UNSEEN)
        seen |= SEEN_LOG_STOPS;
    if (worker->oom_killed)
        seen |= SEEN_OOM_KILL;
    if (worker->given_notice || suspect->log.given_notice)
        seen |= SEEN_NOTICE;
    return seen;
}

static void gather_signs(Inquiry *inquiry) {
    WorkerSet named = is_barrier(naming_of(inquiry)) ? named_by_barrier(inquiry) : named_as_gone(inquiry);
    int killed = 0;
    for (int i = 0; i < inquiry->count; i++)
        killed += was_killed(&inquiry->all[i]);
    for (int i = 0; i < inquiry->count; i++) {
        Suspect *suspect = &inquiry->all[i];
        suspect->seen = signs_of_absence(inquiry, suspect);
        if (suspect->standing >= STANDING_DOUBTFUL)
            suspect->seen |= SEEN_OWN_ERROR;
        if (worker_set_has(&named, suspect->evidence->number))
            suspect->seen |= SEEN_NAMED;
        if (was_killed(suspect) && 2 * killed <= inquiry->count)
            suspect->seen |= SEEN_ODD_STATUS;
    }
    mark_odd_exits(inquiry);
}

static int count_with(const Inquiry *inquiry, unsigned signs) {
    int count = 0;
    for (int i = 0; i < inquiry->count; i++)
        count += (inquiry->all[i].seen & signs) != 0;
    return count;
}

// Each of these says whether a worker is among the culprits by one line of reasoning.
typedef bool Reasoning(const Inquiry *inquiry, const Suspect *suspect);

// No error on another worker stops a worker's heartbeats.
static bool stopped_answering(const Inquiry *inquiry, const Suspect *suspect) {
    Naming naming = naming_of(inquiry);
    bool is_said_gone = suspect->seen & SEEN_NAMED && !is_barrier(naming) && naming != NAMING_COORDINATOR;
    return is_said_gone && inquiry->victim_count && !has_given_up(suspect);
}

static bool has_fatal_error(const Inquiry *inquiry, const Suspect *suspect) {
    bool is_among_few = 2 * inquiry->standing_counts[STANDING_GUILTY] <= inquiry->read_count;
    return suspect->standing == STANDING_GUILTY && is_among_few;
}

// A coordinator that has itself given up on another has only aborted sooner than the rest. Any other that has, while
// some worker is silent, shows that the tasks have other numbers than the workers.
static bool is_pointed_to(const Inquiry *inquiry, const Suspect *suspect) {
    if (is_barrier(naming_of(inquiry)))
        return suspect->seen & (SEEN_NAMED | SEEN_ODD_EXIT);
    bool all_have_given_up = inquiry->victim_count == inquiry->count;
    bool is_cleared = has_given_up(suspect) && (naming_of(inquiry) == NAMING_COORDINATOR || !all_have_given_up);
    return suspect->seen & SEEN_NAMED && inquiry->victim_count && !is_cleared;
}

static bool alone_was_killed(const Inquiry *inquiry, const Suspect *suspect) {
    (void)inquiry;
    return suspect->seen & SEEN_ODD_STATUS;
}

// A link can be lost while all is well, so a worker that is out of sight needs another sign against it.
static bool went_before_the_others(const Inquiry *inquiry, const Suspect *suspect) {
    bool is_explained = inquiry->victim_count || suspect->seen & (SEEN_NOTICE | SEEN_OOM_KILL);
    if (!(suspect->seen & (SEEN_GONE | SEEN_LOST)) || (inquiry->any_finished && !inquiry->victim_count))
        return false;
    if (is_explained || !(suspect->seen & SEEN_GONE))
        return is_explained;
    // The workers of a job that ends well need not exit together.
    bool is_among_few = 2 * count_with(inquiry, SEEN_GONE) < inquiry->count;
    return inquiry->short_of_total || (is_among_few && !suspect->evidence->is_final);
}

// A launcher may have killed a victim before it could speak, so one silent log among several proves nothing.
static bool alone_is_silent(const Inquiry *inquiry, const Suspect *suspect) {
    int quiet = inquiry->standing_counts[STANDING_SILENT] + inquiry->standing_counts[STANDING_STOPPED];
    return suspect->seen & SEEN_LOG_STOPS && quiet == 1 && !inquiry->standing_counts[STANDING_DOUBTFUL];
}

static bool is_missing(const Inquiry *inquiry, const Suspect *suspect) {
    const int *counts = inquiry->standing_counts;
    bool rest_miss_it = counts[STANDING_ABSENT] + counts[STANDING_VICTIM] + counts[STANDING_WAITING] == inquiry->count;
    return suspect->standing == STANDING_ABSENT && rest_miss_it;
}

static bool has_doubtful_error(const Inquiry *inquiry, const Suspect *suspect) {
    const int *counts = inquiry->standing_counts;
    if (suspect->standing != STANDING_DOUBTFUL || 2 * counts[STANDING_DOUBTFUL] > inquiry->read_count)
        return false;
    bool rest_are_victims = counts[STANDING_DOUBTFUL] + counts[STANDING_VICTIM] == inquiry->count;
    if (suspect->log.blame == BLAME_EITHER)
        return rest_are_victims && counts[STANDING_DOUBTFUL] == 1;
    return rest_are_victims || (is_over(suspect->evidence) && !inquiry->any_finished);
}

// From the surest to the weakest. Those after the first two yield to an error that most of the workers have.
static Reasoning *const REASONINGS[] = {stopped_answering,      has_fatal_error, is_pointed_to, alone_was_killed,
                                        went_before_the_others, alone_is_silent, is_missing,    has_doubtful_error};
#define SURE_REASONINGS 2

// The service stops at the first task that it misses, and then aborts every other that lives.
static void add_other_silent_workers(const Inquiry *inquiry, WorkerSet *culprits) {
    WorkerSet all = *culprits;
    for (int i = 0; i < inquiry->count; i++) {
        const Suspect *suspect = &inquiry->all[i];
        if (suspect->seen & SEEN_LOG_STOPS && suspect->standing == STANDING_SILENT)
            worker_set_add(&all, suspect->evidence->number);
    }
    if (naming_of(inquiry) == NAMING_HEARTBEAT && 2 * all.count <= inquiry->count)
        *culprits = all;
}

static WorkerSet find_culprits(const Inquiry *inquiry) {
    int tried = inquiry->standing_counts[STANDING_GUILTY] ? SURE_REASONINGS : COUNT_OF(REASONINGS);
    for (int r = 0; r < tried; r++) {
        WorkerSet culprits = {0};
        for (int i = 0; i < inquiry->count; i++)
            if (REASONINGS[r](inquiry, &inquiry->all[i]))
                worker_set_add(&culprits, inquiry->all[i].evidence->number);
        if (culprits.count && REASONINGS[r] == stopped_answering)
            add_other_silent_workers(inquiry, &culprits);
        if (culprits.count && 2 * culprits.count <= inquiry->count)
            return culprits;
    }
    return (WorkerSet){0};
}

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
    if (told == CAUSE_NEVER_STARTED || (is_barrier(naming_of(inquiry)) && !(suspect->seen & SEEN_GONE)))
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

static int telling_rank(const Suspect *suspect) {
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
        if (is_among && (!best || telling_rank(suspect) > telling_rank(best)))
            best = suspect;
    }
    return best;
}

static void call_witness(const Suspect *witness, Failure *failure) {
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
    bool has_sure_sign = suspect->standing == STANDING_GUILTY || seen & SEEN_GONE;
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
        call_witness(first, failure);
        if (!first->log.merged)
            compare_errors(inquiry, first, failure);
        return;
    }
    failure->cause = cause_without_error(inquiry, first);
    call_witness(inquiry->accuser ? inquiry->accuser : first, failure);
    if (inquiry->accuser)
        failure->log = as_victim(failure->log);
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
        *failure = (Failure){.cause = CAUSE_PREEMPTED, .step = failure->step, .worker_count = inquiry->count};
        failure->seen = SEEN_NOTICE;
        return;
    }
    if (!shows_failure(inquiry, witness))
        return;
    call_witness(witness, failure);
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
    if (is_explained || worker->state != WORKER_ENDED || (has_finished(worker->job) && !(status > 0)))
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
    Inquiry inquiry = open_inquiry(workers, count);
    gather_signs(&inquiry);
    Failure failure = {.step = last_step(workers, count), .worker_count = count};
    failure.seen = inquiry.victim_count ? SEEN_VICTIMS : 0;
    if (count > 1 && !inquiry.standing_counts[STANDING_DIVERGED])
        failure.workers = find_culprits(&inquiry);
    if (failure.workers.count)
        blame_culprits(&inquiry, &failure);
    else
        blame_nobody(&inquiry, &failure);
    if (count == 1)
        explain_lone_end(inquiry.all, &failure);
    free(inquiry.all);
    return failure.cause ? failure : (Failure){0};
}
