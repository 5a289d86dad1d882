// The causes of a failure, and what one worker's log says of its own. This travels in recordings, so it holds none of
// the log's words but an error's type and a file's name, which are checked to look like those.
#pragma once

#include "model/figure.h"

typedef enum {
    CAUSE_NONE,
    CAUSE_EXCEPTION,     // the job's own Python error
    CAUSE_CRASH,         // a segfault, an abort, or a status that nothing explains
    CAUSE_OUT_OF_MEMORY, // HBM, VMEM or SMEM
    CAUSE_HOST_OUT_OF_MEMORY,
    CAUSE_DISK_FULL,
    CAUSE_STORAGE, // a bucket or a hub refused
    CAUSE_TPU_IN_USE,
    CAUSE_HALTED,   // a core, a chip or a link stopped
    CAUSE_MISMATCH, // workers ran different programs
    CAUSE_VANISHED, // it went without a word
    CAUSE_PREEMPTED,
    CAUSE_INTERRUPTED,
    CAUSE_NEVER_STARTED,
    CAUSE_UNEVEN_STEPS, // it left early, or went on alone
    CAUSE_TIMEOUT,      // a barrier ran out, and nothing says why
    CAUSE_BLOCKED,
    CAUSE_SLOW,
    CAUSE_COUNT
} Cause;
extern const char *const CAUSE_NAMES[CAUSE_COUNT];

// Whom an error blames.
typedef enum {
    BLAME_NONE,
    BLAME_WRITER,   // the worker that logged it
    BLAME_EITHER,   // its writer, unless another worker explains it better
    BLAME_OTHER,    // its writer is a victim
    BLAME_DIVERGED, // the workers as a group
    BLAME_COUNT
} Blame;
extern const char *const BLAME_NAMES[BLAME_COUNT];

// Why a log names other workers. All but NAMING_HOST give the numbers of tasks of JAX's distributed service, which
// need not be those of workers.
typedef enum {
    NAMING_NONE,
    NAMING_HEARTBEAT,    // they stopped sending heartbeats
    NAMING_RESTARTED,    // they connected a second time
    NAMING_COORDINATOR,  // task 0 no longer answers
    NAMING_BARRIER,      // they did not reach a barrier, and may well be the victims
    NAMING_EXIT_BARRIER, // the same for the barrier at which each task waits as it exits
    NAMING_HOST,         // libtpu could not reach the host whose name ends in this worker's number
    NAMING_COUNT
} Naming;
extern const char *const NAMING_NAMES[NAMING_COUNT];

#define ERROR_TYPE_SIZE 48
#define WHERE_SIZE 64
#define NAMED_SIZE 48

// What a log says of the trouble that no progress has followed. Zeroed memory says nothing.
typedef struct {
    Cause cause; // for a victim, what seems to have happened to another worker
    Blame blame;
    bool fatal;                  // it is no warning, and no traceback that the job may have caught
    bool followed;               // a victim's lines came after an error of its own
    char error[ERROR_TYPE_SIZE]; // its type, such as "ValueError", or ""
    char where[WHERE_SIZE];      // the job's own innermost line, such as "data.py:28", or ""
    int line;                    // the number of the log's line, from 1, or 0 where that is not known

    Naming naming;
    char named[NAMED_SIZE]; // as many of the numbers as fit, as in "0,3"
    int arrived, awaited;   // how many tasks reached a barrier and how many it has, or 0
    Value first_task;       // at that barrier
    bool at_exit;           // it had left its work, and waited for the others to exit

    // These stand although progress has followed.
    bool coordinates;  // it is task 0
    bool given_notice; // it has lately caught a SIGTERM, as it does when it is about to be preempted

    // These are set by whoever splits a log that a launcher has merged. Where its lines do not say who wrote them, each
    // worker gets the facts of the whole log, marked as `merged`.
    bool merged;
    Value exit_status; // as the launcher reports it
} LogFailure;

bool log_failure_same(const LogFailure *a, const LogFailure *b);
