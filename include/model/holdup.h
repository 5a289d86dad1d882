// Finds the workers that hold up a pod which has hung or slowed down. One pure rule decides that from each worker's
// signs, so a live run, a replay and `tputop stacks` agree.
#pragma once

#include "model/failure.h"

// What all of a worker's cores have stood at over two readings.
typedef struct {
    bool known;
    int64_t launch;
    const char *program; // its fingerprint
    bool has_queue;      // further programs wait to run
} CoreStanding;

// All that the rule knows of one worker.
typedef struct {
    int number;     // or -1 for one that is only counted
    bool suspended; // by a signal
    StackPlace stack;
    CoreStanding cores;
    Value input_wait_pct; // as Grain reports it
} WorkerSigns;

typedef enum { HOLDUP_UNTOLD, HOLDUP_BY_SUSPENSION, HOLDUP_BY_STACK, HOLDUP_BY_CORES } HoldupSign;

typedef struct {
    Cause cause; // CAUSE_BLOCKED or CAUSE_SLOW, or CAUSE_NONE where nobody can be named
    HoldupSign sign;
    bool confirmed;
    WorkerSet workers, waiting; // those at fault, and those that are seen to wait for them
    char where[WHERE_SIZE];     // as in "data.py:31", or ""
    char words[180];            // "worker 1 is in load_batch (data.py:31), and the other 15 wait for it", or ""
    char evidence[260];         // whole sentences. Where nobody is named they say what is known, if anything is
} Holdup;

Holdup holdup_in_hang(const WorkerSigns *workers, int count);
Holdup holdup_in_slowdown(const WorkerSigns *workers, int count);

// Workers whose stacks were at one place.
typedef struct {
    int first; // the index of the first of them
    WorkerSet workers;
} StackGroup;

// Groups the workers whose stacks were read, the smallest group first. The caller frees the groups.
StackGroup *holdup_group(const WorkerSigns *workers, int count, int *group_count);
