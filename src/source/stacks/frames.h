// What the frames of one Python stack say.
#pragma once

#include "model/stacks.h"

#include <stdio.h>

typedef struct {
    const char *function, *file;
    int line;
} PythonFrame;

// frames.c. Frames come outermost first.

// The innermost frame of the user's own code, or failing that of no framework. -1 if there is none.
int frames_find_own(const PythonFrame *frames, int count);
StackActivity frames_activity(const PythonFrame *frames, int count);
// For a line that calls native code, which has no frame.
StackActivity frames_activity_of_code(const char *code);

bool frames_is_installed(const PythonFrame *frame);
// Whether the stack waits as a launcher does for the thread that it has started. `code` is that of its innermost
// frame, or empty.
bool frames_await_thread(const PythonFrame *frames, int count, const char *code);

// threads.c

typedef struct {
    char label[128]; // "thread (107): ThreadPoolExecutor-0_0"
    unsigned long long id;
    unsigned signs;
    int stacks;
} PythonThread;

typedef struct {
    PythonThread *items;
    int count;
} PythonThreads;

// Takes in one stack of a thread other than the main one.
void threads_note(PythonThreads *threads, const char *label, const PythonFrame *frames, int count);
// The one that looks most like the job's own loop, or NULL.
const PythonThread *threads_worker(const PythonThreads *threads);

// tally.c

// Adds up py-spy's raw format for the main thread, or for the one that it waits for.
// Source files are read under `files_root`, unless changed after `started_wall_s`.
void tally_read(Stacks *stacks, FILE *raw, const char *files_root, double started_wall_s);
