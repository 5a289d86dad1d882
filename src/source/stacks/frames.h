// Tells from the frames of one Python stack what the thread is doing. The outermost frame comes first.
#pragma once

#include "model/stacks.h"

typedef struct {
    const char *function, *file;
    int line;
} PythonFrame;

// The index of the innermost frame of the user's own code, or failing that of a package that is no framework and does
// nothing that is known. It is -1 if there is neither.
int frames_find_own(const PythonFrame *frames, int count);
StackActivity frames_activity(const PythonFrame *frames, int count);
// What a line of source does by calling native code, which has no frame.
StackActivity frames_activity_of_code(const char *code);
// Whether the frame's file belongs to an installed package.
bool frames_is_installed(const PythonFrame *frame);
// Whether the stack waits as a launcher does for the thread that it has started. `code` is the line of source of its
// innermost frame, or empty.
bool frames_await_thread(const PythonFrame *frames, int count, const char *code);
// Whether the innermost frame waits for another thread.
bool frames_end_in_wait(const PythonFrame *frames, int count);
// Whether the stack waits for another thread to end, or to give its result.
bool frames_join_thread(const PythonFrame *frames, int count);
// Whether the thread needs the other workers in order to go on. `code` is as for frames_await_thread, and `is_jax` says
// that the job's framework is JAX. In doubt it is PLACE_UNKNOWN, since only PLACE_HOST gets a worker blamed.
PlaceKind frames_place_kind(const PythonFrame *frames, int count, const char *code, bool is_jax);
