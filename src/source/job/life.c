#include "life.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

static int first_living(const Speaker *speaker) {
    ProcessStat stat;
    for (int i = 0; i < speaker->pid_count; i++)
        if (procfs_process(speaker->root.text, speaker->pids[i], &stat))
            return speaker->pids[i];
    return 0;
}

bool life_is_over(Life *life, const Speaker *speaker) {
    if (life->over || speaker->role != ROLE_HOLDER)
        return life->over;
    int64_t now_ms = clock_wall_ms();
    if (life->fd >= 0 && poll(&(struct pollfd){life->fd, POLLIN, 0}, 1, 0) == 0) {
        life->alive_ms = now_ms;
        return false;
    }
    // Under --sysroot the pid may name another process here, so /proc has the last word.
    life_close(life);
    int pid = first_living(speaker);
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

void life_close(Life *life) {
    if (life->fd >= 0)
        close(life->fd);
    life->fd = -1;
}
