// Saves a trace as it comes, in plugins/profile/RUN/HOST.xplane.pb, where XProf looks for it.
#pragma once

#include "source/capture.h"

#define CAPTURE_FOLDER "plugins/profile"

typedef struct {
    char session[48];          // the RUN of the path, which also names the profiler's session
    char host[HOST_NAME_SIZE]; // the HOST of the path
    char *root;                // the absolute path of CAPTURE_FOLDER
    char folder[128];          // the run's
    char path[512];            // that the trace gets when it is whole
    char draft[1024];          // that it has until then
    int fd;
    int64_t bytes;

    int first_errno;     // of the first write that failed
    int fallbacks_tried; // how many other folders have been tried since
    bool moved;          // The draft is in one of those.
    bool cut;            // Some of the trace could not be saved anywhere.

    // These say which folders were not there before.
    bool made_plugins, made_profile, made_run;
} TraceFile;

// Makes the run's folder and a file in it, so that no capture is made that could not be kept. Even after a failure the
// file must be closed.
bool trace_file_open(TraceFile *file, const CapturePlan *plan, Error *error);
// On a full disk it moves the trace to a temporary folder. Returns false when no place has room.
bool trace_file_add(TraceFile *file, const char *bytes, size_t length);
// Gives the file its name, and puts that in `captured`. Returns false if nothing has been written.
bool trace_file_finish(TraceFile *file, CaptureResult *captured);
// Also removes the file and the folders that have stayed empty.
void trace_file_close(TraceFile *file);
