// Runs py-spy on a job, and explains why that has failed.
#include "source/stacks.h"

#include "../host/procfs.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "tally.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

// The process is looked at this often, to see whether it is stopped.
#define LOOK_MS 100
// py-spy is killed after twice the time that it was given, and so much more.
#define GRACE_MS (20 * SECOND_MS)
#define CAUSE_LIMIT_BYTES 300
#define NOT_ON_PATH "is not on the PATH"
#define MAY_NOT_READ "py-spy may not read process"
#define WITH_SUDO "sudo env \"PATH=$PATH\" tputop stacks"

// It goes by errno.
static bool explain_failure_to_start(Error *error) {
    if (errno != ENOENT)
        return FAIL(error, "cannot run py-spy: %s", strerror(errno));
    if (text_env("SUDO_USER"))
        return FAIL(error, "py-spy " NOT_ON_PATH ", which sudo replaces. Keep yours: " WITH_SUDO
                           " (to install it: pip install py-spy)");
    return FAIL(error, "this needs py-spy, which " NOT_ON_PATH ". Install it, with no change to the job: pip "
                       "install py-spy");
}

static bool explain_refusal(int pid, Error *error) {
    if (geteuid() == 0)
        return FAIL(error,
                    MAY_NOT_READ " %d, even as root. A container needs the SYS_PTRACE capability: docker "
                                 "run --cap-add SYS_PTRACE, or securityContext.capabilities.add in Kubernetes",
                    pid);
    return FAIL(error,
                MAY_NOT_READ " %d. That takes root, and sudo drops the PATH that leads to py-spy, so "
                             "run: " WITH_SUDO " --pid %d",
                pid, pid);
}

StackAccess stacks_access_by_error(const char *text) {
    if (strstr(text, NOT_ON_PATH))
        return STACK_NO_SPY;
    return strstr(text, MAY_NOT_READ) ? STACK_DENIED : STACK_UNREADABLE;
}

// `words` are what py-spy wrote to its standard error.
static bool explain_failure(const JobProcess *subject, const char *words, int status, Error *error) {
    if (strcasestr(words, "permission denied") || strstr(words, "not permitted"))
        return explain_refusal(subject->pid, error);
    if (strstr(words, "python version") || strstr(words, "version of Python"))
        return FAIL(error,
                    "py-spy finds no Python that it knows in process %d (%.60s). If it is Python, py-spy may be too "
                    "old for it: pip install -U py-spy",
                    subject->pid, subject->command);
    const char *cause = text_starts(words, "Error: ") ? words + strlen("Error: ") : words;
    return FAIL(error, "py-spy failed with status %d%s%.*s", status, *cause ? ": " : "",
                (int)MIN(strcspn(cause, "\n"), CAUSE_LIMIT_BYTES), cause);
}

// A debugger's stop counts here, since it too keeps the stack from moving.
static bool is_stopped(const char *root, int pid) {
    ProcessStat stat;
    return procfs_stat(root, pid, &stat) && procfs_is_stopped(&stat);
}

static bool is_readable(int fd) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

// Waits until py-spy has ended, and returns the percentage of that time for which the process was stopped.
static double wait_for_spy(HelperProcess *spy, const char *root, int pid, int stop_fd) {
    int looks = 0, looks_stopped = 0;
    for (;;) {
        looks++;
        if (is_stopped(root, pid))
            looks_stopped++;
        if (helper_wait(spy, clock_steady_ms() + LOOK_MS, stop_fd))
            return 100.0 * looks_stopped / looks;
        // When it is interrupted, py-spy writes what it has.
        if (is_readable(stop_fd)) {
            kill(spy->pid, SIGINT);
            stop_fd = -1;
        }
    }
}

static bool run_spy(const JobProcess *subject, const char *root, StackPace pace, int stop_fd, int raw_fd,
                    Stacks *stacks, Error *error) {
    ShortText pid = text_short("%d", subject->pid), duration = text_short("%d", pace.seconds);
    ShortText rate = text_short("%d", pace.samples_a_second);
    ShortText output = text_short("/proc/%d/fd/%d", getpid(), raw_fd);
    // Without --nonblocking it pauses the job, and without --idle it leaves out a thread that waits.
    const char *const argv[] = {"py-spy",   "record", "--nonblocking", "--idle",    "--threads",  "--full-filenames",
                                "--format", "raw",    "--rate",        rate.text,   "--duration", duration.text,
                                "--pid",    pid.text, "--output",      output.text, NULL};
    HelperProcess spy;
    if (!helper_start(&spy, argv, STDERR_FILENO, pace.seconds * SECOND_MS * 2 + GRACE_MS))
        return explain_failure_to_start(error);
    stacks->stopped_pct = wait_for_spy(&spy, root, subject->pid, stop_fd);
    bool ok = spy.status == 0 || explain_failure(subject, buf_string(&spy.output), spy.status, error);
    buf_free(&spy.output);
    return ok;
}

// Opens a temporary file for py-spy to write to, or returns NULL.
static FILE *open_raw_file(Error *error) {
    int fd = file_open_scratch(error);
    if (fd < 0)
        return NULL;
    FILE *raw = fdopen(fd, "r");
    if (!raw) {
        error_set(error, "cannot open a temporary file: %s", strerror(errno));
        close(fd);
    }
    return raw;
}

bool stacks_sample(const JobProcess *subject, const char *root, StackPace pace, int stop_fd, Stacks *stacks,
                   Error *error) {
    *stacks = (Stacks){.pid = subject->pid, .serving = subject->serving};
    TEXT_SET(stacks->command, subject->command);
    TEXT_SET(stacks->framework, subject_libraries(subject, root).framework);
    FILE *raw = open_raw_file(error);
    if (!raw)
        return false;
    int64_t began_ms = clock_steady_ms();
    bool sampled = run_spy(subject, root, pace, stop_fd, fileno(raw), stacks, error);
    stacks->seconds = fmin((double)(clock_steady_ms() - began_ms) / SECOND_MS, pace.seconds);
    if (sampled)
        tally_read(stacks, raw, procfs_path(root, "/proc/%d", subject->pid).text,
                   started_on_wall(subject->started_s).number);
    fclose(raw);
    if (!sampled)
        return false;
    if (stacks->samples > 0)
        return true;
    return FAIL(error, "py-spy never saw the main thread of process %d in Python code%s", subject->pid,
                stacks_stopped(stacks) ? ", and that process is stopped" : "");
}
