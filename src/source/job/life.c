#include "life.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

static int first_living(const LogTarget *target) {
    ProcessStat stat;
    for (int i = 0; i < target->pid_count; i++)
        if (procfs_process(target->root.text, target->pids[i], &stat))
            return target->pids[i];
    return 0;
}

bool life_is_over(JobLife *life, const LogTarget *target) {
    if (life->over || target->role != ROLE_HOLDER)
        return life->over;
    int64_t now_ms = clock_wall_ms();
    if (life->fd >= 0 && poll(&(struct pollfd){life->fd, POLLIN, 0}, 1, 0) == 0) {
        life->alive_ms = now_ms;
        return false;
    }
    // Under --sysroot the pid may name another process here, so /proc has the last word.
    life_close(life);
    int pid = first_living(target);
    if (!pid) {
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
