// What the steps of the rule in failure.c share. It is private to this folder.
#pragma once

#include "model/failure.h"
#include "model/outcome.h"
#include "model/progress.h"

#include <signal.h>

// How a worker stands by its own log. The later in this list, the more that log tells of a failure.
typedef enum {
    STANDING_ABSENT,    // it has no job
    STANDING_SILENT,    // it has no error
    STANDING_WAITING,   // it has warned that others are missing
    STANDING_STOPPED,   // a signal ended it, which a launcher may have sent once another had failed
    STANDING_VICTIM,    // it has given up on another
    STANDING_DOUBTFUL,  // it has an error that it may have caught, or that another's failure may have caused
    STANDING_OWN_ERROR, // it has a fatal error of its own
    STANDING_DIVERGED,  // it says that the workers ran different programs
    STANDING_COUNT
} Standing;

// One worker, as the rule sees it.
typedef struct {
    const WorkerEvidence *evidence;
    LogFailure log; // without an error that it has got over
    Standing standing;
    unsigned seen; // the signs against it
} Suspect;

// All the workers, and what their logs say together.
typedef struct {
    Suspect *all;
    int count;
    int read_count; // of those whose output is read
    int standing_counts[STANDING_COUNT];
    int victim_count;       // with those that have an error of their own before a victim's
    const Suspect *accuser; // the one whose log says most of the others, or NULL
    bool tasks_are_workers; // as far as anything tells, each task has its worker's number
    bool any_steps, any_finished, any_gave_up;
    bool short_of_total; // some worker knows its total of steps, and still owes some
} Inquiry;

static inline bool is_ended_from_outside(Cause cause) {
    return cause == CAUSE_VANISHED || cause == CAUSE_INTERRUPTED || cause == CAUSE_PREEMPTED;
}

static inline bool is_barrier(Naming naming) {
    return naming == NAMING_BARRIER || naming == NAMING_EXIT_BARRIER;
}

static inline bool has_finished(const Job *job) {
    return job->log.done || progress_is_complete(job->figures);
}

static inline bool is_over(const WorkerEvidence *worker) {
    return worker->is_final || worker->state == WORKER_ENDED;
}

static inline bool tells_of_giving_up(const LogFailure *log) {
    return (log->blame == BLAME_OTHER && log->fatal) || log->followed;
}

static inline bool has_given_up(const Suspect *suspect) {
    return tells_of_giving_up(&suspect->log);
}

static inline Naming naming_of(const Inquiry *inquiry) {
    return inquiry->accuser ? inquiry->accuser->log.naming : NAMING_NONE;
}

// A worker that JAX aborts has the status 134, and one that a launcher ends has 143, so only a kill stands out.
static inline bool was_killed(const Suspect *suspect) {
    return value_or_nan(suspect->evidence->exit_status) == SIGNAL_STATUS + SIGKILL;
}

// failure_standings.c
// Gives each worker its standing. The caller frees `all`.
Inquiry inquiry_open(const WorkerEvidence *workers, int count);
// The same log as a victim's, whose cause is what it can tell of another worker.
LogFailure failure_log_as_victim(LogFailure log);

// failure_signs.c
// Sets each worker's `seen`.
void inquiry_gather_signs(Inquiry *inquiry);

// failure_culprits.c
// The workers to blame, who are at most half of all. It is empty where none can be told.
WorkerSet inquiry_find_culprits(const Inquiry *inquiry);
