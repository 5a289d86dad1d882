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

// The child sends this byte to release the parent. No message contains it.
static const char RELEASE = '\0';

// Copies the child's error output to the parent's. Returns true if the child released the parent, and false if it
// ended.
static bool copy_errors_until_release(int fd) {
    while (true) {
        char text[1024];
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text, sizeof text));
        if (got <= 0)
            return false;
        bool is_released = text[got - 1] == RELEASE;
        file_write_all(STDERR_FILENO, text, (size_t)(is_released ? got - 1 : got));
        if (is_released)
            return true;
    }
}

// Gives the parent's exit status.
static int wait_for_child(pid_t child, int errors_fd) {
    bool is_released = copy_errors_until_release(errors_fd);
    close(errors_fd);
    if (is_released)
        return EXIT_OK;
    int status = 0;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        error_print("the background process was ended by a signal as it started: %s", strsignal(WTERMSIG(status)));
    return status == 0 ? EXIT_OK : EXIT_FAILED;
}

static void leave_parent(int errors_fd) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(errors_fd, STDERR_FILENO);
    int null_fd = open("/dev/null", O_RDWR);
    dup2(null_fd, STDIN_FILENO);
    dup2(null_fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

bool detach_start(int *status) {
    // If SIGCHLD were ignored, the child's status would be lost.
    signal(SIGCHLD, SIG_DFL);
    int errors_pipe[2];
    pid_t child = pipe2(errors_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        error_print("cannot start a process: %s", strerror(errno));
        *status = EXIT_FAILED;
        return false;
    }
    if (child == 0) {
        leave_parent(errors_pipe[1]);
        return true;
    }
    close(errors_pipe[1]);
    *status = wait_for_child(child, errors_pipe[0]);
    return false;
}

void detach_release_parent(void) {
    file_write_all(STDERR_FILENO, &RELEASE, 1);
    // Standard output is /dev/null.
    dup2(STDOUT_FILENO, STDERR_FILENO);
}
