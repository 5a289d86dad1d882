#include "relay_loop.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define PIECE_BYTES 4096
// A flush copies at most this much. It is more than a terminal can hold, and yet the flush ends while a child of the
// job goes on printing.
#define FLUSH_BYTES (128 << 10)
// The log reader takes totals from the start of the copy, and reads only the newest few megabytes of a flood.
#define KEPT_HEAD_BYTES (1 << 20)
#define KEPT_TAIL_BYTES (8 << 20)
#define DROPPED_AT_ONCE_BYTES (1 << 20)
// The terminals are compared this often, since no signal tells a job in the background of a resize, or a running job
// that it is now in the foreground.
#define UPDATE_MS 250
// Keys that nobody waits for on the job's terminal are left for the job's input or for the shell. The relay looks at
// them again after a pause, which starts at this length and doubles.
#define FIRST_KEYS_PAUSE_MS 5
// A carriage return and its newline can arrive apart, so the first waits this long for the second.
#define RETURN_HELD_MS 50

typedef struct {
    RelayEnds *ends;
    TerminalPair *terminals;
    off_t copy_size;
    off_t tail_start;   // where the part of the copy begins that has not been dropped
    bool holds_return;  // the last piece ended in a carriage return, which a newline may follow
    bool modes_changed; // the job has set modes, which have yet to be taken
    bool ended;
    int64_t keys_due_ms;   // when to look for keys again, on the steady clock
    int64_t keys_pause_ms; // the length of the pause before that
} RelayLoop;

// Frees the memory of the middle of the copy, and leaves the offsets of the rest as they are.
static void drop_old_output(RelayLoop *loop) {
    if (loop->copy_size - loop->tail_start < KEPT_TAIL_BYTES + DROPPED_AT_ONCE_BYTES)
        return;
    fallocate(loop->ends->copy_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, loop->tail_start, DROPPED_AT_ONCE_BYTES);
    loop->tail_start += DROPPED_AT_ONCE_BYTES;
}

static void add_to_copy(RelayLoop *loop, const char *bytes, size_t length) {
    int fd = loop->ends->copy_fd;
    ssize_t written = pwrite(fd, bytes, length, loop->copy_size);
    // `ulimit -f` holds for this file too. At the limit the copy starts again, and the reader follows a file that is
    // cut.
    bool fell_short = written != (ssize_t)length;
    if (fell_short && ftruncate(fd, 0) == 0) {
        loop->copy_size = 0;
        loop->tail_start = KEPT_HEAD_BYTES;
        written = pwrite(fd, bytes, length, 0);
    }
    loop->copy_size += MAX(written, 0);
    drop_old_output(loop);
}

static void show_to_user(RelayLoop *loop, const char *bytes, size_t length) {
    int fd = loop->terminals->user_fd;
    size_t done = file_write_all(fd, bytes, length);
    // Any process that shares the user's terminal can make it non-blocking.
    while (done < length && errno == EAGAIN) {
        poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        done += file_write_all(fd, bytes + done, length - done);
    }
    if (done < length)
        loop->ended = true;
}

static void pass_on(RelayLoop *loop, const char *bytes, size_t length) {
    add_to_copy(loop, bytes, length);
    show_to_user(loop, bytes, length);
}

// Both terminals would put a carriage return before a newline, so the one that the job's terminal added is taken out.
static void pass_on_as_written(RelayLoop *loop, const char *bytes, size_t length) {
    char written[PIECE_BYTES + 1];
    size_t count = 0;
    bool had_crlf = terminal_pair_had_crlf(loop->terminals);
    for (size_t i = 0; i < length; i++) {
        if (loop->holds_return && bytes[i] != '\n')
            written[count++] = '\r';
        loop->holds_return = had_crlf && bytes[i] == '\r';
        if (!loop->holds_return)
            written[count++] = bytes[i];
    }
    pass_on(loop, written, count);
}

static void release_held_return(RelayLoop *loop) {
    if (loop->holds_return)
        pass_on(loop, "\r", 1);
    loop->holds_return = false;
}

static void take_modes(RelayLoop *loop) {
    release_held_return(loop);
    terminal_pair_take_modes(loop->terminals);
    loop->modes_changed = false;
}

// The notice of a change overtakes output that was written before it. That output passes unharmed through a terminal
// that adds no carriage returns, so a change that turns them on waits until the output has been copied.
static void notice_new_modes(RelayLoop *loop) {
    loop->modes_changed = true;
    bool turns_crlf_on = !terminal_pair_had_crlf(loop->terminals) && terminal_pair_has_crlf_now(loop->terminals);
    if (!turns_crlf_on)
        take_modes(loop);
}

// Copies what waits on the job's terminal. In packet mode, the first byte of a read says whether the rest is output.
static void copy_output(RelayLoop *loop) {
    ssize_t total = 0;
    while (total < FLUSH_BYTES && !loop->ended) {
        char packet[1 + PIECE_BYTES];
        ssize_t length = read(loop->terminals->master_fd, packet, sizeof packet);
        if (length <= 0) {
            loop->ended = length == 0 || errno != EAGAIN;
            break;
        }
        if (packet[0] == TIOCPKT_DATA)
            pass_on_as_written(loop, packet + 1, (size_t)length - 1);
        else if (packet[0] & TIOCPKT_IOCTL)
            notice_new_modes(loop);
        total += length;
    }
    if (loop->modes_changed)
        take_modes(loop);
}

static void answer_flush_request(RelayLoop *loop) {
    RelayEnds *ends = loop->ends;
    char byte;
    bool tputop_has_gone = recv(ends->request_fd, &byte, 1, 0) != 1;
    if (tputop_has_gone) {
        close(ends->request_fd);
        ends->request_fd = -1;
        return;
    }
    copy_output(loop);
    release_held_return(loop);
    send(ends->request_fd, &byte, 1, MSG_NOSIGNAL);
}

static void offer_keys(RelayLoop *loop) {
    if (terminal_pair_pass_keys(loop->terminals)) {
        loop->keys_pause_ms = 0;
        return;
    }
    loop->keys_pause_ms = CLAMP(2 * loop->keys_pause_ms, FIRST_KEYS_PAUSE_MS, UPDATE_MS);
    loop->keys_due_ms = clock_steady_ms() + loop->keys_pause_ms;
}

// These signals only wake the loop, which then compares the terminals.
static int open_wake_signals(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGWINCH);
    sigaddset(&wanted, SIGCONT);
    return signalfd(-1, &wanted, SFD_NONBLOCK);
}

static void discard_signals(int signals_fd) {
    struct signalfd_siginfo info;
    while (read(signals_fd, &info, sizeof info) > 0)
        continue;
}

static int poll_timeout_ms(const RelayLoop *loop, int keys_wait_ms) {
    if (loop->holds_return)
        return RETURN_HELD_MS;
    return keys_wait_ms ? keys_wait_ms : UPDATE_MS;
}

void relay_loop(RelayEnds *ends) {
    enum { JOB, USER, SIGNALS, REQUESTS };
    RelayLoop loop = {.ends = ends, .terminals = &ends->terminals, .tail_start = KEPT_HEAD_BYTES};
    int signals_fd = open_wake_signals();
    while (!loop.ended) {
        int keys_wait_ms = clock_timeout_until(loop.keys_due_ms);
        bool looks_for_keys = keys_wait_ms == 0;
        struct pollfd fds[] = {[JOB] = {.fd = loop.terminals->master_fd, .events = POLLIN},
                               [USER] = {.fd = loop.terminals->user_fd, .events = looks_for_keys ? POLLIN : 0},
                               [SIGNALS] = {.fd = signals_fd, .events = POLLIN},
                               [REQUESTS] = {.fd = ends->request_fd, .events = POLLIN}};
        bool timed_out = poll(fds, COUNT_OF(fds), poll_timeout_ms(&loop, keys_wait_ms)) == 0;
        // When the user's terminal hangs up the relay leaves, which hangs up the job's terminal in turn.
        if (fds[USER].revents & (POLLHUP | POLLERR))
            return;
        if (fds[SIGNALS].revents)
            discard_signals(signals_fd);
        terminal_pair_update(loop.terminals);
        if (fds[JOB].revents)
            copy_output(&loop);
        if (timed_out || loop.ended)
            release_held_return(&loop);
        if (fds[REQUESTS].revents)
            answer_flush_request(&loop);
        if (fds[USER].revents & POLLIN)
            offer_keys(&loop);
        else if (timed_out && looks_for_keys)
            loop.keys_pause_ms = 0;
    }
}
