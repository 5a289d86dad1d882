#include "host_cpu.h"

#include <stdlib.h>
#include <unistd.h>

// The CPU time of all processes but tputop, with that of their children that have ended.
static double read_total_s(const char *root) {
    int *pids = NULL, count = 0;
    procfs_list(procfs_path(root, "/proc").text, &pids, &count);
    double total_s = 0;
    for (int i = 0; i < count; i++) {
        ProcessStat stat;
        if (pids[i] != getpid() && procfs_stat(root, pids[i], &stat))
            total_s += stat.cpu_s + stat.ended_children_cpu_s;
    }
    free(pids);
    return total_s;
}

void host_cpu_tick(HostCpu *cpu, const char *root, unsigned details) {
    if (!(details & WANT_SIGNS)) {
        *cpu = (HostCpu){0};
        return;
    }
    int64_t now_ms = clock_steady_ms();
    bool hurried = !cpu->cpu_pct.quality || details & WANT_FRESH_SIGNS;
    if (cpu->read_ms && now_ms - cpu->read_ms < (hurried ? LOCAL_REREAD_MS : LOCAL_READ_MS))
        return;
    double total_s = read_total_s(root);
    if (cpu->read_ms) {
        double used_s = fmax(total_s - cpu->total_s, 0);
        cpu->cpu_pct = value_of(100 * SECOND_MS * used_s / (double)(now_ms - cpu->read_ms));
    }
    cpu->total_s = total_s;
    cpu->read_ms = now_ms;
}
