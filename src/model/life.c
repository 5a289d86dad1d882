#include "model/life.h"

// An idle job still answers polls and runs timers.
#define IDLE_CPU_PCT 10
// A host's own daemons take a part of a core.
#define BUSY_HOST_CPU_PCT 75
#define TRAFFIC_MIB_S 1
// With no job, package updates and log rotation are what the disks mostly do.
#define JOBLESS_DISK_MIB_S 10

bool life_process_idle(const Process *process) {
    return value_or_nan(process->cpu_pct) + value_or_nan(process->loader_cpu_pct) < IDLE_CPU_PCT;
}

bool life_traffic(const Host *host) {
    const Value *signals = host->signals;
    double disk = fmax(value_or_nan(signals[SIGNAL_DISK_READ]), value_or_nan(signals[SIGNAL_DISK_WRITE]));
    double network = fmax(value_or_nan(signals[SIGNAL_NETWORK_IN]), value_or_nan(signals[SIGNAL_NETWORK_OUT]));
    return network >= TRAFFIC_MIB_S || disk >= (host->process_count ? TRAFFIC_MIB_S : JOBLESS_DISK_MIB_S);
}

static bool any_device_uses_hbm(const Host *host) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].figures[FIGURE_BANDWIDTH].number >= WORK_PCT)
            return true;
    return false;
}

static bool uses_cpu(const Host *host) {
    for (int i = 0; i < host->process_count; i++)
        if (!life_process_idle(&host->processes[i]))
            return true;
    return value_or_nan(host->watch.cpu_pct) >= BUSY_HOST_CPU_PCT;
}

static bool any_job_steps_or_serves(const Host *before, const Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        const Value *figures = host->jobs[i].figures;
        const Job *was = host_job(before, host->jobs[i].id);
        bool took_a_step = was && !value_same(was->figures[JOB_STEP], figures[JOB_STEP]);
        bool has_requests = value_or_nan(figures[JOB_RUNNING]) > 0 || value_or_nan(figures[JOB_WAITING]) > 0;
        if (took_a_step || has_requests)
            return true;
    }
    return false;
}

// A wrapped command that holds no device may be preparing to take one.
static bool command_prepares(const Host *host) {
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].wrapped)
            return false;
    return host->watch.command_runs;
}

bool life_has_signs(const Host *before, const Host *host) {
    bool opened_a_device = host->watch.openings != before->watch.openings;
    bool host_is_busy = uses_cpu(host) || any_device_uses_hbm(host) || life_traffic(host);
    bool job_is_active = opened_a_device || any_job_steps_or_serves(before, host) || command_prepares(host);
    return host_is_busy || job_is_active || host->watch.peers == PEERS_ALIVE;
}
