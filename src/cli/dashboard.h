// The event loop of the screen, live or in a replay. It only reads what the worker thread publishes, which is the
// collector or a replay's scanner.
#pragma once

#include "cli/options.h"
#include "live/recorder.h"
#include "profiling.h"
#include "replay/playback.h"
#include "ui/theme.h"

// Whether standard output is a terminal on which a screen can be drawn.
bool dashboard_possible(void);
bool dashboard_open_terminal(const Options *options, const Theme *theme, Error *error);
// Acts on a Ctrl-Z or a continuation. Call it before each frame.
void dashboard_follow_job_control(void);
// Runs until the user leaves or the worker ends, and gives the terminal back. `recorder` is NULL in a replay.
// A scene that is opened from the list of TPUs finds the terminal open, and only suspends it unless the user quits.
// The caller calls profiling_finish afterwards, once its recording is safe.
bool dashboard_run(const Options *options, const Theme *theme, Shared *shared, Playback *playback, Recorder *recorder,
                   Profiling *profiling, Error *error);
