#include "companion.h"

#include "base/mem.h"

#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

pid_t companion_fork(const char *name, int *socket_fd) {
    enum { PARENT, CHILD };
    int ends[2];
    *socket_fd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_NAME, name);
        close(ends[PARENT]);
        *socket_fd = ends[CHILD];
        return 0;
    }
    close(ends[CHILD]);
    if (pid > 0)
        *socket_fd = ends[PARENT];
    else
        close(ends[PARENT]);
    return pid;
}

static bool is_among(int fd, const int *fds, int count) {
    for (int i = 0; i < count; i++)
        if (fds[i] == fd)
            return true;
    return false;
}

void companion_close_all_but(const int *kept_fds, int count) {
    int highest = 0;
    for (int i = 0; i < count; i++)
        highest = MAX(highest, kept_fds[i]);
    closefrom(highest + 1);
    for (int fd = 0; fd < highest; fd++)
        if (!is_among(fd, kept_fds, count))
            close(fd);
}
