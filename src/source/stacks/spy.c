#include "source/stacks.h"

#include "../host/holdings.h"
#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "frames.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

// A prime, so as not to keep time with a step.
#define SAMPLES_A_SECOND "47"
#define LOOK_MS 100
#define GRACE_MS (20 * SECOND_MS)
#define WITH_SUDO "sudo env \"PATH=$PATH\" tputop stacks"

static bool explain_absence(Error *error) {
    if (errno != ENOENT)
        return FAIL(error, "cannot run py-spy: %s", strerror(errno));
    if (text_env("SUDO_USER"))
        return FAIL(error, "py-spy is not on the PATH, which sudo replaces. Keep yours: " WITH_SUDO
                           " (to install it: pip install py-spy)");
    return FAIL(error, "this needs py-spy, which is not on the PATH. Install it, with no change to the job: pip "
                       "install py-spy");
}

static bool explain_failure(const JobProcess *subject, const char *words, int status, Error *error) {
    if (strcasestr(words, "permission denied") || strstr(words, "not permitted"))
        return geteuid() ? FAIL(error,
                                "py-spy may not read process %d. That takes root, and sudo drops the PATH that leads "
                                "to py-spy, so run: " WITH_SUDO " --pid %d",
                                subject->pid, subject->pid)
                         : FAIL(error,
                                "py-spy may not read process %d, even as root. A container needs the SYS_PTRACE "
                                "capability: docker run --cap-add SYS_PTRACE, or securityContext.capabilities.add in "
                                "Kubernetes",
                                subject->pid);
    if (strstr(words, "python version") || strstr(words, "version of Python"))
        return FAIL(error,
                    "py-spy finds no Python that it knows in process %d (%.60s). If that is Python, py-spy is likely "
                    "older: pip install -U py-spy",
                    subject->pid, subject->command);
    const char *cause = text_starts(words, "Error: ") ? words + strlen("Error: ") : words;
    return FAIL(error, "py-spy failed with status %d%s%.*s", status, *cause ? ": " : "",
                (int)MIN(strcspn(cause, "\n"), 300), cause);
}

// By a signal, or by a debugger.
static bool is_stopped(const char *root, int pid) {
    ProcessStat stat;
    return procfs_stat(root, pid, &stat) && (stat.state == 'T' || stat.state == 't');
}

// Returns the share of the time for which the process was stopped. py-spy writes what it has when it is interrupted.
static double wait_for_spy(HelperProcess *spy, const char *root, int pid, int stop_fd) {
    double looks = 0, stopped = 0;
    for (bool ended = false; !ended; looks++) {
        stopped += is_stopped(root, pid);
        ended = helper_wait(spy, clock_steady_ms() + LOOK_MS, stop_fd);
        if (!ended && poll(&(struct pollfd){stop_fd, POLLIN, 0}, 1, 0) > 0) {
            kill(spy->pid, SIGINT);
            stop_fd = -1;
        }
    }
    return 100 * stopped / looks;
}

static bool run_spy(const JobProcess *subject, const char *root, int seconds, int stop_fd, int raw_fd, Stacks *stacks,
                    Error *error) {
    ShortText pid = text_short("%d", subject->pid), duration = text_short("%d", seconds);
    ShortText output = text_short("/proc/%d/fd/%d", getpid(), raw_fd);
    // Without --nonblocking it pauses the job, and without --idle it leaves out a thread that waits.
    const char *const argv[] = {"py-spy",           "record",      "--nonblocking", "--idle", "--threads",
                                "--full-filenames", "--format",    "raw",           "--rate", SAMPLES_A_SECOND,
                                "--duration",       duration.text, "--pid",         pid.text, "--output",
                                output.text,        NULL};
    HelperProcess spy;
    if (!helper_start(&spy, argv, STDERR_FILENO, seconds * SECOND_MS * 2 + GRACE_MS))
        return explain_absence(error);
    stacks->stopped_pct = wait_for_spy(&spy, root, subject->pid, stop_fd);
    bool ok = !spy.status || explain_failure(subject, buf_string(&spy.output), spy.status, error);
    buf_free(&spy.output);
    return ok;
}

bool stacks_sample(const JobProcess *subject, const char *root, int seconds, int stop_fd, Stacks *stacks,
                   Error *error) {
    *stacks = (Stacks){.pid = subject->pid, .serving = subject->serving};
    TEXT_SET(stacks->command, subject->command);
    TEXT_SET(stacks->framework, subject_libraries(subject, root).framework);
    int raw_fd = file_open_scratch(error);
    FILE *raw = raw_fd < 0 ? NULL : fdopen(raw_fd, "r");
    int64_t began_ms = clock_steady_ms();
    bool ok = raw && run_spy(subject, root, seconds, stop_fd, raw_fd, stacks, error);
    stacks->seconds = fmin((double)(clock_steady_ms() - began_ms) / 1000, seconds);
    if (ok)
        tally_read(stacks, raw, procfs_path(root, "/proc/%d", subject->pid).text,
                   started_on_wall(subject->started_s).number);
    if (raw)
        fclose(raw);
    else if (raw_fd >= 0)
        close(raw_fd);
    if (!ok || stacks->samples > 0)
        return ok;
    return FAIL(error, "py-spy never saw the main thread of process %d in Python code%s", subject->pid,
                stacks_stopped(stacks) ? ", and that process is stopped" : "");
}
