#include "job_control.h"

#include "base/clock.h"
#include "base/mem.h"
#include "live/signals.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

// Nothing tells a parent that its child has changed its group, so tputop looks: often at first, when launchers do it.
#define FIRST_LOOK_MS 2
#define LONGEST_LOOK_MS 250

typedef struct {
    pid_t job;
    const SignalWatcher *watcher;
    const Relay *relay;
    int terminal_fd;     // the controlling terminal where tputop leads its group, else -1
    bool keeps_terminal; // another command of the pipeline has asked for it
} JobControl;

static bool leads_group(void) {
    return getpgrp() == getpid();
}

// `timeout` and other launchers make a group of their own. Under env the job would have led tputop's group already,
// and nothing would have changed, so the two groups have to act as one.
static bool has_split_group(const JobControl *control) {
    return leads_group() && getpgid(control->job) == control->job && getsid(control->job) == getsid(0);
}

// Only a parent that has put tputop into another group, as a shell with job control does, waits to hear of a stop.
static bool parent_controls_jobs(void) {
    pid_t parent = getppid();
    return getsid(parent) == getsid(0) && getpgid(parent) != getpgrp();
}

static bool is_terminal_request(int number) {
    return number == SIGTTIN || number == SIGTTOU;
}

static bool is_stop(int number) {
    return number == SIGTSTP || is_terminal_request(number);
}

static bool lend_terminal(const JobControl *control) {
    if (control->keeps_terminal || !has_split_group(control) || tcgetpgrp(control->terminal_fd) != getpgrp())
        return false;
    relay_join_group(control->relay, control->job);
    return tcsetpgrp(control->terminal_fd, control->job) == 0;
}

// Whoever used the terminal a moment before it was lent has been stopped for that.
static bool lend_terminal_and_resume(const JobControl *control) {
    return lend_terminal(control) && killpg(control->job, SIGCONT) == 0;
}

static bool reclaim_terminal(const JobControl *control) {
    return tcgetpgrp(control->terminal_fd) == control->job && tcsetpgrp(control->terminal_fd, getpgrp()) == 0;
}

// These tell of tputop's own children, writes and CPU time, or were sent by one of the job's company.
static bool is_own_signal(const JobControl *control, const struct signalfd_siginfo *info) {
    bool from_kernel = info->ssi_code > 0;
    if (from_kernel)
        return info->ssi_signo == SIGCHLD || info->ssi_signo == SIGXCPU;
    pid_t sender = (pid_t)info->ssi_pid;
    return sender == getpid() || sender == control->job || sender == control->watcher->pid;
}

// A stop and a SIGCONT cancel each other while they are pending, so the witness may have lost the earlier of the two.
static bool is_overtaken(int number) {
    sigset_t pending;
    sigpending(&pending);
    if (number == SIGCONT)
        return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) || sigismember(&pending, SIGTTOU);
    return is_stop(number) && sigismember(&pending, SIGCONT);
}

static void pass_to_split_group(JobControl *control, int number) {
    if (is_terminal_request(number) && reclaim_terminal(control)) {
        control->keeps_terminal = true;
        killpg(getpgrp(), SIGCONT);
        return;
    }
    if (number == SIGCONT)
        lend_terminal(control);
    killpg(control->job, number);
}

static void pass_on(JobControl *control, const struct signalfd_siginfo *info) {
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD && info->ssi_code > 0)
        return;
    // The witness is asked about every signal, or its copy would be taken for a later one's.
    bool to_group = signal_watcher_saw(control->watcher, number);
    if (is_own_signal(control, info) || is_overtaken(number))
        return;
    if (to_group && has_split_group(control))
        pass_to_split_group(control, number);
    else if (!to_group && info->ssi_code == SI_QUEUE)
        sigqueue(control->job, number, (union sigval){.sival_int = info->ssi_int});
    else if (!to_group)
        kill(control->job, number);
}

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
    // With no shell to resume it, the kernel would have kept Ctrl-Z from a job that led the session.
    if (number == SIGTSTP && has_split_group(control) && getsid(0) == getpid())
        killpg(control->job, SIGCONT);
}

static int look_timeout_ms(const JobControl *control, int64_t started_ms) {
    if (control->terminal_fd < 0)
        return -1;
    int64_t age_ms = clock_steady_ms() - started_ms;
    return (int)CLAMP(age_ms / 4, FIRST_LOOK_MS, LONGEST_LOOK_MS);
}

int job_control_wait(pid_t job, const SignalWatcher *watcher, const Relay *relay, Shared *shared) {
    JobControl control = {.job = job, .watcher = watcher, .relay = relay, .terminal_fd = -1};
    if (leads_group())
        control.terminal_fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    sigset_t all;
    sigfillset(&all);
    int signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    int64_t started_ms = clock_steady_ms();
    int status = 0;
    for (pid_t changed; (changed = waitpid(job, &status, WNOHANG | WUNTRACED)) >= 0;) {
        if (changed && !WIFSTOPPED(status))
            break;
        if (changed)
            follow_stop(&control, WSTOPSIG(status));
        shared_wait(shared, signals_fd, signals_fd < 0 ? LONGEST_LOOK_MS : look_timeout_ms(&control, started_ms));
        shared_print_notices(shared);
        for (struct signalfd_siginfo info; read(signals_fd, &info, sizeof info) == sizeof info;)
            pass_on(&control, &info);
        if (control.terminal_fd >= 0)
            lend_terminal_and_resume(&control);
    }
    // The job's last modes can be passed on only while its group has the terminal.
    relay_flush(relay);
    reclaim_terminal(&control);
    close(control.terminal_fd);
    close(signals_fd);
    return status;
}
