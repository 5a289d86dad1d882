#include "relay.h"

#include "base/mem.h"
#include "relay_loop.h"
#include "source/terminal_copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_same_terminal(int fd, int other_fd) {
    // Unlike stat, this sees through /dev/tty.
    unsigned device, other_device;
    return ioctl(fd, TIOCGDEV, &device) == 0 && ioctl(other_fd, TIOCGDEV, &other_device) == 0 && device == other_device;
}

static int open_copy(int job_fd) {
    struct stat terminal;
    if (fstat(job_fd, &terminal) != 0)
        return -1;
    int fd = memfd_create(terminal_copy_name(&terminal).text, MFD_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, S_IRUSR | S_IWUSR);
    return fd;
}

// A pipe, a device or a recording's lock that the relay held would stay open after its owner had closed it.
static void close_all_but(const RelayEnds *ends) {
    int kept[] = {ends->terminals.user_fd, ends->terminals.master_fd, ends->copy_fd, ends->request_fd};
    int highest = 0;
    for (int i = 0; i < COUNT_OF(kept); i++)
        highest = MAX(highest, kept[i]);
    closefrom(highest + 1);
    for (int fd = 0; fd < highest; fd++) {
        bool is_kept = false;
        for (int i = 0; i < COUNT_OF(kept); i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
}

static _Noreturn void become_relay(RelayEnds *ends, char **argv) {
    // Neither `pkill tputop` nor `pkill -f train.py` must find it.
    prctl(PR_SET_NAME, "output-relay");
    for (char **word = argv; *word; word++)
        memset(*word, 0, strlen(*word));
    close_all_but(ends);
    relay_loop(ends);
    _exit(0);
}

static bool fork_relay(Relay *relay, const TerminalPair *terminals, char **argv) {
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return false;
    relay->request_fd = fds[0];
    relay->pid = fork();
    if (relay->pid == 0)
        become_relay(&(RelayEnds){*terminals, .copy_fd = relay->copy_fd, .request_fd = fds[1]}, argv);
    close(fds[1]);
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
    // A relay that has ended has copied everything.
    if (send(relay->request_fd, &byte, 1, MSG_NOSIGNAL) == 1)
        recv(relay->request_fd, &byte, 1, 0);
}

void relay_close(const Relay *relay) {
    close(relay->request_fd);
    close(relay->job_fd);
    close(relay->copy_fd);
}
