#include "life.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

// Returns 0 if all of the target's processes have exited.
static int first_living_pid(const LogTarget *target) {
    ProcessStat stat;
    for (int i = 0; i < target->pid_count; i++)
        if (procfs_process(target->root.text, target->pids[i], &stat))
            return target->pids[i];
    return 0;
}

static bool watched_process_lives(const JobLife *life) {
    struct pollfd watch = {.fd = life->fd, .events = POLLIN};
    return life->fd >= 0 && poll(&watch, 1, 0) == 0;
}

bool life_is_over(JobLife *life, const LogTarget *target) {
    if (life->over || target->role != ROLE_HOLDER)
        return life->over;
    int64_t now_ms = clock_wall_ms();
    if (watched_process_lives(life)) {
        life->alive_ms = now_ms;
        return false;
    }
    // Under --sysroot the pid may name another process here, so /proc has the last word.
    life_close(life);
    int pid = first_living_pid(target);
    if (!pid) {
        // A job that was never seen alive may only be hidden from this process.
        life->over = life->alive_ms != 0;
        life->over_ms = now_ms;
        return life->over;
    }
    if (pid != life->pid)
        life->fd = (int)syscall(SYS_pidfd_open, pid, 0);
    life->pid = pid;
    life->alive_ms = now_ms;
    return false;
}

void life_close(JobLife *life) {
    if (life->fd >= 0)
        close(life->fd);
    life->fd = -1;
}
