// The CPU that all visible processes use. A job that prepares its data holds no chip yet, and is a sign of life.
#include "local.h"

#include <stdlib.h>
#include <unistd.h>

void host_cpu_tick(HostCpu *host_cpu, const char *root, unsigned details) {
    int64_t now_ms = clock_steady_ms();
    if (!(details & WANT_SIGNS)) {
        *host_cpu = (HostCpu){0};
        return;
    }
    bool soon = !host_cpu->cpu_pct.quality || details & WANT_FRESH_SIGNS;
    if (host_cpu->read_ms && now_ms - host_cpu->read_ms < (soon ? SECOND_MS / 2 : LOCAL_READ_MS))
        return;
    int *pids = NULL, count = 0;
    double total_s = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &count);
    for (int i = 0; i < count; i++) {
        ProcessStat stat;
        if (pids[i] != getpid() && procfs_stat(root, pids[i], &stat))
            total_s += stat.cpu_s + stat.ended_children_cpu_s;
    }
    free(pids);
    if (host_cpu->read_ms)
        host_cpu->cpu_pct = value_of(1e5 * fmax(total_s - host_cpu->total_s, 0) / (double)(now_ms - host_cpu->read_ms));
    host_cpu->total_s = total_s;
    host_cpu->read_ms = now_ms;
}
