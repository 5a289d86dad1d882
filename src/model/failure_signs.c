// Gathers the signs against each worker: what the others' logs say of it, and how it went.
#include "failure_inquiry.h"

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
    bool logs_account_for_all = exiting == log->arrived && inquiry->count == log->awaited;
    if (!logs_account_for_all || 2 * exiting == inquiry->count)
        return;
    for (int i = 0; i < inquiry->count; i++) {
        Suspect *suspect = &inquiry->all[i];
        bool is_odd = was_exiting(suspect) == (2 * exiting < inquiry->count);
        if (is_odd)
            suspect->seen |= SEEN_ODD_EXIT;
        else
            suspect->seen &= ~(unsigned)SEEN_NAMED;
    }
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
    bool was_read_to_its_end = worker->output_read && is_over(worker) && worker->state != WORKER_UNSEEN;
    if (inquiry->victim_count && was_read_to_its_end)
        seen |= SEEN_LOG_STOPS;
    if (worker->oom_killed)
        seen |= SEEN_OOM_KILL;
    if (worker->given_notice || suspect->log.given_notice)
        seen |= SEEN_NOTICE;
    return seen;
}

void inquiry_gather_signs(Inquiry *inquiry) {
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
