#include "fill_jobs.h"

#include "base/mem.h"
#include "devices.h"

// For a job that only a page shows, and for a loader that is none of the listed jobs'.
#define PAGED_JOB_ID HIDDEN_JOB_ID

static const char *const DOUBTS[] = {[TIE_SHARED] = "several processes share this port, and any may have answered",
                                     [TIE_UNCLEAR] = "nothing tells which job's port this is",
                                     [TIE_FOREIGN] = "this port is none of the jobs' that hold the chips"};

static LiveJob *job_of_port(const Node *node, int slot) {
    const LocalHost *local = node->local;
    for (int i = 0; local->ports[slot].tie == TIE_HIDDEN && i < local->jobs.count; i++)
        if (local->jobs.items[i]->slot == slot)
            return local->jobs.items[i];
    return node_job_of_holder(local, local->ports[slot].holder);
}

static bool is_vacant(const Device *device) {
    return !device->pid && !device->job && !device->unowned;
}

// How many devices its runtime counts that no holder is seen to have.
static int unseen_devices(const Node *node, const LiveJob *job, const Readings **readings) {
    int most = 0;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (job_of_port(node, slot) == job && node_port_devices(node, slot) > most) {
            most = node_port_devices(node, slot);
            *readings = &node->runtimes[slot]->readings;
        }
    return most ? MAX(most - node_job_devices(node, job), 0) : 0;
}

// Returns whether so many of the set are vacant, and then gives them to the job.
static bool occupy(Host *host, LiveJob *job, DeviceSet set, int wanted) {
    int vacant = 0;
    for (int i = 0; i < host->device_count; i++)
        vacant += device_set_has(&set, i) && is_vacant(&host->devices[i]);
    for (int i = 0; vacant == wanted && i < host->device_count; i++)
        if (device_set_has(&set, i) && is_vacant(&host->devices[i]))
            host->devices[i].job = job->job.id;
    job->guessed = vacant == wanted ? set : (DeviceSet){0};
    return vacant == wanted;
}

// The devices that its ids name, else the first that are vacant.
static void guess_devices(Host *host, LiveJob *job, const Readings *readings, int wanted) {
    const ReadingList *list = &readings->figures[FIGURE_HBM_USED];
    DeviceSet by_id = {0}, first = {0};
    for (int i = 0; i < list->count; i++)
        if (list->items[i].id >= 0 && list->items[i].id < host->device_count)
            device_set_add(&by_id, (int)list->items[i].id);
    int taken = 0;
    for (int i = 0; i < host->device_count && taken < wanted; i++)
        if (is_vacant(&host->devices[i])) {
            device_set_add(&first, i);
            taken++;
        }
    if (!occupy(host, job, by_id, wanted))
        occupy(host, job, first, taken);
}

// Guesses that have been made stand, so that a job's figures do not move when another comes or goes.
static void place_unseen(const Node *node, Host *host) {
    const LiveJobs *jobs = &node->local->jobs;
    int vacant = 0, guessers = 0, guessed = 0;
    for (int i = 0; i < host->device_count; i++)
        vacant += is_vacant(&host->devices[i]);
    for (int pass = 0; vacant && pass < 2; pass++)
        for (int i = 0; i < jobs->count; i++) {
            LiveJob *job = jobs->items[i];
            const Readings *readings = NULL;
            int wanted = job->ended_ms ? 0 : unseen_devices(node, job, &readings);
            if (wanted && !pass) {
                guessers++;
                guessed += wanted;
                occupy(host, job, job->guessed, wanted);
            } else if (wanted && !device_set_overlaps(&job->guessed, &job->guessed)) {
                guess_devices(host, job, readings, wanted);
            }
        }
    host->placement_inferred |= guessers > 1 || (guessers && guessed < vacant);
}

// Nothing counts the devices of a job that only libtpu's lock shows. Where it is alone, it is taken to have them all.
static void place_locker(const LiveJobs *jobs, Host *host) {
    const LiveJob *job = host->job_count == 1 ? live_jobs_find(jobs, host->jobs->id) : NULL;
    for (int i = 0; job && job->hidden && job->slot < 0 && i < host->device_count; i++)
        if (is_vacant(&host->devices[i])) {
            host->devices[i].job = job->job.id;
            host->placement_inferred = true;
        }
}

// The model adds up a job's holders. Only here is it known what its launcher adds to them.
static void add_root(const LiveJob *live, const Host *host, Job *job) {
    double cpu_pct = value_or_nan(live->root_cpu_pct), memory_mib = value_or_nan(live->root_memory_mib);
    for (const Process *process = host->processes; process < host->processes + host->process_count; process++)
        if (process->job == job->id) {
            cpu_pct += value_or_nan(process->cpu_pct) + value_or_nan(process->loader_cpu_pct);
            memory_mib += value_or_nan(process->memory_mib);
        }
    job->figures[JOB_CPU] = value_of(round(cpu_pct) / 100);
    job->figures[JOB_MEMORY] = value_of(memory_mib);
}

static void list_job(const Node *node, const LiveJob *live, Host *host) {
    const Holdings *holdings = &node->local->holdings;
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
        add_root(live, host, job);
}

static void merge_runtime(const Node *node, int slot, Job *job, Host *host) {
    const Runtime *runtime = node->runtimes[slot];
    DeviceSet own = device_set_of_job(host, job->id);
    int owned = 0;
    if (node_port_is_holders_own(node, slot)) {
        int pid = holdings_find(&node->local->holdings, node->local->ports[slot].holder)->process.pid;
        own = (DeviceSet){0};
        for (int i = 0; i < host->device_count; i++)
            if (host->devices[i].pid == pid)
                device_set_add(&own, i);
    }
    for (int i = 0; i < host->device_count; i++)
        owned += device_set_has(&own, i);
    // Some of the points that it has too many would be another job's.
    if (node_port_devices(node, slot) <= owned || host->job_count == 1)
        merge_job(host, &runtime->readings, &own);
    if (!*job->framework) {
        TEXT_SET(job->framework, runtime->framework);
        TEXT_SET(job->framework_version, runtime->framework_version);
    }
    if (!*job->error)
        TEXT_SET(job->error, runtime_error(runtime));
}

static void list_runtime(const Node *node, int slot, Host *host) {
    const LiveJob *live = job_of_port(node, slot);
    Source *source = APPEND(host->sources, host->source_count);
    *source = node->runtimes[slot]->source;
    source->job = live ? live->job.id : 0;
    PortTie tie = node->local->ports[slot].tie;
    if (tie >= TIE_SHARED && source->health == HEALTH_OK && !node->polling->options->raw) {
        source->health = HEALTH_ERROR;
        TEXT_SET(source->error, DOUBTS[tie]);
    }
    for (int i = 0; live && i < host->job_count; i++)
        if (host->jobs[i].id == source->job)
            merge_runtime(node, slot, &host->jobs[i], host);
}

void node_fill_jobs(const Node *node, Host *host) {
    const LocalHost *local = node->local;
    host->jobs_listed = true;
    for (int i = 0; i < local->jobs.count; i++)
        if (!local->jobs.items[i]->ended_ms)
            list_job(node, local->jobs.items[i], host);
    place_unseen(node, host);
    place_locker(&local->jobs, host);
    // A port that was only looked for is no source, once another has been found.
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const Runtime *runtime = node->runtimes[slot];
        bool listens = runtime->present || local->ports[slot].inode || runtime->source.health > HEALTH_REFUSED;
        if (!runtime->retired && (listens || !local->finds_runtimes))
            list_runtime(node, slot, host);
    }
    if (node->runtime_count && !host_source(host, SOURCE_RUNTIME))
        list_runtime(node, 0, host);
}

void node_fill_paged_job(Host *host) {
    bool any = false, only = !host->job_count;
    for (Device *device = host->devices; device && device < host->devices + host->device_count; device++) {
        const Value *figures = device->figures;
        bool used = figures[FIGURE_DUTY].number > 0 || figures[FIGURE_HBM_USED].number > 0;
        if (device->pid || device->job || !figures[FIGURE_DUTY].quality || !(only || used))
            continue;
        device->job = PAGED_JOB_ID;
        any = true;
    }
    if (any)
        APPEND(host->jobs, host->job_count)->id = PAGED_JOB_ID;
}
