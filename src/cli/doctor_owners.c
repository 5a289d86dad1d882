// The part of `tputop doctor` that lists the jobs and processes that hold the TPU, and says what may hide others.
#include "doctor.h"

#include "model/port_cure.h"
#include "model/summary.h"

#include <unistd.h>

// Whether any device of the job has a duty cycle, even a stale one.
static bool has_any_duty(const Host *host, const Job *job) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].job == job->id && host->devices[i].figures[FIGURE_DUTY].quality)
            return true;
    return false;
}

// Whether a job gives no metrics while it shares the host with others, which may have taken the port.
// A job that is alone gets its cure on the runtime's line.
static bool lacks_own_port(const Host *host, const Job *job) {
    bool shares_host = host->job_count > 1 && host_source(host, SOURCE_RUNTIME);
    return shares_host && job->pid && !has_any_duty(host, job);
}

static void check_job(Buf *out, const Host *host, const Job *job) {
    const char *cure = port_cure(host, job);
    if (!cure && lacks_own_port(host, job))
        cure = OWN_PORT_CURE;
    if (cure) {
        doctor_say(out, CHECK_FIX, "job", "%s gives no metrics%s", job_title(job).text,
                   has_any_duty(host, job) ? " for some of its devices" : "");
        doctor_advise(out, cure);
        return;
    }
    DeviceSet devices = device_set_of_job(host, job->id);
    ShortText device_list = device_set_spell(&devices);
    if (*device_list.text == '\0')
        return;
    const Source *runtime = host_runtime(host, job->id);
    if (runtime && runtime->job)
        doctor_say(out, CHECK_OK, "job", "%s, on devices %s, at %s", job_title(job).text, device_list.text,
                   runtime->address);
    else
        doctor_say(out, CHECK_OK, "job", "%s, on devices %s", job_title(job).text, device_list.text);
}

static void list_processes(Buf *out, const Host *host, const Job *job) {
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != job->id)
            continue;
        const char *command = *process->safe_command ? process->safe_command : process->name;
        doctor_say(out, job->orphaned ? CHECK_NOTE : CHECK_OK, "owner", "pid %d, user %s: %s", process->pid,
                   process->user, command);
        if (job->orphaned)
            doctor_advise(out, "Its parent has gone. If nothing needs it, end it.");
    }
}

// Whether a device is held by a process that did not fit in the host's list.
static bool has_unlisted_owner(const Host *host) {
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid && !host_process(host, host->devices[i].pid))
            return true;
    return false;
}

static void check_permissions(Buf *out, const Host *host) {
    if (host->scan == SCAN_CONTAINER) {
        doctor_say(out, CHECK_NOTE, "permissions", "a container hides the host's processes");
        doctor_advise(out, "To be sure that a TPU is unused, run tputop on the host, or share its PID namespace.");
    } else if (host->scan == SCAN_PARTIAL && geteuid() == 0) {
        doctor_say(out, CHECK_NOTE, "permissions", "some processes cannot be read");
        doctor_advise(out,
                      "To be sure that a TPU is unused, root needs CAP_SYS_PTRACE and the whole of the host's /proc.");
    } else if (host->scan == SCAN_PARTIAL) {
        doctor_say(out, CHECK_NOTE, "permissions", "other users' processes cannot be read");
        doctor_advise(out, "sudo tputop sees every job, and can be sure that a TPU is unused.");
    } else if (host->scan == SCAN_COMPLETE) {
        doctor_say(out, CHECK_OK, "permissions", "nothing hides the owners of the devices");
    }
}

void doctor_check_owners(Buf *out, const Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        check_job(out, host, &host->jobs[i]);
        list_processes(out, host, &host->jobs[i]);
    }
    if (has_unlisted_owner(host))
        doctor_say(out, CHECK_NOTE, "owner",
                   "more processes hold devices than the limit of %d, and the rest are in no job", host->process_count);
    if (host->job_count == 0 && host->device_count > 0)
        doctor_say(out, CHECK_NOTE, "owner", "%s",
                   host->scan == SCAN_COMPLETE ? "no process holds the TPU" : "no job is visible");
    check_permissions(out, host);
}
