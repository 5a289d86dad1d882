#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static void redirect(posix_spawn_file_actions_t *actions, int target, int fd) {
    if (fd < 0)
        posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    else
        posix_spawn_file_actions_adddup2(actions, fd, target);
}

pid_t child_spawn(const char *const argv[], char *const environment[], int stdout_fd, int stderr_fd) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, STDIN_FILENO, -1);
    redirect(&actions, STDOUT_FILENO, stdout_fd);
    redirect(&actions, STDERR_FILENO, stderr_fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? -1 : pid;
}

int child_exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool child_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t detached;
    bool started = pthread_create(thread ? thread : &detached, NULL, run, argument) == 0;
    if (started && !thread)
        pthread_detach(detached);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
