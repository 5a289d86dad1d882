// Where a job's Python was found, in so few words that a sample can hold it. The workers of a pod are compared by it.
// It has no other text of the stack: no path, no source code and no arguments.
#pragma once

#include <stdbool.h>

// Whether a job's stack could be read, or why not.
typedef enum {
    STACK_UNSOUGHT,
    STACK_READ,
    STACK_NO_SPY, // py-spy is not installed
    STACK_DENIED, // reading it takes root
    STACK_UNREADABLE,
    STACK_ACCESS_COUNT
} StackAccess;
extern const char *const STACK_ACCESS_NAMES[STACK_ACCESS_COUNT];

// Whether a thread needs the other workers in order to go on.
typedef enum {
    PLACE_UNKNOWN, // a native call, which has no frame, and may be a compiled step
    PLACE_HOST,    // work or a wait on its own host, as in a loader
    PLACE_DEVICE,  // it waits for the TPU, and so for every worker
    PLACE_BARRIER, // it has called for all the workers to meet
    PLACE_KIND_COUNT
} PlaceKind;
extern const char *const PLACE_KINDS[PLACE_KIND_COUNT];

// The innermost frame of the job's own code.
typedef struct {
    char function[48], file[48]; // the file without its folder
    int line;
} CodePlace;

// Where the thread that runs a job was seen. After several looks, each share is the lower of the last two.
typedef struct {
    StackAccess access; // the rest is set only for STACK_READ
    bool in_hang;       // the looks were taken while the job took no steps, and not in a slowdown
    int looks;

    CodePlace most; // where it was most often
    int digest;     // of the calls that lead there, and the same on every worker that is there
    PlaceKind kind;
    int share_pct; // of the samples. It is 0 if the look before found it elsewhere

    CodePlace on_host; // the commonest of its places that are PLACE_HOST
    int host_pct;      // the share of all of those
} StackPlace;
