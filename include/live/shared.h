// The state that a worker thread publishes and the front end reads. The lock is held only to copy or swap.
#pragma once

#include "base/error.h"
#include "model/model.h"
#include "model/wants.h"

#include <pthread.h>
#include <stdatomic.h>

#define NOTICE_LIMIT 16

typedef enum { STAGE_STARTING, STAGE_RUNNING, STAGE_ENDED, STAGE_FAILED } Stage;

typedef struct {
    int front_fd, worker_fd; // each wakes that side
    atomic_bool stopping;
    _Atomic Stage stage;
    Error failure; // set before the stage says so

    pthread_mutex_t lock; // of all below
    Model *model;
    bool model_fresh;
    Buf output; // snapshots that wait to be printed
    Wants wants;
    Error notices[NOTICE_LIMIT];
    int notice_count;
} Shared;

void shared_init(Shared *shared, const Settings *settings);
void shared_free(Shared *shared);

// For the worker.
void shared_publish(Shared *shared, const Model *model);
// False, adding nothing, when the reader has fallen too far behind.
bool shared_print(Shared *shared, const Buf *text);
PRINTF_LIKE(2) void shared_notify(Shared *shared, const char *format, ...);
void shared_set_stage(Shared *shared, Stage stage);
Wants shared_wants(Shared *shared);
bool shared_stopping(const Shared *shared);
bool shared_has_ended(const Shared *shared);

// For the front end. Each swaps what is new with what the caller has done with, and says whether there was any.
bool shared_take_model(Shared *shared, Model **model);
bool shared_take_output(Shared *shared, Buf *output);
bool shared_take_notice(Shared *shared, Error *notice);
void shared_print_notices(Shared *shared);
void shared_set_wants(Shared *shared, Wants wants);
void shared_stop(Shared *shared);
// Sleeps until the worker has news, a signal comes or `other_fd` is readable.
void shared_wait(Shared *shared, int other_fd, int timeout_ms);
