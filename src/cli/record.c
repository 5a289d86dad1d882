// `tputop record`. A wrapped command runs just as it would under env(1), except that its output to a terminal is
// relayed.
#include "commands.h"

#include "base/child.h"
#include "base/file.h"
#include "cell.h"
#include "export/report.h"
#include "live/collector.h"
#include "live/signals.h"
#include "wrap/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// A shell gives the same statuses.
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// The signal settings that tputop was started with. It changes them for itself, and the job gets them back.
typedef struct {
    sigset_t mask;
    sighandler_t on_child;
} InheritedSignals;

// Prints why a command could not be run, going by errno, and gives the exit status for that.
static int report_cannot_run(const char *name) {
    int cause = errno;
    // A name that is no file may be a whole command line, with a secret in it.
    bool is_a_file = access(name, F_OK) == 0;
    ShortText harmless_start = text_safe_to_quote(name);
    error_print("cannot run %s: %s", is_a_file ? name : harmless_start.text, strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

// Runs in the child. If the command cannot be run, a byte on `failure_fd` tells the parent so.
static _Noreturn void become_job(char **command, const InheritedSignals *inherited, const Relay *relay,
                                 int failure_fd) {
    relay_redirect(relay);
    signal(SIGCHLD, inherited->on_child);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    int status = report_cannot_run(command[0]);
    file_write_all(failure_fd, "!", 1);
    _exit(status);
}

// Starts the command by fork and exec, before any thread starts. posix_spawnp would refuse a script with no #! line,
// and would leave glibc's own two signals ignored. `runs` is false if there is no child, or one that only printed an
// error.
static pid_t start_job(char **command, const InheritedSignals *inherited, const Relay *relay, bool *runs) {
    int failure_pipe[2] = {-1, -1};
    bool has_pipe = pipe2(failure_pipe, O_CLOEXEC) == 0;
    pid_t pid = fork();
    if (pid == 0)
        become_job(command, inherited, relay, failure_pipe[1]);
    if (pid < 0)
        report_cannot_run(command[0]);
    close(failure_pipe[1]);
    char byte;
    bool exec_failed = has_pipe && read(failure_pipe[0], &byte, 1) == 1;
    close(failure_pipe[0]);
    *runs = pid > 0 && !exec_failed;
    return pid;
}

static void print_report(const Collector *collector) {
    Buf text = {0};
    buf_char(&text, '\n');
    ReportInput input = {
        .model = collector->model, .title = collector->plan.recording, .origin_ms = collector->model->start_ms};
    report_write(FORMAT_TEXT, &input, &text);
    file_write_all(STDERR_FILENO, text.data, text.length);
    buf_free(&text);
}

// The collector may wait for hooks before it ends, so its notices about that are printed meanwhile.
static void stop_collecting(Collector *collector) {
    shared_stop(&collector->shared);
    while (!shared_has_ended(&collector->shared)) {
        shared_wait(&collector->shared, -1, -1);
        shared_print_notices(&collector->shared);
    }
    collector_stop(collector);
}

// Runs the command, records until it ends, and prints the report. Returns the job's wait status.
static int record_command(Collector *collector, char **argv, char **command) {
    sigset_t all;
    sigfillset(&all);
    InheritedSignals inherited = {.on_child = signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    SignalWatcher watcher = signal_watcher_start(argv, command);
    Relay relay = collector->plan.sources.log_off ? RELAY_NONE : relay_start(argv);

    bool runs;
    int status = W_EXITCODE(EXIT_CANNOT_RUN, 0);
    int64_t started_ms = clock_steady_ms();
    pid_t job = start_job(command, &inherited, &relay, &runs);
    relay_release_terminal(&relay);
    signals_ignore_write_faults();
    if (runs) {
        collector->plan.sources.command_pid = job;
        collector->plan.sources.command_program = command[0];
        collector_start(collector);
        status = job_control_wait(job, &watcher, &relay, &collector->shared);
        collector->command_s = value_of((double)(clock_steady_ms() - started_ms) / 1000);
        collector->command_status = value_of(child_exit_code(status));
        stop_collecting(collector);
    } else if (job > 0) {
        waitpid(job, &status, 0);
        relay_flush(&relay);
    }
    bool has_samples = collector->model->start_ms != 0;
    if (has_samples)
        print_report(collector);
    signal_watcher_stop(&watcher);
    relay_close(&relay);
    return status;
}

int command_record(const Options *options, char **argv) {
    if (!options->wrapped) {
        Options stream = *options;
        stream.sources.kernel_pid = cell_take_kernel();
        return command_stream(&stream, options->format);
    }
    Collector collector;
    Error error;
    bool ok = collector_init(&collector, options_plan(options, (Plan){.allows_no_tpu = true}), &error);
    int status = ok ? record_command(&collector, argv, options->wrapped) : W_EXITCODE(command_fail(&error), 0);
    collector_free(&collector);
    // A shell stops its loop or script only if its child died by the interrupt. An exit status of 130 is not enough.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        signals_raise_by_default(SIGINT);
    return child_exit_code(status);
}
