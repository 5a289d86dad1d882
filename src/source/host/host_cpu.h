// The CPU that all visible processes use together. A job that prepares its data holds no chip yet, so this is a sign of
// life for a hook that would stop an unused TPU.
#pragma once

#include "local.h"

typedef struct {
    Value cpu_pct;   // of one core
    double total_s;  // the processes' CPU time at the last reading
    int64_t read_ms; // on the steady clock
} HostCpu;

// It reads every process, and so does that only while the Want bits in `details` say that a hook waits on it.
void host_cpu_tick(HostCpu *cpu, const char *root, unsigned details);
