// What the commands share that run once on remote workers, through --ssh, --tpu or --kube.
#pragma once

#include "cli/options.h"
#include "source/remote_call.h"

// The words of a command for the workers. Zeroed memory has none.
typedef struct {
    ShortText texts[FINDING_COUNT + 8];
    int count;
} RemoteWords;

// Finds the workers that the options name, and with --worker only that one. The caller frees the routes in any case.
bool remote_command_find(const Options *options, WorkerRoutes *routes, Error *error);
// The command, with the options that choose its job and how long it looks.
RemoteWords remote_command_words(const Options *options, Format format);
PRINTF_LIKE(2) void remote_command_add(RemoteWords *words, const char *format, ...);
// Runs the words on the first `count` workers. With `outlasts_signals`, Ctrl-C ends them early, and tputop stays to
// print what they have. It must then ask the user nothing more.
RemoteAnswer *remote_command_run(const Options *options, const WorkerRoutes *routes, int count,
                                 const RemoteWords *words, int64_t limit_ms, bool outlasts_signals);
// Appends what a worker has printed, made printable.
void remote_command_quote(Buf *printed, Buf *out);
// Gives a line of a worker's errors without the "tputop: " at its start.
const char *remote_command_error_words(const char *line);
// Prints a worker's fault or its errors, each line under its name.
void remote_command_print_errors(const WorkerRoute *route, RemoteAnswer *answer);
// Prints all of a worker's answer as this command's own, frees it, and gives the exit status.
int remote_command_relay(const WorkerRoute *route, RemoteAnswer *answer);
