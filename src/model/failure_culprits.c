// Picks out the workers to blame, by the surest line of reasoning that singles out any.
#include "failure_inquiry.h"

#include "base/mem.h"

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
    bool is_among_few = 2 * inquiry->standing_counts[STANDING_OWN_ERROR] <= inquiry->read_count;
    return suspect->standing == STANDING_OWN_ERROR && is_among_few;
}

// A worker whose collective fails for want of a peer leaves its work, and so is the first at the exit barrier.
static bool raised_for_lost_peer(const Suspect *suspect) {
    const LogFailure *log = &suspect->evidence->job->log.failure;
    return log->blame == BLAME_OTHER && log->cause == CAUSE_VANISHED && *log->error && !log->merged;
}

// A coordinator that has itself given up on another has only aborted sooner than the rest. Any other that has, while
// some worker is silent, shows that the tasks have other numbers than the workers.
static bool is_pointed_to(const Inquiry *inquiry, const Suspect *suspect) {
    if (is_barrier(naming_of(inquiry)))
        return suspect->seen & (SEEN_NAMED | SEEN_ODD_EXIT) && !raised_for_lost_peer(suspect);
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
    bool job_ended_well = inquiry->any_finished && !inquiry->victim_count;
    if (!(suspect->seen & (SEEN_GONE | SEEN_LOST)) || job_ended_well)
        return false;
    if (inquiry->victim_count || suspect->seen & (SEEN_NOTICE | SEEN_OOM_KILL))
        return true;
    if (!(suspect->seen & SEEN_GONE))
        return false;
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

// Ctrl-C leaves a worker waiting at the exit barrier. If all the others are seen to run, no launcher sent the signal to
// clear up after another. Saved logs cannot show that.
static bool alone_was_interrupted(const Inquiry *inquiry, const Suspect *suspect) {
    if (suspect->standing != STANDING_STOPPED || suspect->log.cause != CAUSE_INTERRUPTED)
        return false;
    for (int i = 0; i < inquiry->count; i++) {
        const WorkerEvidence *worker = inquiry->all[i].evidence;
        if (worker->state != WORKER_RUNNING || worker->is_final || !worker->output_read)
            return false;
    }
    return inquiry->standing_counts[STANDING_SILENT] == inquiry->count - 1;
}

// From the surest to the weakest. Those after the first two yield to an error that most of the workers have.
static Reasoning *const REASONINGS[] = {stopped_answering, has_fatal_error,        is_pointed_to,
                                        alone_was_killed,  went_before_the_others, alone_is_silent,
                                        is_missing,        has_doubtful_error,     alone_was_interrupted};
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

WorkerSet inquiry_find_culprits(const Inquiry *inquiry) {
    int tried = inquiry->standing_counts[STANDING_OWN_ERROR] ? SURE_REASONINGS : COUNT_OF(REASONINGS);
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
