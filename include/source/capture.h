// Captures a profile from a job's profiler server. That can harm the job, so a plan comes first: it connects to
// nothing, and holds what the user must be told before saying yes. Both steps block.
#pragma once

#include "base/clock.h"
#include "net/address.h"
#include "source/subject.h"

#include <stdatomic.h>

#define CAPTURE_USUAL_MS (2 * SECOND_MS)
#define CAPTURE_LONGEST_MS MINUTE_MS

// It holds no pointer, so that a background call can take a copy of it.
typedef struct {
    char root[1024];                    // the sysroot, or empty
    char profiler[HOST_NAME_SIZE + 16]; // the address that the user named, "off", or empty
    int pid;                            // of the job, or 0 to find one
    int64_t duration_ms;
} CaptureRequest;

typedef struct {
    CaptureRequest request;
    Address address;
    JobProcess subject; // whose server it is; zeroed where that is not known
    bool host_tracing;  // The host is traced too, which is safe only with a new jaxlib.
    Error target;       // as in "2 s from process 7 (train.py) at localhost:9999"
    Error question;     // to which the user must say yes
    Notes terms;        // the costs and the risks
} CapturePlan;

// It is shared with another thread, or with a signal handler.
typedef struct {
    int wake_fd;
    atomic_int stops; // The first ends the session and keeps its trace, and the second hangs up.
    _Atomic int64_t received_bytes;
} CaptureControl;

typedef struct {
    char path[1024]; // of the trace
    Notes notes;     // what went otherwise than planned
} CaptureResult;

// Finds the profiler's server, and writes what the user must be told.
bool capture_plan(const CaptureRequest *request, CapturePlan *plan, Error *error);
// Saves the trace under ./plugins/profile. Whatever part of one came is kept, and counts as success.
bool capture_run(const CapturePlan *plan, CaptureControl *control, CaptureResult *captured, Error *error);
// Counts one more stop. It is safe in a signal handler.
void capture_stop(CaptureControl *control);
// Checks the value of --source profiler=.
bool capture_check_address(const char *text, Error *error);
