// `tputop record`. A wrapped command runs as it would under env, but that its output to a terminal is relayed.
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

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// What tputop was started with, and changes for itself.
typedef struct {
    sigset_t mask;
    sighandler_t on_child;
} InheritedSignals;

static int cannot_run(const char *name) {
    int cause = errno;
    bool is_a_file = access(name, F_OK) == 0;
    ShortText start = text_repeatable(name);
    error_print("cannot run %s: %s", is_a_file ? name : start.text, strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

// As env does it, and before any thread starts. posix_spawnp would refuse a script with no #! line, and leave glibc's
// own two signals ignored. `runs` is false for a child that only tells why it cannot.
static pid_t spawn(char **command, const InheritedSignals *inherited, const Relay *relay, bool *runs) {
    int fds[2] = {-1, -1};
    bool watched = pipe2(fds, O_CLOEXEC) == 0;
    pid_t pid = fork();
    if (pid == 0) {
        relay_redirect(relay);
        signal(SIGCHLD, inherited->on_child);
        sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
        execvp(command[0], command);
        int status = cannot_run(command[0]);
        file_write_all(fds[1], "!", 1);
        _exit(status);
    }
    if (pid < 0)
        cannot_run(command[0]);
    char failed;
    close(fds[1]);
    *runs = pid > 0 && !(watched && read(fds[0], &failed, 1) == 1);
    close(fds[0]);
    return pid;
}

static void print_report(const Collector *collector) {
    Buf text = {0};
    buf_char(&text, '\n');
    report_write(FORMAT_TEXT,
                 &(ReportInput){.model = collector->model,
                                .title = collector->plan.recording,
                                .origin_ms = collector->model->start_ms},
                 &text);
    file_write_all(STDERR_FILENO, text.data, text.length);
    buf_free(&text);
}

// The collector may wait for hooks first, and what it says of that must be shown meanwhile.
static void stop_collecting(Collector *collector) {
    shared_stop(&collector->shared);
    while (collector->shared.stage < STAGE_ENDED) {
        shared_wait(&collector->shared, -1, -1);
        shared_print_notices(&collector->shared);
    }
    collector_stop(collector);
}

// Returns the job's wait status.
static int wrap(Collector *collector, char **argv, char **command) {
    sigset_t all;
    sigfillset(&all);
    InheritedSignals inherited = {.on_child = signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    SignalWatcher watcher = signal_watcher_start(argv, command);
    Relay relay = collector->plan.sources.log_off ? RELAY_NONE : relay_start(argv);

    bool runs;
    int status = W_EXITCODE(EXIT_CANNOT_RUN, 0);
    int64_t started_ms = clock_steady_ms();
    pid_t job = spawn(command, &inherited, &relay, &runs);
    relay_release_terminal(&relay);
    signals_ignore_write_faults();
    if (runs) {
        collector->plan.sources.command_pid = job;
        collector_start(collector);
        status = job_control_wait(job, &watcher, &relay, &collector->shared);
        collector->command_s = value_of((double)(clock_steady_ms() - started_ms) / 1000);
        collector->command_status = value_of(child_exit_code(status));
        stop_collecting(collector);
    } else if (job > 0) {
        waitpid(job, &status, 0);
        relay_flush(&relay);
    }
    if (collector->model->start_ms)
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
    int status = ok ? wrap(&collector, argv, options->wrapped) : W_EXITCODE(command_fail(&error), 0);
    collector_free(&collector);
    // A shell stops its loop or script only if its child died by the interrupt. An exit status of 130 is not enough.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        signals_raise_by_default(SIGINT);
    return child_exit_code(status);
}
