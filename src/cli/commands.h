// The commands, and what they share. Each command runs with parsed options and gives the exit status.
#pragma once

#include "cli/options.h"
#include "history/folder.h"
#include "model/profile.h"
#include "source/capture.h"
#include "ui/theme.h"

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE, EXIT_FINDING };

int command_watch(const Options *options, const Theme *theme);
// `argv` is tputop's own, which its helper processes overwrite.
int command_record(const Options *options, char **argv);
int command_replay(const Options *options, const Theme *theme);
int command_report(const Options *options);
int command_compare(const Options *options);
int command_runs(const Options *options);
int command_metrics(const Options *options);
int command_doctor(const Options *options);
int command_serve(const Options *options);
int command_wait(const Options *options);
int command_profile(const Options *options, const Theme *theme);
int command_compare_profiles(const Options *options);
int command_stacks(const Options *options);
int command_remote_stacks(const Options *options, int seconds);
int command_remote_profile(const Options *options);
int command_formats(const Options *options);
// Loads each of the user's log formats that is sound. `error` names the first that is not.
bool command_load_formats(const Options *options, Error *error);
int command_worker(const Options *options);
int command_list(const Options *options, const Theme *theme);
int command_history(const Options *options);
int command_history_status(const Options *options, const Folder *folder);
int command_history_stop(const Folder *folder);

// A dashboard that is opened from the list of TPUs.
typedef struct {
    int front_fd, worker_fd; // the list's own, which signals wake again afterwards
    Error failure;           // why it ended by itself, or empty
} Visit;

// Shows the live dashboard. `visit` is NULL unless the list of TPUs has the terminal open.
int command_dashboard(const Options *options, const Theme *theme, Visit *visit);
// Runs live with no screen, and prints snapshots in `format`. With FORMAT_NONE it only records.
int command_stream(const Options *options, Format format);

// Opens a trace and finds its problems. Any thread may call it.
bool command_analyse(const Settings *settings, const char *path, Profile *profile, Error *error);
// Asks for the user's consent, and captures a profile from the running job. Gives the exit status.
int command_capture(const Options *options, CaptureResult *captured);
// Prints what a capture would do, and makes none. Gives the exit status.
int command_plan_capture(const Options *options);
// Asks the question about a capture, unless --yes has answered it. Gives EXIT_OK for a yes, or else the exit status.
int command_get_consent(const Options *options, const char *question);
// The request for a capture of the usual length, from the job and the profiler that the options name.
CaptureRequest command_capture_request(const Options *options);
// Runs `work`. Meanwhile a signal that would end tputop ends the capture instead, and leaves time for its trace.
bool command_while_capturing(CaptureControl *control, bool (*work)(void *), void *data);

// Prints the error, and gives EXIT_FAILED.
int command_fail(const Error *error);
// Prints the error, and gives EXIT_USAGE.
int command_refuse(const Error *error);
// The format that was asked for, or text if none was.
Format command_format(const Options *options);
// Writes to standard output, and returns whether it could. A failure sets `status`, unless the reader has merely gone.
bool command_print(const Buf *text, int *status);
// Prints and frees a command's whole output, and gives the exit status.
int command_finish(Buf *text);
