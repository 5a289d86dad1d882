#include "job_control.h"

#include "base/clock.h"
#include "base/mem.h"
#include "live/signals.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

// Nothing tells a parent that its child has changed its process group, so tputop has to look. It looks often at first,
// which is when launchers do it.
#define FIRST_LOOK_MS 2
#define LONGEST_LOOK_MS 250

typedef struct {
    pid_t job;
    const SignalWatcher *watcher;
    const Relay *relay;
    int64_t started_ms;  // on the steady clock
    int signals_fd;      // from which every signal is read
    int terminal_fd;     // the controlling terminal if tputop leads its group, and otherwise -1
    bool keeps_terminal; // another command of the pipeline has asked for it
} JobControl;

static bool leads_group(void) {
    return getpgrp() == getpid();
}

// Whether the job has left tputop's process group for one of its own, as `timeout` and other launchers do. Without
// tputop it would have led the group already and nothing would have changed, so the two groups have to act as one.
static bool has_split_group(const JobControl *control) {
    return leads_group() && getpgid(control->job) == control->job && getsid(control->job) == getsid(0);
}

// Only a parent that has put tputop into another group, as a shell with job control does, waits to hear of a stop.
static bool parent_controls_jobs(void) {
    pid_t parent = getppid();
    return getsid(parent) == getsid(0) && getpgid(parent) != getpgrp();
}

// Whether the signal says that a process in the background tried to use the terminal.
static bool is_terminal_request(int number) {
    return number == SIGTTIN || number == SIGTTOU;
}

static bool is_stop(int number) {
    return number == SIGTSTP || is_terminal_request(number);
}

// Makes the job's own group the terminal's foreground group, if tputop's is that now. Returns whether it did.
static bool lend_terminal(const JobControl *control) {
    if (control->keeps_terminal || !has_split_group(control) || tcgetpgrp(control->terminal_fd) != getpgrp())
        return false;
    relay_join_group(control->relay, control->job);
    return tcsetpgrp(control->terminal_fd, control->job) == 0;
}

// A process that used the terminal just before it was lent has been stopped for that, and must be continued.
static bool lend_terminal_and_resume(const JobControl *control) {
    return lend_terminal(control) && killpg(control->job, SIGCONT) == 0;
}

// Takes the foreground back from the job's own group. Returns whether it did.
static bool reclaim_terminal(const JobControl *control) {
    return tcgetpgrp(control->terminal_fd) == control->job && tcsetpgrp(control->terminal_fd, getpgrp()) == 0;
}

static bool is_from_kernel(const struct signalfd_siginfo *info) {
    return info->ssi_code > 0;
}

// Whether a signal is about tputop's own children or CPU time, or was sent by tputop, the job or the watcher.
// The kernel names tputop as the sender of the signal for a write of its own that failed.
static bool is_own_signal(const JobControl *control, const struct signalfd_siginfo *info) {
    if (is_from_kernel(info))
        return info->ssi_signo == SIGCHLD || info->ssi_signo == SIGXCPU;
    pid_t sender = (pid_t)info->ssi_pid;
    return sender == getpid() || sender == control->job || sender == control->watcher->pid;
}

// Whether the opposite signal is already pending. A stop and a SIGCONT cancel each other while they are pending, so the
// watcher may have lost the earlier of the two.
static bool is_overtaken(int number) {
    sigset_t pending;
    sigpending(&pending);
    if (number == SIGCONT)
        return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) || sigismember(&pending, SIGTTOU);
    return is_stop(number) && sigismember(&pending, SIGCONT);
}

static void pass_to_split_group(JobControl *control, int number) {
    // Another command of the pipeline wants the terminal, so tputop's group takes it back for good.
    if (is_terminal_request(number) && reclaim_terminal(control)) {
        control->keeps_terminal = true;
        killpg(getpgrp(), SIGCONT);
        return;
    }
    if (number == SIGCONT)
        lend_terminal(control);
    killpg(control->job, number);
}

// Passes a signal that tputop got on to the job, unless the job has had it already.
static void pass_on(JobControl *control, const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD && is_from_kernel(info))
        return;
    // The watcher is asked even about a signal that is dropped, or its copy would be mistaken for a later one.
    bool to_group = signal_watcher_saw(control->watcher, number);
    if (is_own_signal(control, info) || is_overtaken(number))
        return;
    if (to_group) {
        if (has_split_group(control))
            pass_to_split_group(control, number);
        return;
    }
    if (info->ssi_code == SI_QUEUE)
        sigqueue(control->job, number, (union sigval){.sival_int = info->ssi_int});
    else
        kill(control->job, number);
}

// Stops tputop by the signal that stopped the job, so that the shell hears of it. Returns when tputop is continued.
static void stop_with_job(const JobControl *control, int number) {
    // The terminal has stopped only the job's group, and a shell waits for the whole pipeline.
    bool stops_group = has_split_group(control) && number != SIGSTOP;
    relay_flush(control->relay);
    signal_watcher_watch(control->watcher, control->job, stops_group ? -getpgrp() : getpid());
    if (stops_group)
        killpg(getpgrp(), number);
    signals_raise_by_default(number);
    signal_watcher_stop_watching(control->watcher);
}

static void follow_stop(const JobControl *control, int number) {
    if (is_terminal_request(number) && lend_terminal_and_resume(control))
        return;
    if (parent_controls_jobs()) {
        stop_with_job(control, number);
        return;
    }
    // Without tputop the job would have led the session, and the kernel would have ignored Ctrl-Z, since no shell is
    // there to resume it. So the stop is undone.
    bool leads_session = getsid(0) == getpid();
    if (number == SIGTSTP && leads_session && has_split_group(control))
        killpg(control->job, SIGCONT);
}

// How long to sleep before looking at the job again, or -1 to sleep until a signal comes.
static int look_timeout_ms(const JobControl *control) {
    if (control->signals_fd < 0)
        return LONGEST_LOOK_MS;
    if (control->terminal_fd < 0)
        return -1;
    int64_t age_ms = clock_steady_ms() - control->started_ms;
    return (int)CLAMP(age_ms / 4, FIRST_LOOK_MS, LONGEST_LOOK_MS);
}

static void pass_on_pending_signals(JobControl *control) {
    struct signalfd_siginfo info;
    while (read(control->signals_fd, &info, sizeof info) == sizeof info)
        pass_on(control, &info);
}

// Returns the job's wait status.
static int follow_until_end(JobControl *control, Shared *shared) {
    int status = 0;
    while (true) {
        pid_t changed = waitpid(control->job, &status, WNOHANG | WUNTRACED);
        bool has_ended = changed > 0 && !WIFSTOPPED(status);
        if (changed < 0 || has_ended)
            return status;
        if (changed > 0)
            follow_stop(control, WSTOPSIG(status));
        shared_wait(shared, control->signals_fd, look_timeout_ms(control));
        shared_print_notices(shared);
        pass_on_pending_signals(control);
        if (control->terminal_fd >= 0)
            lend_terminal_and_resume(control);
    }
}

int job_control_wait(pid_t job, const SignalWatcher *watcher, const Relay *relay, Shared *shared) {
    JobControl control = {.job = job, .watcher = watcher, .relay = relay, .terminal_fd = -1};
    if (leads_group())
        control.terminal_fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    sigset_t all;
    sigfillset(&all);
    control.signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    control.started_ms = clock_steady_ms();

    int status = follow_until_end(&control, shared);

    // The job's last modes can be passed on only while its group has the terminal.
    relay_flush(relay);
    reclaim_terminal(&control);
    close(control.terminal_fd);
    close(control.signals_fd);
    return status;
}
