#include "fill_jobs.h"

#include "base/mem.h"
#include "devices.h"
#include "placement.h"

// The id of a job that only a page shows.
#define PAGED_JOB_ID HIDDEN_JOB_ID

// Why a port's figures are given to no job.
static const char *const DOUBTS[] = {[TIE_SHARED] = "several processes share this port, and any may have answered",
                                     [TIE_UNCLEAR] = "nothing tells which job's port this is",
                                     [TIE_FOREIGN] = "this port belongs to none of the jobs that hold the chips"};

// The model adds up the use of a job's holders. Only here is it known what a root that holds no device adds to that.
static void set_use_with_root(const LiveJob *live, const Host *host, Job *job) {
    double cpu_pct = value_or_nan(live->root_cpu_pct);
    double memory_mib = value_or_nan(live->root_memory_mib);
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != job->id)
            continue;
        cpu_pct += value_or_nan(process->cpu_pct) + value_or_nan(process->loader_cpu_pct);
        memory_mib += value_or_nan(process->memory_mib);
    }
    job->figures[JOB_CPU] = value_of(round(cpu_pct) / 100);
    job->figures[JOB_MEMORY] = value_of(memory_mib);
}

// Adds the job to the host, and gives it the devices of its holders.
static void list_job(const Holdings *holdings, const LiveJob *live, Host *host) {
    Job *job = APPEND(host->jobs, host->job_count);
    *job = live->job;
    for (int i = 0; i < holdings->count; i++) {
        const Holding *holding = &holdings->items[i];
        if (holding->process.job != job->id)
            continue;
        job->stopped |= holding->stopped;
        for (int d = 0; d < host->device_count; d++)
            if (host->devices[d].pid == holding->process.pid)
                host->devices[d].job = job->id;
    }
    if (live->root_memory_mib.quality && !host_process(host, live->root.pid))
        set_use_with_root(live, host, job);
}

// The devices that the runtime in this slot reports on: those of its holder alone, or else all of its job's.
static DeviceSet devices_of_port(const Node *node, int slot, const Job *job, const Host *host) {
    if (!node_port_is_holders_own(node, slot))
        return device_set_of_job(host, job->id);
    const Holding *holding = holdings_find(&node->local->holdings, node->local->ports[slot].holder);
    DeviceSet devices = {0};
    for (int i = 0; i < host->device_count; i++)
        if (host->devices[i].pid == holding->process.pid)
            device_set_add(&devices, i);
    return devices;
}

static void merge_runtime(const Node *node, int slot, Job *job, Host *host) {
    const Runtime *runtime = node->runtimes[slot];
    DeviceSet own = devices_of_port(node, slot, job, host);
    int own_count = 0;
    for (int i = 0; i < host->device_count; i++)
        if (device_set_has(&own, i))
            own_count++;
    // If it reports on more devices than these, some of its figures could be another job's.
    if (node_port_devices(node, slot) <= own_count || host->job_count == 1)
        merge_job(host, &runtime->readings, &own);
    if (!*job->framework) {
        TEXT_SET(job->framework, runtime->framework);
        TEXT_SET(job->framework_version, runtime->framework_version);
    }
    if (!*job->error)
        TEXT_SET(job->error, runtime_error(runtime));
}

// Adds the runtime to the host's sources, and its figures to its job's devices.
static void list_runtime(const Node *node, int slot, Host *host) {
    const LiveJob *live = node_job_of_port(node->local, slot);
    Source *source = APPEND(host->sources, host->source_count);
    *source = node->runtimes[slot]->source;
    source->job = live ? live->job.id : 0;
    PortTie tie = node->local->ports[slot].tie;
    if (tie_is_in_doubt(tie) && source->health == HEALTH_OK && !node->polling->options->raw) {
        source->health = HEALTH_ERROR;
        TEXT_SET(source->error, DOUBTS[tie]);
    }
    if (!live)
        return;
    for (int i = 0; i < host->job_count; i++)
        if (host->jobs[i].id == live->job.id)
            merge_runtime(node, slot, &host->jobs[i], host);
}

// A port that the user named is always a source. One that was only looked for is a source if something listens there.
static bool is_source(const Node *node, int slot) {
    const Runtime *runtime = node->runtimes[slot];
    if (runtime->retired)
        return false;
    if (!node->local->finds_runtimes)
        return true;
    bool failed_otherwise_than_refused = runtime->source.health > HEALTH_REFUSED;
    return runtime->present || node->local->ports[slot].inode || failed_otherwise_than_refused;
}

void node_fill_jobs(const Node *node, Host *host) {
    const LocalHost *local = node->local;
    host->jobs_listed = true;
    for (int i = 0; i < local->jobs.count; i++)
        if (!local->jobs.items[i]->ended_ms)
            list_job(&local->holdings, local->jobs.items[i], host);
    stack_looks_fill(&local->stack_looks, &local->holdings, host);
    node_place_unseen_devices(node, host);
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (is_source(node, slot))
            list_runtime(node, slot, host);
    // With no runtime found, the usual port is listed, to show that it refuses.
    if (node->runtime_count && !host_source(host, SOURCE_RUNTIME))
        list_runtime(node, 0, host);
}

void node_fill_paged_job(Host *host) {
    bool has_other_jobs = host->job_count > 0;
    bool has_devices = false;
    for (int i = 0; i < host->device_count; i++) {
        Device *device = &host->devices[i];
        const Value *figures = device->figures;
        if (device->pid || device->job || !figures[FIGURE_DUTY].quality)
            continue;
        bool in_use = figures[FIGURE_DUTY].number > 0 || figures[FIGURE_HBM_USED].number > 0;
        if (in_use || !has_other_jobs) {
            device->job = PAGED_JOB_ID;
            has_devices = true;
        }
    }
    if (has_devices)
        *APPEND(host->jobs, host->job_count) = (Job){.id = PAGED_JOB_ID};
}
