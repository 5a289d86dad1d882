#include "sight.h"

#include "base/clock.h"
#include "base/mem.h"
#include "model/renumber.h"

#include <stdlib.h>
#include <string.h>

// Ids are taken modulo this, so that their sums cannot overflow.
#define ID_LIMIT (INT32_MAX / 2)
// Two readings of one process's start differ by less, though each connection has its own view of the clocks.
#define SAME_START_S 5
#define JOBS_WAIT_MS (4 * SECOND_MS)
#define SCAN_WAIT_MS (30 * SECOND_MS)
#define WAITING_EVENT_LIMIT 4096
#define LEAVER_LIMIT 64
#define SAMPLE_LIMIT_BYTES (1 << 20)
#define DEVICE_LIMIT 64
// Two tputops may time one line of output this far apart.
#define EVENT_SLACK_MS (2 * SECOND_MS)

const char *sight_find_excess(const Decoder *decoder) {
    if (decoder->sample.host_count != 1)
        return "a sample that is not of one host; its config file may name other hosts";
    if (decoder->sample.hosts[0].device_count > DEVICE_LIMIT)
        return "more than the limit of 64 devices";
    return decoder->list_bytes > SAMPLE_LIMIT_BYTES ? "a sample past the limit of 1 MiB" : NULL;
}

bool sight_awaits_jobs(const WorkerSight *sight) {
    int64_t wait_ms = sight->host.scan == SCAN_PENDING ? SCAN_WAIT_MS : JOBS_WAIT_MS;
    return sight->carried_count < sight->earlier.job_count && sight->seen_ms - sight->joined_ms < wait_ms;
}

void sight_begin_connection(WorkerSight *sight) {
    host_copy(&sight->earlier, &sight->host);
    sight->earlier_ms = sight->seen_ms;
    sight->is_joined = false;
    sight->carried_count = 0;
    // By now they may be hours old, and would count as having run until now.
    sight->leaver_count = 0;
    sight->id_shift = sight->highest_id;
    sight->clocks.observed_ms = 0;
}

static const CarriedJob *find_carried(const WorkerSight *sight, int id) {
    for (int i = 0; i < sight->carried_count; i++)
        if (sight->carried[i].id == id)
            return &sight->carried[i];
    return NULL;
}

static int id_here(const void *context, int own_id) {
    const WorkerSight *sight = context;
    for (int i = 0; i < sight->carried_count; i++)
        if (sight->carried[i].own_id == own_id)
            return sight->carried[i].id;
    return (own_id - 1) % ID_LIMIT + sight->id_shift % ID_LIMIT + 1;
}

int sight_own_id(const WorkerSight *sight, int id) {
    const CarriedJob *carried = find_carried(sight, id);
    return carried ? carried->own_id : MAX(id - sight->id_shift % ID_LIMIT, 0);
}

// After a reboot, a new job may well have the pid of the old one.
static bool is_same_job(const Host *old_host, const Job *old_job, const Host *new_host, const Job *new_job) {
    bool started_apart =
        fabs(value_or_nan(old_job->started_wall_s) - value_or_nan(new_job->started_wall_s)) > SAME_START_S;
    return !started_apart && hosts_list_same_job(old_host, old_job, new_host, new_job);
}

// Gives each job that the last connection saw its old id. A new tputop may list a job only after some samples, so
// this is tried on each. A job that has been given a new id meanwhile keeps that.
static void carry_jobs(WorkerSight *sight, const Host *host) {
    const Host *earlier = &sight->earlier;
    for (int k = 0; k < earlier->job_count; k++) {
        const Job *old_job = &earlier->jobs[k];
        for (int i = 0; i < host->job_count && !find_carried(sight, old_job->id); i++) {
            const Job *job = &host->jobs[i];
            bool is_new_here = id_here(sight, job->id) > sight->highest_id;
            if (is_new_here && is_same_job(earlier, old_job, host, job))
                *APPEND(sight->carried, sight->carried_count) =
                    (CarriedJob){.own_id = job->id, .id = old_job->id, .step = old_job->figures[JOB_STEP]};
        }
    }
}

// When either wall clock is set, a start would seem to move, and its job to be a new one.
static void keep_starts(const Host *before, Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        Job *job = &host->jobs[i];
        const Job *was = host_job(before, job->id);
        if (was && was->pid == job->pid && was->started_wall_s.quality)
            job->started_wall_s = was->started_wall_s;
    }
    for (int i = 0; i < host->process_count; i++) {
        Process *process = &host->processes[i];
        const Process *was = host_process(before, process->pid);
        if (was && was->job == process->job && was->started_wall_s.quality)
            process->started_wall_s = was->started_wall_s;
    }
}

// A new tputop reads the output from its start, and so tells again of what the last one had told.
static bool was_told_earlier(const WorkerSight *sight, const Event *event) {
    const CarriedJob *job = find_carried(sight, event->job);
    bool is_of_new_job = event->job && !job;
    if (!sight->earlier_ms || is_of_new_job)
        return false;
    if (value_good(event->age_s))
        return event->age_s.number * SECOND_MS >= (double)(sight->seen_ms - sight->earlier_ms - EVENT_SLACK_MS);
    bool is_of_later_step = job && value_or_nan(event->step) > value_or_nan(job->step);
    return job && !is_of_later_step;
}

static void queue_events(WorkerSight *sight, Host *host) {
    for (int i = 0; i < host->event_count && sight->event_count < WAITING_EVENT_LIMIT; i++)
        if (!was_told_earlier(sight, &host->events[i]))
            *APPEND(sight->events, sight->event_count) = (WaitingEvent){host->events[i], sight->seen_ms};
    host->event_count = 0;
}

// After a stall, samples come several at a time. Only a job's last listing tells how it ended, so that is never
// skipped.
static void keep_leavers(WorkerSight *sight, const Host *host) {
    if (sight->is_given || !sight->is_joined)
        return;
    for (int i = 0; i < sight->host.job_count && sight->leaver_count < LEAVER_LIMIT; i++)
        if (!host_job(host, sight->host.jobs[i].id))
            *APPEND(sight->leavers, sight->leaver_count) = sight->host.jobs[i];
}

// `Host.job` counts the changes of job. A new tputop starts that count again, which is itself no change.
static void count_changes(WorkerSight *sight, Host *host) {
    bool all_carried = sight->carried_count == host->job_count && sight->carried_count == sight->earlier.job_count;
    bool has_changed = sight->is_joined ? host->job != sight->own_changes : !all_carried;
    sight->own_changes = host->job;
    host->job = sight->host.job % ID_LIMIT + has_changed;
}

// Only this machine can say how the link is.
static void drop_links(Host *host) {
    for (int i = host->source_count - 1; i >= 0; i--)
        if (host->sources[i].kind == SOURCE_REMOTE)
            REMOVE(host->sources, host->source_count, i);
}

void sight_take(WorkerSight *sight, const Sample *sample, int64_t now_ms) {
    sight->seen_ms = MIN(sample->at_ms + sight->clocks.shift_ms, now_ms);
    sight->simulated = sample->simulated;
    if (!sight->is_joined)
        sight->joined_ms = sight->seen_ms;
    if (sight->is_joined && sample->hosts[0].unchanged)
        return;
    Host host = sight->spare;
    host_copy(&host, &sample->hosts[0]);
    drop_links(&host);
    clocks_move(&sight->clocks, &host, now_ms);
    carry_jobs(sight, &host);
    host_renumber_jobs(&host, id_here, sight);
    for (int i = 0; i < host.job_count; i++)
        sight->highest_id = MAX(sight->highest_id, host.jobs[i].id);
    keep_starts(&sight->host, &host);
    queue_events(sight, &host);
    keep_leavers(sight, &host);
    count_changes(sight, &host);
    sight->is_given = false;
    sight->spare = sight->host;
    sight->host = host;
    sight->is_joined = true;
}

void sight_give_news(WorkerSight *sight, Host *host, int64_t at_ms) {
    for (int i = 0; i < sight->event_count; i++) {
        Event event = sight->events[i].event;
        double waited_s = (double)MAX(at_ms - sight->events[i].at_ms, 0) / SECOND_MS;
        event.age_s = value_of(value_or_nan(event.age_s) + waited_s);
        *APPEND(host->events, host->event_count) = event;
    }
    sight->event_count = 0;
    for (int i = 0; i < sight->leaver_count; i++)
        if (!host_job(host, sight->leavers[i].id))
            *APPEND(host->jobs, host->job_count) = sight->leavers[i];
    sight->leaver_count = 0;
    sight->is_given = true;
}

void sight_fill_unseen(const WorkerSight *sight, Host *host) {
    const Host *seen = &sight->host;
    Host lasting = {.devices = seen->devices,
                    .device_count = seen->device_count,
                    .accelerator_inferred = seen->accelerator_inferred,
                    .slice_worker = seen->slice_worker,
                    .slice_size = seen->slice_size,
                    .jobs_listed = true,
                    .platform = seen->platform,
                    .vm = seen->vm,
                    .worker = seen->worker,
                    .job = seen->job};
    TEXT_SET(lasting.accelerator, seen->accelerator);
    host_copy(host, &lasting);
    for (int i = 0; i < host->device_count; i++) {
        Device *device = &host->devices[i];
        memset(device->figures, 0, sizeof device->figures);
        device->pid = 0;
        device->job = 0;
        device->unowned = false;
    }
}

void sight_free(WorkerSight *sight) {
    host_free(&sight->host);
    host_free(&sight->spare);
    host_free(&sight->earlier);
    free(sight->events);
    free(sight->leavers);
    free(sight->carried);
    *sight = (WorkerSight){0};
}
