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
// More than a terminal can hold, so that a flush ends even while a child of the job's goes on printing.
#define FLUSH_BYTES (128 << 10)
// The log reader takes totals from the head, and no more of a flood than its newest few megabytes.
#define KEPT_HEAD_BYTES (1 << 20)
#define KEPT_TAIL_BYTES (8 << 20)
#define DROPPED_BYTES (1 << 20)
// No signal tells a job in the background of a resize, or a running job that it is now in the foreground.
#define UPDATE_MS 250
// Keys that the job's terminal is not asked for are left for its input or for the shell, and looked at again.
#define FIRST_KEYS_MS 5
// A carriage return and its newline can arrive apart.
#define RETURN_HELD_MS 50

typedef struct {
    RelayEnds *ends;
    TerminalPair *terminals;
    off_t copy_size, tail_start;
    bool holds_return;  // the last piece ended in a carriage return, which a newline may follow
    bool modes_changed; // and have yet to be taken
    bool ended;
    int64_t keys_ms, keys_rest_ms; // when to look for keys again, on the steady clock, and the rest before that
} RelayLoop;

static void keep(RelayLoop *loop, const char *bytes, size_t length) {
    int fd = loop->ends->copy_fd;
    ssize_t written = pwrite(fd, bytes, length, loop->copy_size);
    // A limit on the size of files holds for this one too. The reader follows a file that is cut.
    if (written != (ssize_t)length && ftruncate(fd, 0) == 0) {
        loop->copy_size = 0;
        loop->tail_start = KEPT_HEAD_BYTES;
        written = pwrite(fd, bytes, length, 0);
    }
    loop->copy_size += MAX(written, 0);
    if (loop->copy_size - loop->tail_start < KEPT_TAIL_BYTES + DROPPED_BYTES)
        return;
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, loop->tail_start, DROPPED_BYTES);
    loop->tail_start += DROPPED_BYTES;
}

static void show(RelayLoop *loop, const char *bytes, size_t length) {
    int fd = loop->terminals->user_fd;
    for (size_t done = 0; (done += file_write_all(fd, bytes + done, length - done)) < length;) {
        // Any process that shares the user's terminal can make it non-blocking.
        if (errno != EAGAIN) {
            loop->ended = true;
            return;
        }
        poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
    }
}

static void emit(RelayLoop *loop, const char *bytes, size_t length) {
    keep(loop, bytes, length);
    show(loop, bytes, length);
}

// Both terminals would put a carriage return before a newline, so the first one's is taken out again.
static void emit_as_written(RelayLoop *loop, const char *bytes, size_t length) {
    char written[PIECE_BYTES + 1];
    size_t count = 0;
    bool added_returns = terminal_pair_had_crlf(loop->terminals);
    for (size_t i = 0; i < length; i++) {
        if (loop->holds_return && bytes[i] != '\n')
            written[count++] = '\r';
        loop->holds_return = added_returns && bytes[i] == '\r';
        if (!loop->holds_return)
            written[count++] = bytes[i];
    }
    emit(loop, written, count);
}

static void release_return(RelayLoop *loop) {
    if (loop->holds_return)
        emit(loop, "\r", 1);
    loop->holds_return = false;
}

static void take_modes(RelayLoop *loop) {
    release_return(loop);
    terminal_pair_take_modes(loop->terminals);
    loop->modes_changed = false;
}

// The news of a change overtakes output that was written before it. All of that output passes unharmed through a
// terminal that adds no carriage returns, so the modes wait for it if they would turn those on.
static void notice_modes(RelayLoop *loop) {
    loop->modes_changed = true;
    if (terminal_pair_had_crlf(loop->terminals) || !terminal_pair_has_crlf_now(loop->terminals))
        take_modes(loop);
}

static void copy_output(RelayLoop *loop) {
    for (ssize_t total = 0; total < FLUSH_BYTES && !loop->ended;) {
        char packet[1 + PIECE_BYTES];
        ssize_t length = read(loop->terminals->master_fd, packet, sizeof packet);
        if (length <= 0) {
            loop->ended = length == 0 || errno != EAGAIN;
            break;
        }
        if (packet[0] == TIOCPKT_DATA)
            emit_as_written(loop, packet + 1, (size_t)length - 1);
        else if (packet[0] & TIOCPKT_IOCTL)
            notice_modes(loop);
        total += length;
    }
    if (loop->modes_changed)
        take_modes(loop);
}

static void answer_request(RelayLoop *loop) {
    int *fd = &loop->ends->request_fd;
    char byte;
    if (recv(*fd, &byte, 1, 0) != 1) {
        close(*fd);
        *fd = -1;
        return;
    }
    copy_output(loop);
    release_return(loop);
    send(*fd, &byte, 1, MSG_NOSIGNAL);
}

static void offer_keys(RelayLoop *loop) {
    if (terminal_pair_pass_keys(loop->terminals)) {
        loop->keys_rest_ms = 0;
        return;
    }
    loop->keys_rest_ms = CLAMP(2 * loop->keys_rest_ms, FIRST_KEYS_MS, UPDATE_MS);
    loop->keys_ms = clock_steady_ms() + loop->keys_rest_ms;
}

static int open_signals(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGWINCH);
    sigaddset(&wanted, SIGCONT);
    return signalfd(-1, &wanted, SFD_NONBLOCK);
}

static int timeout_ms(const RelayLoop *loop, int keys_wait_ms) {
    if (loop->holds_return)
        return RETURN_HELD_MS;
    return keys_wait_ms ? keys_wait_ms : UPDATE_MS;
}

void relay_loop(RelayEnds *ends) {
    enum { JOB, USER, SIGNALS, REQUESTS };
    RelayLoop loop = {.ends = ends, .terminals = &ends->terminals, .tail_start = KEPT_HEAD_BYTES};
    int signals_fd = open_signals();
    while (!loop.ended) {
        int keys_wait_ms = clock_timeout_until(loop.keys_ms);
        struct pollfd fds[] = {[JOB] = {loop.terminals->master_fd, POLLIN, 0},
                               [USER] = {loop.terminals->user_fd, keys_wait_ms ? 0 : POLLIN, 0},
                               [SIGNALS] = {signals_fd, POLLIN, 0},
                               [REQUESTS] = {ends->request_fd, POLLIN, 0}};
        int ready = poll(fds, COUNT_OF(fds), timeout_ms(&loop, keys_wait_ms));
        // Leaving hangs up the job's terminal in turn.
        if (fds[USER].revents & (POLLHUP | POLLERR))
            return;
        for (struct signalfd_siginfo info; fds[SIGNALS].revents && read(signals_fd, &info, sizeof info) > 0;)
            continue;
        terminal_pair_update(loop.terminals);
        if (fds[JOB].revents)
            copy_output(&loop);
        if (!ready || loop.ended)
            release_return(&loop);
        if (fds[REQUESTS].revents)
            answer_request(&loop);
        if (fds[USER].revents & POLLIN)
            offer_keys(&loop);
        else if (!ready && !keys_wait_ms)
            loop.keys_rest_ms = 0;
    }
}
