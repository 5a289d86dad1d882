#include "live/signals.h"

#include "base/clock.h"
#include "base/file.h"
#include "ui/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define LEAVING_DEADLINE_S 2
#define LONGEST_HOLD_S 30

static atomic_bool stopping, leaving, suspending, continued, exit_failed, diverting, interrupted;
static _Atomic int64_t released_ms; // when the last hold ended, on the steady clock
static atomic_int front_wake_fd, worker_wake_fd, exit_holds, held_s;

static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

static void on_deadline(int number) {
    (void)number;
    // After a hold, time is left to say how the closing went.
    if ((exit_holds || clock_steady_ms() - released_ms < LEAVING_DEADLINE_S * SECOND_MS) && held_s++ < LONGEST_HOLD_S) {
        alarm(1);
        return;
    }
    terminal_rescue();
    _exit(exit_holds || exit_failed);
}

void signals_start_leaving(void) {
    if (atomic_exchange(&leaving, true))
        return;
    handle(SIGALRM, on_deadline);
    alarm(LEAVING_DEADLINE_S);
}

static void on_signal(int number) {
    int saved = errno;
    if (number == SIGTSTP) {
        suspending = true;
    } else if (number == SIGCONT) {
        continued = true;
    } else if (number == SIGINT && atomic_exchange(&diverting, false)) {
        interrupted = true;
    } else if (number != SIGWINCH) {
        stopping = true;
        signals_start_leaving();
        file_wake(worker_wake_fd);
    }
    file_wake(front_wake_fd);
    errno = saved;
}

// One that the caller ignores, as nohup does, stays ignored.
static void catch_unless_ignored(int number) {
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        handle(number, on_signal);
}

void signals_ignore_write_faults(void) {
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
}

void signals_catch(int front_fd, int worker_fd, bool terminal) {
    front_wake_fd = front_fd;
    worker_wake_fd = worker_fd;
    handle(SIGTERM, on_signal);
    handle(SIGINT, on_signal);
    catch_unless_ignored(SIGHUP);
    catch_unless_ignored(SIGQUIT);
    if (!terminal)
        return;
    catch_unless_ignored(SIGTSTP);
    handle(SIGCONT, on_signal);
    handle(SIGWINCH, on_signal);
}

bool signals_stopping(void) {
    return stopping;
}

bool signals_take_suspend(void) {
    return atomic_exchange(&suspending, false);
}

bool signals_take_continue(void) {
    return atomic_exchange(&continued, false);
}

void signals_divert_interrupt(bool diverted) {
    diverting = diverted;
}

bool signals_take_interrupt(void) {
    return atomic_exchange(&interrupted, false);
}

void signals_suspend_now(void) {
    handle(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    handle(SIGTSTP, on_signal);
}

void signals_raise_by_default(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    handle(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

void signals_hold_exit(bool held) {
    if (!held)
        released_ms = clock_steady_ms();
    exit_holds += held ? 1 : -1;
}

void signals_fail_exit(void) {
    exit_failed = true;
}
