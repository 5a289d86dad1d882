#include "live/signals.h"

#include "base/clock.h"
#include "base/file.h"
#include "ui/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAVING_DEADLINE_S 2
#define LONGEST_HOLD_S 30

// The handlers set these flags, and the loops read them.
static atomic_bool stop_requested, suspend_requested, was_continued, interrupt_was_diverted;
static atomic_bool diverts_interrupt;
static atomic_int front_wake_fd, worker_wake_fd;

// These are for the deadline.
static atomic_bool is_leaving, exit_is_failure;
static atomic_int hold_count;
static atomic_int put_off_s;        // by how much the deadline has been put off so far
static _Atomic int64_t released_ms; // when the last hold ended, on the steady clock

static void set_handler(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

static void on_deadline(int number) {
    (void)number;
    // After a hold, time is left to say how the closing went.
    bool was_just_released = clock_steady_ms() - released_ms < LEAVING_DEADLINE_S * SECOND_MS;
    bool is_held = hold_count > 0 || was_just_released;
    if (is_held && put_off_s < LONGEST_HOLD_S) {
        put_off_s++;
        alarm(1);
        return;
    }
    terminal_rescue();
    _exit(hold_count > 0 || exit_is_failure ? EXIT_FAILURE : EXIT_SUCCESS);
}

void signals_start_leaving(void) {
    if (atomic_exchange(&is_leaving, true))
        return;
    set_handler(SIGALRM, on_deadline);
    alarm(LEAVING_DEADLINE_S);
}

bool signals_leaving(void) {
    return is_leaving;
}

static void on_signal(int number) {
    int saved_errno = errno;
    if (number == SIGTSTP) {
        suspend_requested = true;
    } else if (number == SIGCONT) {
        was_continued = true;
    } else if (number == SIGINT && atomic_exchange(&diverts_interrupt, false)) {
        interrupt_was_diverted = true;
    } else if (number != SIGWINCH) {
        stop_requested = true;
        signals_start_leaving();
        file_wake(worker_wake_fd);
    }
    file_wake(front_wake_fd);
    errno = saved_errno;
}

// A signal that tputop was started to ignore, as under nohup, stays ignored.
static void catch_unless_ignored(int number) {
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        set_handler(number, on_signal);
}

void signals_ignore_write_faults(void) {
    set_handler(SIGPIPE, SIG_IGN);
    set_handler(SIGXFSZ, SIG_IGN);
}

void signals_catch(int front_fd, int worker_fd, bool terminal) {
    front_wake_fd = front_fd;
    worker_wake_fd = worker_fd;
    set_handler(SIGTERM, on_signal);
    set_handler(SIGINT, on_signal);
    catch_unless_ignored(SIGHUP);
    catch_unless_ignored(SIGQUIT);
    if (!terminal)
        return;
    catch_unless_ignored(SIGTSTP);
    set_handler(SIGCONT, on_signal);
    set_handler(SIGWINCH, on_signal);
}

bool signals_stopping(void) {
    return stop_requested;
}

bool signals_take_suspend(void) {
    return atomic_exchange(&suspend_requested, false);
}

bool signals_take_continue(void) {
    return atomic_exchange(&was_continued, false);
}

void signals_divert_interrupt(bool diverted) {
    diverts_interrupt = diverted;
}

bool signals_take_interrupt(void) {
    return atomic_exchange(&interrupt_was_diverted, false);
}

void signals_suspend_now(void) {
    set_handler(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    set_handler(SIGTSTP, on_signal);
}

void signals_raise_by_default(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    set_handler(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

void signals_hold_exit(bool held) {
    if (held) {
        hold_count++;
        return;
    }
    released_ms = clock_steady_ms();
    hold_count--;
}

void signals_fail_exit(void) {
    exit_is_failure = true;
}
