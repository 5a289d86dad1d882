// What a front end asks the sources for beyond the usual. Costly calls are made only while they are wanted.
#pragma once

typedef enum {
    WANT_DEVICE = 1 << 0,
    WANT_PROCESSES = 1 << 1,
    WANT_CORES = 1 << 2,
    WANT_HLO_LOCATION = 1 << 3,
    WANT_NETWORK = 1 << 4,
    WANT_INPUT = 1 << 5,
    WANT_THREADS = 1 << 6,      // the job's busiest thread would settle a finding
    WANT_FRESH_OWNERS = 1 << 7, // a hook is about to act on there being none
    WANT_OPEN = 1 << 8,         // a remote host is on screen
} Want;

typedef struct {
    unsigned details; // Want bits
    int host;         // the one that is open in detail, or -1
} Wants;
