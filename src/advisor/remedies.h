// All advice comes from one table. Each row is a cure, with the findings that it cures and the facts under which it
// fits.
#pragma once

#include "model/model.h"

// The facts that decide which cures fit, one bit each.
typedef enum {
    // These are about the job. A server has no framework here, since a framework's cures are for training.
    IS_SERVER = 1 << 0,
    IS_JAX = 1 << 1,
    IS_TORCH = 1 << 2, // with one of the next two, where its name says which
    IS_TORCH_XLA = 1 << 3,
    IS_TORCH_TPU = 1 << 4,
    IS_TENSORFLOW = 1 << 5,
    IS_NO_JOB = 1 << 6, // the finding is the whole run's

    // These are about its host.
    ON_GKE = 1 << 7,
    ON_KAGGLE = 1 << 8,
    ON_COLAB = 1 << 9,
    ON_TPU_API = 1 << 10,
    ON_SLICE = 1 << 11,
    ON_LISTED_WORKER = 1 << 12, // its index in the slice is known
    ON_FOUR_CORES = 1 << 13,
    ON_EIGHT_CORES = 1 << 14,
    ON_NARROW_MXU = 1 << 15,
    ON_WIDE_MXU = 1 << 16,
    IN_CONTAINER = 1 << 17,

    // Only the rule knows these, and it puts them in its claim's `signs`.
    SIGN_INPUT = 1 << 18,     // the job may be waiting for its input
    SIGN_DISPATCH = 1 << 19,  // the host may be too slow to send it programs
    SIGN_UNMETERED = 1 << 20, // Grain or Orbax, which could confirm it, does not report
    SIGN_ALL_SEEN = 1 << 21,  // no other job can be at work on the host, seen or hidden
    SIGN_ORPHANS = 1 << 22,   // the holders are workers whose parent has gone
    SIGN_HANGS = 1 << 23,     // the runtime times out
    SIGN_LOCAL_ADDRESSES = 1 << 24,
    SIGN_SUSPENDED = 1 << 25, // a signal has stopped the job
    SIGN_NOT_SAVES = 1 << 26, // the stops are known to be something else
    SIGN_NOT_COMPILES = 1 << 27,
    SIGN_LONG_STOPS = 1 << 28,
    SIGN_FULL_CACHE = 1 << 29,
    SIGN_VMEM = 1 << 30,
    SIGN_STACKS_SEEN = 1U << 31, // the cause was seen in the job's stacks, so it need not be looked for
    SIGN_PROFILED = UINT64_C(1) << 32,
    SIGN_COLLECTIVES = UINT64_C(1) << 33,
    SIGN_OUTCOME_KNOWN = UINT64_C(1) << 34,
    SIGN_ONLY_VICTIMS = UINT64_C(1) << 35, // every error that was read says that another worker failed first
    SIGN_SENDS = UINT64_C(1) << 36,        // sends and receives, of which a trace does not say the far end
    SIGN_OTHERS_WAIT = UINT64_C(1) << 49,  // for a worker that has failed
    ON_POD = UINT64_C(1) << 50,            // its workers are watched together
    ON_WHOLE_POD = UINT64_C(1) << 51,      // and none is known to be left out
    SIGN_WORKERS_COMPARED = UINT64_C(1) << 52,
    SIGN_POLLED_POD = UINT64_C(1) << 53, // its workers give only gauges, and so no stacks
    SIGN_NO_SPY = UINT64_C(1) << 54,
    SIGN_STACKS_DENIED = UINT64_C(1) << 55,
    SIGN_STRAGGLES = UINT64_C(1) << 56, // the worker is slow, and not blocked
    SIGN_LINK_LOST = UINT64_C(1) << 62, // only the way to the workers is known to have failed
} RemedyFact;

typedef struct {
    FindingSet findings;
    uint64_t when;    // it fits if all of these facts hold
    uint64_t unless;  // and none of these
    const char *text; // a line to paste comes last, with no full stop
} Remedy;

// remedy_table.c
extern const Remedy REMEDIES[];
extern const int REMEDY_COUNT;

// A failure's cures go by its cause, and come before those that fit any failure.
typedef struct {
    unsigned causes; // a bit for each
    uint64_t unless;
    const char *text;
} FailureCure;

// failure_cures.c
extern const FailureCure FAILURE_CURES[];
extern const int FAILURE_CURE_COUNT;

// Adds the cures that fit to a claim's steps. `job` is NULL for the whole run's.
void remedies_prescribe(const Model *model, const JobTrack *job, Finding *claim);
// These do the same for a job that is in no model, where nothing is known of the host, or only its generation.
void remedies_prescribe_for(const Job *job, Finding *claim);
void remedies_prescribe_on(const Job *job, const char *accelerator, Finding *claim);
