// The profile that the screen shows, and the capture that the P key asks for. A capture is planned, run and analysed in
// three background calls, so only profiling_finish can block.
#pragma once

#include "base/background_call.h"
#include "cli/options.h"
#include "source/capture.h"
#include "ui/screen.h"

// To start with no profile, set `options` and leave the rest zero.
typedef struct {
    const Options *options;
    Profile profile;
    int64_t captured_ms; // when the profile was captured, on the steady clock, or 0 if it came from a file
    CaptureStatus status;
    BackgroundCall *call; // the one under way, or NULL
    CapturePlan plan;
    CaptureControl control;
    int64_t began_ms; // when the latest capture began, on the steady clock
    Notes saved;      // where traces were saved, to be printed once the screen is gone
} Profiling;

// Plans a capture, after which the screen asks the user whether to go ahead. `pid` is the selected job's, or 0.
void profiling_ask(Profiling *profiling, const Scene *scene, int pid);
// Starts the capture that the screen is asking about.
void profiling_confirm(Profiling *profiling);
// Depending on the stage, it declines the question, ends a capture early, gives up its trace, or dismisses a failure.
void profiling_cancel(Profiling *profiling);
// Takes the result of a background call that has finished, and puts the state in the scene.
// Returns true when a capture has just succeeded or failed.
bool profiling_advance(Profiling *profiling, Scene *scene);
// When profiling_advance should next be called, on the steady clock, or NEVER_MS.
int64_t profiling_due_ms(const Profiling *profiling);
// Ends a capture that is under way, without waiting for its trace.
void profiling_stop(Profiling *profiling);
// Waits for the trace of a capture that was ended, prints where traces were saved, and frees the rest.
void profiling_finish(Profiling *profiling);
