// The profile that the screen shows, and the capture that P asks for. Whatever can block is an errand, so none of
// these calls does, but for the last.
#pragma once

#include "base/background_call.h"
#include "cli/options.h"
#include "source/capture.h"
#include "ui/screen.h"

// Zeroed memory with its options is one that has no profile.
typedef struct {
    const Options *options;
    Profile profile;
    int64_t captured_ms; // when, on the steady clock, or 0 for a file that was opened
    CaptureStatus news;
    BackgroundCall *call;
    CapturePlan plan;
    CaptureControl control;
    int64_t began_ms;
    Notes saved; // printed once the screen is gone
} Profiling;

// `pid` is the selected job's, or 0.
void profiling_ask(Profiling *profiling, const Scene *scene, int pid);
void profiling_confirm(Profiling *profiling);
// Declines the question, ends a capture early, gives up its trace, or dismisses a failure.
void profiling_cancel(Profiling *profiling);
// Takes what its errand has done, and puts the state in the scene. True when a capture has just come to its end.
bool profiling_advance(Profiling *profiling, Scene *scene);
// When it next needs to advance, or NEVER_MS.
int64_t profiling_due_ms(const Profiling *profiling);
// Ends a capture that is under way without waiting for it.
void profiling_stop(Profiling *profiling);
// Waits for that one's trace, says where traces were saved, and frees the rest.
void profiling_finish(Profiling *profiling);
