// The thread that polls the sources, keeps the model and feeds the recording, the hooks and the shared state.
#pragma once

#include "live/past.h"
#include "live/recorder.h"
#include "model/keyframes.h"

typedef struct {
    Plan plan;
    Shared shared;
    Recorder recorder;
    Keyframes *keyframes; // for rewinding a dashboard, or NULL
    Past *past;           // the history that the run starts from, or NULL
    Model *model;         // the thread's own until it has been stopped
    int64_t origin_ms;    // where the run's clock starts
    // The run time and the exit status of a wrapped command. Set them before stopping the thread, for its last sample.
    Value command_s, command_status;
    pthread_t thread;
    bool running;
} Collector;

// Opens the recording, if one is asked for. Free the collector even when it fails.
bool collector_init(Collector *collector, Plan plan, Error *error);
// Starts the thread. If it cannot, the shared stage says so.
void collector_start(Collector *collector);
// Starts the thread, and returns once it has its first sample, or has failed.
void collector_start_and_wait(Collector *collector);
// Ends the thread, prints its remaining notices and any failure, and gives the exit status.
int collector_stop(Collector *collector);
// Ends the thread, and prints nothing. Returns false if the run has failed.
bool collector_stop_quietly(Collector *collector, Error *failure);
void collector_free(Collector *collector);
// Starts the thread, and stops it once its first sample is in `collector->model`. Gives the exit status.
int collector_once(Collector *collector);
