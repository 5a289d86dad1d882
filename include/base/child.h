// Helper processes and threads that share none of this program's signals.
#pragma once

#include "base/buf.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// Starts a command of the user's, which may outlive this program, in a session of its own, with signals reset, no input
// and no other descriptors. Its output goes to `stdout_fd` and `stderr_fd`, or nowhere for -1. Returns -1 with errno
// set on failure.
pid_t child_spawn(const char *const argv[], char *const environment[], int stdout_fd, int stderr_fd);

// A program that tputop runs for its answer. It and its own children are killed when tputop ends, however that is.
typedef struct {
    pid_t pid; // 0 unless it runs
    int output_fd, lifeline_fd;
    int64_t deadline_ms; // on the steady clock
    size_t limit_bytes;  // of its answer
    Buf output;          // the caller frees it
    int status;          // as child_exit_code gives it, once it has ended
} HelperProcess;

// Starts it like child_spawn, and keeps what it writes to `answer_fd`, which is STDOUT_FILENO or STDERR_FILENO.
// It is killed after `limit_ms`, or when its answer is longer than 4 MiB. On failure errno says why.
bool helper_start(HelperProcess *helper, const char *const argv[], int answer_fd, int64_t limit_ms);
// Reads until it has ended, and then returns true. Returns false at `until_ms` on the steady clock, or as soon as
// `wake_fd` is readable, which may be -1.
bool helper_wait(HelperProcess *helper, int64_t until_ms, int wake_fd);
// Kills it, if it runs.
void helper_stop(HelperProcess *helper);

// All that a helper process has said. The caller frees both texts.
typedef struct {
    Buf output, errors; // of its errors only the first 64 KiB are kept
    int status;
    bool too_slow, too_long; // it was killed for passing that limit
} HelperAnswer;

// Runs a helper process to its end. Returns false, with errno set, if it could not be started.
bool helper_run(const char *const argv[], int64_t limit_ms, size_t limit_bytes, HelperAnswer *answer);

// A program that tputop talks to through three pipes, none of which blocks. Like a helper, it and its own children are
// killed when tputop ends.
typedef struct {
    pid_t pid; // 0 unless it runs
    int input_fd, output_fd, errors_fd;
    int lifeline[2];
} PipedChild;

// Starts it like child_spawn. On failure errno says why.
bool piped_start(PipedChild *child, const char *const argv[], char *const environment[]);
bool piped_has_ended(const PipedChild *child);
// Kills it, if it runs, and gives its status as child_exit_code does, or else -1.
int piped_stop(PipedChild *child);

// A shell's view of a wait status: the exit code, or 128 plus the signal.
int child_exit_code(int wait_status);

#define CHILD_NO_THREAD "cannot start a thread: the limit on processes is reached"
// Starts a thread with every signal blocked but those of its own faults.
// With `thread` NULL it is detached.
bool child_thread(pthread_t *thread, void *(*run)(void *), void *argument);
