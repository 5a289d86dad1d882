#include "relay.h"

#include "base/mem.h"
#include "companion.h"
#include "relay_loop.h"
#include "source/terminal_copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_same_terminal(int fd, int other_fd) {
    // Unlike stat, TIOCGDEV names the real terminal behind /dev/tty.
    unsigned device, other_device;
    if (ioctl(fd, TIOCGDEV, &device) != 0 || ioctl(other_fd, TIOCGDEV, &other_device) != 0)
        return false;
    return device == other_device;
}

// Makes the file in memory that keeps the output. The log reader finds it by a name that is made from the job's
// terminal.
static int open_copy(int job_fd) {
    struct stat terminal;
    if (fstat(job_fd, &terminal) != 0)
        return -1;
    int fd = memfd_create(terminal_copy_name(&terminal).text, MFD_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, S_IRUSR | S_IWUSR);
    return fd;
}

static _Noreturn void become_relay(RelayEnds *ends, char **argv) {
    // The whole command line is wiped, so that `pkill -f train.py` does not cut off the job's last words.
    for (char **word = argv; *word; word++)
        memset(*word, 0, strlen(*word));
    int kept_fds[] = {ends->terminals.user_fd, ends->terminals.master_fd, ends->copy_fd, ends->request_fd};
    companion_close_all_but(kept_fds, COUNT_OF(kept_fds));
    relay_loop(ends);
    _exit(0);
}

static bool fork_relay(Relay *relay, const TerminalPair *terminals, char **argv) {
    relay->pid = companion_fork("output-relay", &relay->request_fd);
    if (relay->pid == 0) {
        RelayEnds ends = {.terminals = *terminals, .copy_fd = relay->copy_fd, .request_fd = relay->request_fd};
        become_relay(&ends, argv);
    }
    return relay->pid > 0;
}

Relay relay_start(char **argv) {
    int user_fd = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
    TerminalPair terminals;
    if (!terminal_pair_open(&terminals, user_fd))
        return RELAY_NONE;
    Relay relay = RELAY_NONE;
    relay.takes_stdout = user_fd == STDOUT_FILENO;
    relay.takes_stderr = is_same_terminal(user_fd, STDERR_FILENO);
    relay.job_fd = terminal_pair_open_job_end(&terminals, 0);
    relay.copy_fd = open_copy(relay.job_fd);
    bool started = relay.copy_fd >= 0 && fork_relay(&relay, &terminals, argv);
    close(terminals.master_fd);
    if (started)
        return relay;
    relay_close(&relay);
    return RELAY_NONE;
}

void relay_redirect(const Relay *relay) {
    if (relay->takes_stdout)
        dup2(relay->job_fd, STDOUT_FILENO);
    if (relay->takes_stderr)
        dup2(relay->job_fd, STDERR_FILENO);
}

void relay_release_terminal(Relay *relay) {
    close(relay->job_fd);
    relay->job_fd = -1;
}

void relay_join_group(const Relay *relay, pid_t group) {
    if (relay->pid)
        setpgid(relay->pid, group);
}

void relay_flush(const Relay *relay) {
    char byte = 0;
    // The relay answers with a byte once it has caught up. If the send fails, it has ended and so has copied
    // everything.
    if (send(relay->request_fd, &byte, 1, MSG_NOSIGNAL) == 1)
        recv(relay->request_fd, &byte, 1, 0);
}

void relay_close(const Relay *relay) {
    close(relay->request_fd);
    close(relay->job_fd);
    close(relay->copy_fd);
}
