// Makes up the job of a host that lists none. Only a host's own tputop can tell its jobs apart, so a remote host, an
// imported log and an early recording each count as one job.
#include "tracking.h"

#include "base/mem.h"
#include "model/summary.h"

static bool shows_job(const Device *device) {
    return device->pid || device->figures[FIGURE_DUTY].quality || device->runtime_id.quality;
}

static bool any_device_shows_job(const Host *host) {
    for (int d = 0; d < host->device_count; d++)
        if (shows_job(&host->devices[d]))
            return true;
    return false;
}

static bool has_job(const Host *host, bool had_one) {
    if (host->process_count || host_source(host, SOURCE_IMPORT) || any_device_shows_job(host))
        return true;
    // A source that fails does not say that the job has gone, but a runtime that refuses the connection does.
    const Source *runtime = host_source(host, SOURCE_RUNTIME);
    if (!runtime)
        return had_one && summary_host_failing(host);
    return runtime->health == HEALTH_OK || (had_one && runtime->health != HEALTH_REFUSED);
}

// Whether the job that the host had before goes on. `pid` is that of its devices' owner now, or 0.
static bool is_same_job(const Host *before, const Host *host, int pid) {
    int old_pid = before->jobs[0].pid;
    // An owner that is found or lost makes no new job, but another owner does.
    if (pid != old_pid)
        return !pid || !old_pid;
    if (host->job == before->job)
        return true;
    // Host.job counts restarts, but it also grows when the runtime of a starting job is found.
    bool had_duty_throughout = host_has(before, FIGURE_DUTY) && host_has(host, FIGURE_DUTY);
    return pid && !had_duty_throughout;
}

static void list_only_job(Host *host, int id, const Process *owner) {
    host->job_count = 0;
    Job *job = APPEND(host->jobs, host->job_count);
    *job = (Job){.id = id, .pid = owner->pid, .started_wall_s = owner->started_wall_s};
    TEXT_SET(job->user, owner->user);
    TEXT_SET(job->name, owner->name);
    TEXT_SET(job->framework, host->framework);
    TEXT_SET(job->framework_version, host->framework_version);
    // Early recordings keep a core's error text here, which healthy jobs have too.
    if (!text_starts(host->slice_error, "an error on core"))
        TEXT_SET(job->error, host->slice_error);
}

// The job gets every process, and the devices that show a job. It gets all devices where nothing tells them apart.
static void assign_to_job(Host *host, int id) {
    bool has_all_devices = !any_device_shows_job(host) || host_source(host, SOURCE_IMPORT);
    for (int d = 0; d < host->device_count; d++)
        host->devices[d].job = has_all_devices || shows_job(&host->devices[d]) ? id : 0;
    for (int i = 0; i < host->process_count; i++)
        host->processes[i].job = id;
}

void jobs_infer(HostTrack *track, const Host *before, Host *host) {
    static const Process NO_PROCESS;
    bool had_job = before->job_count && !before->jobs_listed;
    if (!has_job(host, had_job))
        return;
    const Process *owner = host->process_count ? &host->processes[0] : &NO_PROCESS;
    if (!had_job || !is_same_job(before, host, owner->pid))
        track->inferred_jobs++;
    list_only_job(host, track->inferred_jobs, owner);
    assign_to_job(host, track->inferred_jobs);
}
