#include "terminal_pair.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A terminal holds no more input than this.
#define KEYS_BYTES 4096

// In the background, the modes and the keys are the shell's. A terminal that controls nothing has no background.
static bool is_in_foreground(const TerminalPair *pair) {
    pid_t group = tcgetpgrp(pair->user_fd);
    return group < 0 || group == getpgrp();
}

// With EXTPROC the master is told of each change of modes, and keys are not edited or echoed a second time.
static bool set_job_modes(TerminalPair *pair, struct termios modes) {
    modes.c_lflag |= EXTPROC;
    pair->job_modes = modes;
    return tcsetattr(pair->master_fd, TCSANOW, &modes) == 0;
}

static bool copy_user_modes(TerminalPair *pair) {
    struct termios modes;
    return tcgetattr(pair->user_fd, &modes) == 0 && set_job_modes(pair, modes);
}

static bool set_up_job_terminal(TerminalPair *pair) {
    if (!copy_user_modes(pair) || ioctl(pair->master_fd, TIOCSWINSZ, &pair->size) != 0)
        return false;
    int packet_mode = 1;
    return unlockpt(pair->master_fd) == 0 && ioctl(pair->master_fd, TIOCPKT, &packet_mode) == 0;
}

bool terminal_pair_open(TerminalPair *pair, int user_fd) {
    *pair = (TerminalPair){.user_fd = user_fd};
    if (ioctl(user_fd, TIOCGWINSZ, &pair->size) != 0)
        return false;
    pair->was_in_foreground = is_in_foreground(pair);
    pair->master_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (pair->master_fd < 0)
        return false;
    if (set_up_job_terminal(pair))
        return true;
    close(pair->master_fd);
    return false;
}

int terminal_pair_open_job_end(const TerminalPair *pair, int flags) {
    return ioctl(pair->master_fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC | flags);
}

static bool adds_returns(const struct termios *modes) {
    return (modes->c_oflag & OPOST) && (modes->c_oflag & ONLCR);
}

bool terminal_pair_had_crlf(const TerminalPair *pair) {
    return adds_returns(&pair->job_modes);
}

bool terminal_pair_has_crlf_now(const TerminalPair *pair) {
    struct termios modes;
    return tcgetattr(pair->master_fd, &modes) == 0 && adds_returns(&modes);
}

// Takes the `changed` bits from `after`, and the others from `before`.
static tcflag_t merge(tcflag_t before, tcflag_t after, tcflag_t changed) {
    return (before & ~changed) | (after & changed);
}

// Gives the user's terminal the modes that the job has changed. The others are left alone, since the job may have set
// them there directly, through its input.
static void send_modes(TerminalPair *pair) {
    struct termios modes;
    if (!pair->has_unsent || !is_in_foreground(pair) || tcgetattr(pair->user_fd, &modes) != 0)
        return;
    const struct termios *job = &pair->job_modes;
    const struct termios *unsent = &pair->unsent;
    modes.c_iflag = merge(modes.c_iflag, job->c_iflag, unsent->c_iflag);
    modes.c_oflag = merge(modes.c_oflag, job->c_oflag, unsent->c_oflag);
    modes.c_lflag = merge(modes.c_lflag, job->c_lflag, unsent->c_lflag & ~(tcflag_t)EXTPROC);
    for (int i = 0; i < NCCS; i++)
        if (unsent->c_cc[i])
            modes.c_cc[i] = job->c_cc[i];
    tcsetattr(pair->user_fd, TCSANOW, &modes);
    pair->unsent = (struct termios){0};
    pair->has_unsent = false;
}

void terminal_pair_take_modes(TerminalPair *pair) {
    struct termios modes;
    if (tcgetattr(pair->master_fd, &modes) != 0)
        return;
    pair->unsent.c_iflag |= modes.c_iflag ^ pair->job_modes.c_iflag;
    pair->unsent.c_oflag |= modes.c_oflag ^ pair->job_modes.c_oflag;
    pair->unsent.c_lflag |= modes.c_lflag ^ pair->job_modes.c_lflag;
    for (int i = 0; i < NCCS; i++)
        pair->unsent.c_cc[i] |= modes.c_cc[i] ^ pair->job_modes.c_cc[i];
    pair->has_unsent = true;
    pair->job_modes = modes;
    // Without EXTPROC the job's next change would go unnoticed, so it is set again.
    if (!(modes.c_lflag & EXTPROC))
        set_job_modes(pair, modes);
    send_modes(pair);
}

static void follow_size(TerminalPair *pair) {
    struct winsize size;
    if (ioctl(pair->user_fd, TIOCGWINSZ, &size) != 0 || memcmp(&size, &pair->size, sizeof size) == 0)
        return;
    pair->size = size;
    ioctl(pair->master_fd, TIOCSWINSZ, &size);
    // The job got SIGWINCH at the same time as the relay, and may have read the old size, so it is signalled again.
    if (tcgetpgrp(pair->user_fd) == getpgrp())
        killpg(getpgrp(), SIGWINCH);
}

void terminal_pair_update(TerminalPair *pair) {
    follow_size(pair);
    // A job that began in the background was given the modes of the shell's line editor.
    if (!pair->was_in_foreground && is_in_foreground(pair)) {
        pair->was_in_foreground = true;
        if (!pair->has_unsent)
            copy_user_modes(pair);
    }
    send_modes(pair);
}

// Linux lets one process at a time read a terminal, so a read of no bytes fails only while another is waiting there.
static bool job_waits_for_keys(const TerminalPair *pair) {
    int fd = terminal_pair_open_job_end(pair, O_NONBLOCK);
    if (fd < 0)
        return false;
    char none;
    bool is_taken = read(fd, &none, 0) < 0 && errno == EAGAIN;
    close(fd);
    return is_taken;
}

// The terminal is opened afresh, since the relay's own descriptor may be for writing only, and would block if another
// reader took the keys first.
static ssize_t read_keys(const TerminalPair *pair, char *keys, size_t size) {
    bool is_controlling = tcgetpgrp(pair->user_fd) >= 0;
    ShortText path = is_controlling ? text_short("/dev/tty") : text_short("/proc/self/fd/%d", pair->user_fd);
    int fd = open(path.text, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -1;
    ssize_t count = read(fd, keys, size);
    close(fd);
    return count;
}

bool terminal_pair_pass_keys(const TerminalPair *pair) {
    if (!is_in_foreground(pair) || !job_waits_for_keys(pair))
        return false;
    char keys[KEYS_BYTES];
    ssize_t count = read_keys(pair, keys, sizeof keys);
    // Ctrl-D arrives as an empty read, and is passed on as the character that it was.
    if (count == 0 && (pair->job_modes.c_lflag & ICANON))
        keys[count++] = (char)pair->job_modes.c_cc[VEOF];
    return count > 0 && file_write_all(pair->master_fd, keys, (size_t)count) > 0;
}
