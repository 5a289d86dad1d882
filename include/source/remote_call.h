// Runs one tputop command on many workers side by side, and gives what each printed. The program is sent to a worker
// that lacks it, as it is for watching.
#pragma once

#include "base/buf.h"
#include "source/workers.h"

typedef struct {
    const char *const *arguments; // the words after "tputop", ending in NULL. No shell reads them
    bool sudo;                    // it runs under sudo -n
    bool needs_py_spy;            // this machine's py-spy is sent to a worker that has none
    int64_t limit_ms;             // for the command itself. Logging in and sending have limits of their own
    size_t limit_bytes;           // of each worker's standard output
} RemoteCall;

// A worker's output is untrusted, so it must pass through text_copy or a parser before it is shown.
typedef struct {
    bool ran;    // the command ran to its end, with whatever status. If not, `fault` says why, and the rest is empty
    Error fault; // one line, without the worker's name
    int status;
    Buf output, errors; // its standard output, and the last 8 KiB of its standard error
    bool by_own_tputop; // this program could not run there, so the worker's own did, which may be another release
} RemoteAnswer;

// Blocks until every worker has answered or failed, and returns an answer for each route, in their order. There may be
// any number of routes. Once `stop_fd` is readable, the commands that run get SIGTERM and a moment to print what they
// have, and no more are started. It may be -1. Any thread may call this.
RemoteAnswer *remote_call(const WorkerRoute *routes, int count, const RemoteCall *call, int stop_fd);
void remote_answers_free(RemoteAnswer *answers, int count);
