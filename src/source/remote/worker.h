// Watches one worker: keeps a connection to it, reads its samples, and connects again when it is lost.
#pragma once

#include "connection.h"
#include "model/wants.h"
#include "record/codec.h"
#include "sight.h"

// What all the workers of a run share.
typedef struct {
    RemoteTask task;
    int epoll_fd;
    int64_t run_shift_ms; // from the steady clock to the run's
} WorkerSetting;

// To start, set `setting` and `route`, and leave the rest zero. Its times are on the steady clock.
typedef struct {
    const WorkerSetting *setting;
    WorkerRoute route;
    Connection connection;
    WorkerSight sight;
    OutputLines lines; // of the job that was last asked for
    LinkFault fault;   // why it was last lost. It has no text before that, nor while a connection gives samples
    int64_t due_ms;    // when it next has to be stepped
    int64_t retry_ms;  // when it may next be connected

    Decoder decoder;
    Wants wants, sent_wants; // in this run's terms
    int failures;            // in a row
    bool avoids_master;
    size_t searched_bytes; // of its output, which hold no newline
    int64_t minute_ms;     // when `minute_bytes` began to be counted
    size_t minute_bytes;
} RemoteWorker;

// Whether it is not connected, and has waited long enough since it last failed.
bool worker_awaits_login(const RemoteWorker *worker, int64_t now_ms);
void worker_connect(RemoteWorker *worker);
// Takes what has arrived, and sets `due_ms`.
void worker_step(RemoteWorker *worker);
// Whether its present connection has given a sample.
bool worker_is_streaming(const RemoteWorker *worker);
// Passes the wants on if they have changed, and again over each new connection.
void worker_ask(RemoteWorker *worker, Wants wants);
// Sets the host to what is known of the worker at this time on the run's clock, but for its events.
void worker_fill(const RemoteWorker *worker, Host *host, int64_t at_ms);
void worker_free(RemoteWorker *worker);
