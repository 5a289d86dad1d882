// An attempt is one launch of a job on all the workers of a pod. It has one JobTrack, whose host is EVERY_HOST, and the
// rules and views treat it like any job. Beneath it, each worker keeps its own job.
#pragma once

#include "model/sample.h"

typedef enum {
    WORKER_JOBLESS, // it has had no job in this attempt
    WORKER_RUNNING,
    WORKER_UNSEEN, // its job ran when tputop lost sight of it, and may well run on
    WORKER_ENDED,  // its job was seen to be gone
} WorkerState;

// A worker's part in the pod's latest attempt. It stands after that attempt has ended, until the next begins.
typedef struct {
    WorkerState state;
    // As last seen. Its figures are those of its own devices, processes and output, so it has no time left and no cost.
    Job job;
    bool had_chips;
    int64_t first_ms, last_ms; // when it was first and last seen to run
    int64_t trouble_ms;        // when its log's error last changed, or it ended or went out of sight; else 0
    double trouble_step;       // the attempt's step by then, or NaN
    bool outlived;             // the others have trained on since
    bool oom_killed;           // its kernel killed a process for want of memory, and it has taken no step since
} WorkerJob;

// Whether the worker's job has not been seen to end.
static inline bool worker_may_run(const WorkerJob *worker) {
    return worker->state == WORKER_RUNNING || worker->state == WORKER_UNSEEN;
}
