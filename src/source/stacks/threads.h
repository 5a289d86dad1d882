// Finds which thread runs the job, where a launcher keeps the main one waiting.
#pragma once

#include "frames.h"

typedef struct {
    char label[128]; // as py-spy gives it: "thread (107): ThreadPoolExecutor-0_0"
    unsigned long long id;
    unsigned signs; // a bit for each thing that it was seen to do
    int stacks;     // how many different ones it had
} PythonThread;

typedef struct {
    PythonThread *items; // the caller frees them
    int count;
} PythonThreads;

// Takes in one stack of a thread other than the main one.
void threads_note(PythonThreads *threads, const char *label, const PythonFrame *frames, int count);
// The thread that looks most like the job's own loop, or NULL if none does.
const PythonThread *threads_worker(const PythonThreads *threads);
