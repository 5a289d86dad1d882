// The state that a worker thread publishes and the front end reads. The worker is the collector, or a replay's scanner.
// The lock is held only to copy or swap.
#pragma once

#include "base/error.h"
#include "model/model.h"
#include "model/wants.h"

#include <pthread.h>
#include <stdatomic.h>

#define NOTICE_LIMIT 16

// How far the worker has come. It is starting until it has its first sample.
typedef enum { STAGE_STARTING, STAGE_RUNNING, STAGE_ENDED, STAGE_FAILED } Stage;

typedef struct {
    int front_fd, worker_fd; // each wakes that side
    atomic_bool stopping;
    _Atomic Stage stage;
    Error failure; // set before the stage becomes STAGE_FAILED

    pthread_mutex_t lock; // guards all below
    Model *model;
    bool model_is_new; // the front end has yet to take it
    Buf output;        // snapshots that wait to be printed
    Wants wants;
    OutputLines lines;           // of the job that is wanted, and otherwise empty
    Error notices[NOTICE_LIMIT]; // oldest first
    int notice_count;
} Shared;

void shared_init(Shared *shared, const Settings *settings);
void shared_free(Shared *shared);

// The worker calls these. Each one that changes something wakes the front end.

void shared_publish(Shared *shared, const Model *model);
// Queues text to be printed. Returns false, and adds nothing, when the reader has fallen too far behind.
bool shared_print(Shared *shared, const Buf *text);
// Queues a message for the user. It is dropped if NOTICE_LIMIT are waiting.
PRINTF_LIKE(2) void shared_notify(Shared *shared, const char *format, ...);
// Lines that are no longer wanted are dropped.
void shared_publish_lines(Shared *shared, const OutputLines *lines);
void shared_set_stage(Shared *shared, Stage stage);
Wants shared_wants(Shared *shared);
// Whether the front end or a signal has asked the worker to stop.
bool shared_stopping(const Shared *shared);

// The front end calls these.

// Whether the worker has ended, by itself or by a failure.
bool shared_has_ended(const Shared *shared);
// If there is a new model, swaps it with the caller's and returns true.
bool shared_take_model(Shared *shared, Model **model);
// Replaces `output` with the text that waits to be printed, and returns whether there is any.
bool shared_take_output(Shared *shared, Buf *output);
void shared_copy_lines(Shared *shared, OutputLines *lines);
// Takes the oldest notice, and returns whether there was one.
bool shared_take_notice(Shared *shared, Error *notice);
// Takes every notice, and prints it on standard error.
void shared_print_notices(Shared *shared);
void shared_set_wants(Shared *shared, Wants wants);
// Asks the worker to stop, without waiting for it.
void shared_stop(Shared *shared);
// Sleeps until the worker has news, a signal comes or `other_fd` is readable. -1 means no descriptor, or no timeout.
void shared_wait(Shared *shared, int other_fd, int timeout_ms);
