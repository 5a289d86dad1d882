#include "hook_command.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/summary.h"
#include "net/http.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_MS (30 * SECOND_MS)
// The command is passed in a variable, since any user can read the shell's arguments, and only this one its
// environment.
#define SHELL_SCRIPT "eval \"unset TPUTOP_HOOK; $TPUTOP_HOOK\""

// Appends "TPUTOP_NAME=value" and a NUL.
static void add_variable(Buf *variables, const char *name, const char *value) {
    buf_format(variables, "TPUTOP_%s=%s%c", name, value, '\0');
}

// The list is as gcloud's --worker takes it.
static void add_workers(Buf *variables, const WorkerSet *workers) {
    Buf list = {0};
    for (int number = -1; (number = worker_set_next(workers, number + 1)) >= 0;)
        buf_format(&list, "%s%d", list.length ? "," : "", number);
    add_variable(variables, "WORKERS", buf_string(&list));
    buf_free(&list);
}

static void add_finding_variables(Buf *variables, const Model *model, const Finding *finding) {
    const char *host = summary_finding_host(model, finding);
    Buf advice = {0};
    finding_advice(finding, &advice);
    add_variable(variables, "FINDING", FINDING_IDS[finding->id]);
    add_variable(variables, "SEVERITY", SEVERITY_NAMES[finding->severity]);
    add_variable(variables, "CONFIRMED", finding->confirmed ? "true" : "false");
    add_variable(variables, "HOST", host ? host : "");
    add_variable(variables, "DEVICES", device_set_spell(&finding->devices).text);
    add_variable(variables, "PID", finding->pid ? text_short("%d", finding->pid).text : "");
    add_variable(variables, "CAUSE", finding->cause ? CAUSE_NAMES[finding->cause] : "");
    add_workers(variables, &finding->workers);
    add_variable(variables, "SINCE", units_iso_time(finding->since_wall_ms).text);
    add_variable(variables, "SECONDS", text_short("%.0f", finding->seconds).text);
    add_variable(variables, "SUMMARY", finding->summary);
    add_variable(variables, "EVIDENCE", finding->evidence);
    add_variable(variables, "ADVICE", buf_string(&advice));
    buf_free(&advice);
}

// Gives tputop's environment followed by these variables, which win since a shell keeps the last of two with one name.
// The caller frees the array.
static char **environment_with(const Buf *variables) {
    char **environment = NULL;
    int count = 0;
    for (int i = 0; environ[i]; i++)
        *APPEND(environment, count) = environ[i];
    for (size_t at = 0; at < variables->length; at += strlen(variables->data + at) + 1)
        *APPEND(environment, count) = variables->data + at;
    *APPEND(environment, count) = NULL;
    return environment;
}

bool hook_command_start(HookCommand *started, const char *command, const Model *model, const Finding *finding,
                        Shared *shared) {
    Buf variables = {0};
    add_finding_variables(&variables, model, finding);
    add_variable(&variables, "HOOK", command);
    char **environment = environment_with(&variables);
    // If there is no file for its errors, the command runs without one.
    Error ignored;
    int errors_fd = file_open_scratch(&ignored);
    pid_t pid = child_spawn((const char *[]){"/bin/sh", "-c", SHELL_SCRIPT, NULL}, environment, -1, errors_fd);
    if (pid < 0) {
        shared_notify(shared, "the %s hook could not start: %s", FINDING_IDS[finding->id], strerror(errno));
        close(errors_fd);
    } else {
        *started = (HookCommand){.id = finding->id,
                                 .command = command,
                                 .pid = pid,
                                 .errors_fd = errors_fd,
                                 .slow_ms = clock_steady_ms() + SLOW_MS};
    }
    free(environment);
    buf_free(&variables);
    return pid >= 0;
}

static void warn_once_if_slow(HookCommand *running, Shared *shared) {
    if (clock_steady_ms() < running->slow_ms)
        return;
    shared_notify(shared, "the %s hook is slow: still running as pid %d", FINDING_IDS[running->id], running->pid);
    running->slow_ms = NEVER_MS;
}

static void report_failure(const HookCommand *ended, int wait_status, Shared *shared) {
    char errors[4096] = "";
    bool has_errors = pread(ended->errors_fd, errors, sizeof errors - 1, 0) > 0;
    // The command's URLs are blanked before the text is cut, so that no part of one is left at its end.
    http_blank_urls(errors, ended->command);
    shared_notify(shared, "the %s hook failed with status %d%s%.200s", FINDING_IDS[ended->id],
                  child_exit_code(wait_status), has_errors ? ": " : "", text_trim(errors));
}

bool hook_command_has_ended(HookCommand *running, Shared *shared) {
    int status = 0;
    if (waitpid(running->pid, &status, WNOHANG) == 0) {
        warn_once_if_slow(running, shared);
        return false;
    }
    if (status != 0)
        report_failure(running, status, shared);
    close(running->errors_fd);
    return true;
}

void hook_command_leave(const HookCommand *running, Shared *shared) {
    shared_notify(shared, "the %s hook is still running as pid %d", FINDING_IDS[running->id], running->pid);
    close(running->errors_fd);
}
