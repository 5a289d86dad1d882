// Writes where a job's main thread spends its time, or where each worker of a pod is, as text or JSON.
#pragma once

#include "base/error.h"
#include "export/snapshot.h"
#include "model/holdup.h"
#include "model/stacks.h"

void stacks_write(Format format, const Stacks *stacks, Buf *out);
// Writes the members of that JSON by which a worker is compared with others.
void stacks_write_place(const Stacks *stacks, Buf *out);

// What is known of one worker's stack, beside its signs.
typedef struct {
    const char *name;
    Value own_number; // as the worker itself gives it
    StackCalls calls;
    Error fault; // why there is no stack, or ""
} WorkerStack;

typedef struct {
    WorkerStack *stacks;
    WorkerSigns *signs;
    int count;
} PodStacks;

// Reads the JSON that stacks_write has printed on a worker, which is untrusted.
void stacks_read_worker(const char *printed, WorkerStack *stack, WorkerSigns *signs);
// Writes the verdict, and then the workers in groups, the odd ones first.
void stacks_write_pod(Format format, const PodStacks *pod, Buf *out);
