#include "rescue.h"

#include "base/mem.h"
#include "ui/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define SIGNAL_STACK_BYTES 65536

// These are caught even if they have a handler already, as they do under a sanitizer.
static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
// These end no program, or cannot be caught.
static const int HARMLESS[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGSTOP, SIGKILL};

static struct {
    char sequences[128]; // what endwin would write
    struct termios modes;
    bool has_modes;
    struct sigaction earlier_actions[NSIG];
} saved;

static bool is_among(int number, const int *numbers, int count) {
    for (int i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

// After the rescue, the signal meets what it would have met: the default action, or a sanitizer's handler.
static void on_fatal_signal(int number) {
    terminal_rescue();
    sigaction(number, &saved.earlier_actions[number], NULL);
    raise(number);
}

// A handler needs a stack of its own to run after the usual one has overflowed. A sanitizer brings one already.
static void add_signal_stack(void) {
    static char room[SIGNAL_STACK_BYTES];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
}

static void catch_if_fatal(int number) {
    struct sigaction *earlier = &saved.earlier_actions[number];
    if (is_among(number, HARMLESS, COUNT_OF(HARMLESS)) || sigaction(number, NULL, earlier) != 0)
        return;
    if (earlier->sa_handler == SIG_DFL || is_among(number, CRASHES, COUNT_OF(CRASHES)))
        sigaction(number, &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK}, NULL);
}

void rescue_arm(void) {
    saved.has_modes = tcgetattr(STDOUT_FILENO, &saved.modes) == 0;
    add_signal_stack();
    for (int number = 1; number < NSIG; number++)
        catch_if_fatal(number);
    mem_on_running_out(terminal_rescue);
    // A library may call exit, as ncurses does when it has no memory.
    atexit(terminal_rescue);
}

void rescue_add_sequence(const char *sequence) {
    // An old terminal's entry may ask for delays with "$<", which only tputs can carry out.
    if (sequence && !strstr(sequence, "$<"))
        strncat(saved.sequences, sequence, sizeof saved.sequences - 1 - strlen(saved.sequences));
}

void rescue_disarm(void) {
    saved.has_modes = false;
    *saved.sequences = '\0';
}

// Writing to a terminal that has stopped reading would block for good.
static bool terminal_takes_output(void) {
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&out, 1, 0) == 1 && out.revents == POLLOUT;
}

void terminal_rescue(void) {
    if (*saved.sequences && terminal_takes_output()) {
        ssize_t written = write(STDOUT_FILENO, saved.sequences, strlen(saved.sequences));
        // A signal and then exit may both come here, and the sequences must be written only once.
        if (written > 0)
            *saved.sequences = '\0';
    }
    if (saved.has_modes)
        tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
}
