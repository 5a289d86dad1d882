// What a front end asks the sources for beyond the usual. Costly calls are made only while they are wanted.
#pragma once

#include "model/output_lines.h"

typedef enum {
    WANT_DEVICE = 1 << 0,
    WANT_PROCESSES = 1 << 1,
    WANT_CORES = 1 << 2,
    WANT_HLO_LOCATION = 1 << 3,
    WANT_NETWORK = 1 << 4,
    WANT_INPUT = 1 << 5,
    WANT_THREADS = 1 << 6,     // the job's busiest thread would settle a finding
    WANT_FRESH_SIGNS = 1 << 7, // a hook is about to act because there is no sign of life
    WANT_OPEN = 1 << 8,        // a remote host is on screen
    WANT_SIGNS = 1 << 9,       // such a hook is waiting, so traffic and the rest of a slice matter
    WANT_OUTPUT = 1 << 10,     // the last lines of a job are on screen
    WANT_HANG_SIGNS = 1 << 11, // a pod has hung, so every worker's stack and cores are compared
    WANT_SLOW_SIGNS = 1 << 12, // a pod has slowed down, so every worker's stack is
} Want;

// These wants go to every worker of a pod, open on the screen or not.
#define WANTS_OF_COMPARISON (WANT_HANG_SIGNS | WANT_SLOW_SIGNS)
// These wants ask nothing of a runtime for a view.
#define WANTS_OF_HOST (WANT_THREADS | WANT_FRESH_SIGNS | WANT_SIGNS | WANT_OUTPUT | WANTS_OF_COMPARISON)

typedef struct {
    unsigned details;     // Want bits
    int host;             // the host that is open in detail, or -1
    OutputRequest output; // the job of WANT_OUTPUT
} Wants;

static inline bool wants_same(Wants a, Wants b) {
    bool same_job =
        a.output.serial == b.output.serial && a.output.id == b.output.id && a.output.ended_ms == b.output.ended_ms;
    return a.details == b.details && a.host == b.host && same_job;
}
