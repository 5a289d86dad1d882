// Why a job failed, and on a pod which workers broke it. One pure rule decides that from each worker's evidence, so a
// live run, a replay and a report of saved logs agree. The model keeps the answer in JobRecord.failure.
#pragma once

#include "model/attempt.h"
#include "model/worker_set.h"

// All that the rule knows of one worker. A job on one host is a pod of one.
typedef struct {
    int number;
    WorkerState state;
    const Job *job;    // with what its log says in `log.failure`
    Value exit_status; // as a shell gives it
    bool output_read;  // so that the lack of an error in it means something
    bool went_first;   // its job was seen to end, or its host was lost, well before most of the others
    bool outlived;     // the others trained on after its error, or after it went out of sight
    bool oom_killed;   // its kernel killed a process for want of memory
    bool given_notice; // that it is about to be preempted
    bool is_final;     // no more is to come of it, as of a log that is read afterwards
} WorkerEvidence;

// The signs that a verdict rests on. It is confirmed when two of them agree.
enum {
    SEEN_OWN_ERROR = 1 << 0,  // the culprit's log has an error of its own
    SEEN_LOG_STOPS = 1 << 1,  // its log lacks the fatal line that the others have
    SEEN_GONE = 1 << 2,       // its process was seen to end first
    SEEN_LOST = 1 << 3,       // its host went out of sight as the steps stopped
    SEEN_ABSENT = 1 << 4,     // it has no job, or no log
    SEEN_NAMED = 1 << 5,      // another's log names it
    SEEN_ODD_STATUS = 1 << 6, // it alone was killed
    SEEN_ODD_EXIT = 1 << 7,   // it was exiting while the others worked, or the reverse
    SEEN_OOM_KILL = 1 << 8,
    SEEN_NOTICE = 1 << 9,
    SEEN_VICTIMS = 1 << 10, // others logged the errors of victims
};

// The rule's verdict. Zeroed memory, whose cause is CAUSE_NONE, says that nothing has failed.
typedef struct {
    Cause cause;
    bool confirmed; // else it is only likely
    unsigned seen;
    Value step;         // the last that any worker logged
    WorkerSet workers;  // those to blame. It is empty on one host, and where none is to blame or none can be told
    WorkerSet victims;  // those that followed them
    int worker_count;   // all that the rule was given
    int erring_count;   // those with an error of their own
    bool errors_differ; // among those
    int witness;        // the number of the worker whose log tells most
    LogFailure log;     // what that log says. Its error, place and line are the failure's
} Failure;

// What the evidence says, if there is no more to come. The caller waits until it has settled.
Failure failure_decide(const WorkerEvidence *workers, int count);

// These append to a text of `size` bytes.
// The whole verdict: "Failed at step 11: worker 2 raised ValueError at data.py:28. Workers 0, 1 and 3 followed it."
void failure_tell(const Failure *failure, char *text, size_t size);
// Only what happened, with no capital and no full stop: "worker 2 raised ValueError at data.py:28".
void failure_tell_cause(const Failure *failure, char *text, size_t size);
// The signs that it rests on, as whole sentences.
void failure_tell_evidence(const Failure *failure, char *text, size_t size);
// What one worker's log says of it, with no subject: "raised ValueError at data.py:28", or "gave up on task 2, which
// stopped sending heartbeats". It appends nothing for a log with no trouble.
void failure_tell_log(const LogFailure *log, char *text, size_t size);

// Writes "failure", which is null for NULL or for no failure.
void failure_write_json(const Failure *failure, Buf *out);
// The same for a hang or a straggler, whose sentence is its finding's.
void failure_write_json_as(const Failure *failure, const char *summary, Buf *out);
