// Forks the small processes that run beside a wrapped job: the relay and the signal watcher.
#pragma once

#include <sys/types.h>

// Forks a child that goes by `name`, so that `pkill tputop` passes it by, and joins the two by a socket.
// In each process `socket_fd` is that process's end. Gives what fork gives, and on failure sets `socket_fd` to -1.
pid_t companion_fork(const char *name, int *socket_fd);
// Closes every descriptor but these. A pipe, a device or a recording's lock that a companion held would stay open
// after its owner had closed it.
void companion_close_all_but(const int *kept_fds, int count);
