// What to run on the workers, and the programs that may have to be sent there for it.
#pragma once

#include "payload.h"
#include "source/sampler.h"

typedef struct {
    const char *const *arguments; // the words after "tputop", ending in NULL
    bool sudo;
    Payload tputop, py_spy;
} RemoteTask;

// Opens the task's programs. Close them even if this fails.
bool task_open_programs(RemoteTask *task, bool with_py_spy, Error *error);
void task_close_programs(RemoteTask *task);
// Gives the arguments with which a worker streams its samples. With `with_past` it first sends its recent history.
HostList task_watching_arguments(const SourceOptions *options, bool with_past);
// Gives what such a worker is told first, which is the user's log formats.
Buf task_watching_opening(void);
