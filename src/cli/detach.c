#include "detach.h"

#include "base/child.h"
#include "base/file.h"
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// No text holds it.
static const char SETTLED = '\0';

static void silence(int last_fd) {
    int null_fd = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= last_fd; fd++)
        dup2(null_fd, fd);
    closefrom(STDERR_FILENO + 1);
}

static int await(pid_t child, int fd) {
    char text[1024];
    bool settled = false;
    for (ssize_t got; !settled && (got = TEMP_FAILURE_RETRY(read(fd, text, sizeof text))) > 0;) {
        settled = text[got - 1] == SETTLED;
        file_write_all(STDERR_FILENO, text, (size_t)got - settled);
    }
    close(fd);
    int status = 0;
    if (!settled && waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        error_print("it was ended by a signal as it started: %s", strsignal(WTERMSIG(status)));
    return status ? EXIT_FAILED : EXIT_OK;
}

bool detach_start(int *status) {
    int fds[2];
    signal(SIGCHLD, SIG_DFL);
    pid_t child = pipe2(fds, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        error_print("cannot start a process: %s", strerror(errno));
        *status = EXIT_FAILED;
        return false;
    }
    if (child) {
        close(fds[1]);
        *status = await(child, fds[0]);
        return false;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(fds[1], STDERR_FILENO);
    silence(STDOUT_FILENO);
    return true;
}

void detach_release_parent(void) {
    file_write_all(STDERR_FILENO, &SETTLED, 1);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}
