// How far the capture of a profile has come, as the screen tells it.
#pragma once

#include "base/error.h"

typedef enum {
    CAPTURE_NONE,
    CAPTURE_PLANNING, // nothing connects until the question has been answered
    CAPTURE_ASKING,
    CAPTURE_RUNNING,
    CAPTURE_ENDING, // it was ended early, and its trace is awaited
    CAPTURE_ANALYSING,
    CAPTURE_FAILED,
} CaptureStage;

// Zeroed memory means that no capture is under way.
typedef struct {
    CaptureStage stage;
    Error words; // the question, or the failure
    Notes terms; // the costs and the risks
    double elapsed_s, duration_s, received_bytes;
} CaptureStatus;

// Whether the capture may be slowing the job down now. `status` may be NULL.
static inline bool capture_touches_job(const CaptureStatus *status) {
    return status && (status->stage == CAPTURE_RUNNING || status->stage == CAPTURE_ENDING);
}
