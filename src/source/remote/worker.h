// Watches one worker: keeps a connection to it, reads its samples, and connects again when it is lost.
#pragma once

#include "connection.h"
#include "model/wants.h"
#include "recent.h"

// What all the workers of a run share.
typedef struct {
    RemoteTask task, task_with_past;
    Buf opening; // what each worker's tputop is told first
    int epoll_fd;
    int64_t run_shift_ms; // from the steady clock to the run's
} WorkerContext;

// To start, set `context`, `route` and `keeps_past`, and leave the rest zero. Its times are on the steady clock.
typedef struct {
    const WorkerContext *context;
    WorkerRoute route;
    bool keeps_past;        // its next or present connection is asked for the recent past
    bool stands_alone;      // its latest job ran on no other host
    uint32_t slice_key;     // as its present connection has told it, or else its last
    uint32_t job_slice_key; // the same, as of its latest job
    Connection connection;
    WorkerSight sight;
    OutputLines lines; // of the job that was last asked for
    LinkFault fault;   // why it was last lost. It has no text before that, nor while a connection gives samples
    int64_t due_ms;    // when it next has to be stepped
    int64_t retry_ms;  // when it may next be connected

    Decoder decoder;
    RecentPast past;
    Wants wants, sent_wants; // in this run's terms
    int failures;            // in a row
    bool avoids_master;
    size_t counted_bytes; // of its output, which `minute_bytes` has already
    int64_t minute_ms;    // when `minute_bytes` began to be counted
    size_t minute_bytes;
} RemoteWorker;

// Whether it is not connected, and has waited long enough since it last failed.
bool worker_awaits_login(const RemoteWorker *worker, int64_t now_ms);
void worker_connect(RemoteWorker *worker);
// Takes a route that has been found anew, and leaves one in its place for the caller to free.
void worker_reroute(RemoteWorker *worker, WorkerRoute *route);
// Takes what has arrived, and sets `due_ms`.
void worker_step(RemoteWorker *worker);
// Whether its present connection has given a sample.
bool worker_is_streaming(const RemoteWorker *worker);
// Whether it has been lost, and has given no sample since.
bool worker_has_fault(const RemoteWorker *worker);
// Passes the wants on if they have changed, and again over each new connection.
void worker_ask(RemoteWorker *worker, Wants wants);
// Sets the host to what is known of the worker at this time on the run's clock, but for its events.
void worker_fill(const RemoteWorker *worker, Host *host, int64_t at_ms);
// The time of the next sample of its recent past, on the run's clock, or NEVER_MS.
int64_t worker_next_past_ms(RemoteWorker *worker);
// Sets the host to what that past says of this time, with its events. The times must rise from call to call.
void worker_fill_past(RemoteWorker *worker, Host *host, int64_t at_ms);
void worker_forget_past(RemoteWorker *worker);
void worker_free(RemoteWorker *worker);
