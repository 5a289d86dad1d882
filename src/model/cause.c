#include "model/cause.h"

#include "base/text.h"

const char *const CAUSE_NAMES[CAUSE_COUNT] = {
    [CAUSE_NONE] = "none",
    [CAUSE_EXCEPTION] = "exception",
    [CAUSE_CRASH] = "crash",
    [CAUSE_OUT_OF_MEMORY] = "out-of-memory",
    [CAUSE_HOST_OUT_OF_MEMORY] = "host-out-of-memory",
    [CAUSE_DISK_FULL] = "disk-full",
    [CAUSE_STORAGE] = "storage",
    [CAUSE_TPU_IN_USE] = "tpu-in-use",
    [CAUSE_HALTED] = "halted",
    [CAUSE_MISMATCH] = "mismatch",
    [CAUSE_VANISHED] = "vanished",
    [CAUSE_PREEMPTED] = "preempted",
    [CAUSE_INTERRUPTED] = "interrupted",
    [CAUSE_NEVER_STARTED] = "never-started",
    [CAUSE_UNEVEN_STEPS] = "uneven-steps",
    [CAUSE_TIMEOUT] = "timeout",
    [CAUSE_BLOCKED] = "blocked",
    [CAUSE_SLOW] = "slow",
};

const char *const BLAME_NAMES[BLAME_COUNT] = {"none", "cause", "either", "victim", "diverged"};
const char *const NAMING_NAMES[NAMING_COUNT] = {"none",    "heartbeat",    "restarted", "coordinator",
                                                "barrier", "exit-barrier", "host"};

static bool errors_are_same(const LogFailure *a, const LogFailure *b) {
    bool kinds_are_same = a->cause == b->cause && a->blame == b->blame && a->fatal == b->fatal;
    bool places_are_same = text_equal(a->where, b->where) && a->line == b->line;
    return kinds_are_same && places_are_same && text_equal(a->error, b->error);
}

static bool names_are_same(const LogFailure *a, const LogFailure *b) {
    bool barriers_are_same =
        a->arrived == b->arrived && a->awaited == b->awaited && value_same(a->first_task, b->first_task);
    return barriers_are_same && a->naming == b->naming && text_equal(a->named, b->named);
}

static bool circumstances_are_same(const LogFailure *a, const LogFailure *b) {
    bool ends_are_same =
        a->followed == b->followed && a->at_exit == b->at_exit && value_same(a->exit_status, b->exit_status);
    bool writers_are_same = a->coordinates == b->coordinates && a->merged == b->merged;
    return ends_are_same && writers_are_same && a->given_notice == b->given_notice;
}

bool log_failure_same(const LogFailure *a, const LogFailure *b) {
    return errors_are_same(a, b) && names_are_same(a, b) && circumstances_are_same(a, b);
}
