// Finds the port of a job's profiler server, without calling any: a stray call to another of its ports can end a job.
#pragma once

#include "source/subject.h"

#define JAX_PORT 9999
#define TORCH_XLA_PORT 9012

// Why no port was found. It adds up over several processes.
typedef struct {
    bool hidden;     // A process's descriptors cannot be read.
    int shared_port; // a profiler's port on which several processes listen, or 0
} PortSearchFailure;

// A port that is known to be a profiler's and on which this process alone listens, or 0.
int capture_find_port(const JobProcess *subject, const char *root, PortSearchFailure *failure);
