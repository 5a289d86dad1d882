#include "model/sample.h"

#include "base/mem.h"

#include <stdlib.h>

const char *const SOURCE_KINDS[SOURCE_KIND_COUNT] = {"none",  "runtime", "agent", "scrape", "promql",
                                                     "cloud", "server",  "log",   "remote"};
const char *const HEALTH_NAMES[HEALTH_COUNT] = {"waiting", "ok", "refused", "timeout", "unreachable", "error"};
const char *const SCAN_NAMES[SCAN_KIND_COUNT] = {"none", "pending", "partial", "container", "complete"};
const char *const SCOPE_NAMES[SCOPE_COUNT] = {"host", "pod", "fleet"};

const char *const OUTPUT_NAMES[OUTPUT_COUNT] = {"",     "off",      "file",      "tee",    "tmux",  "relay",
                                                "pipe", "terminal", "discarded", "denied", "shared"};
const char *const LAUNCH_NAMES[LAUNCH_COUNT] = {"", "direct", "shell", "background"};
const char *const JOB_KINDS[JOB_KIND_COUNT] = {"", "training", "serving"};

void host_copy(Host *to, const Host *from) {
    ASSIGN(to->devices, to->device_count, from->devices, from->device_count);
    ASSIGN(to->sources, to->source_count, from->sources, from->source_count);
    ASSIGN(to->processes, to->process_count, from->processes, from->process_count);
    ASSIGN(to->jobs, to->job_count, from->jobs, from->job_count);
    ASSIGN(to->events, to->event_count, from->events, from->event_count);
    ASSIGN(to->capacities, to->capacity_count, from->capacities, from->capacity_count);
    series_copy(&to->series, &from->series);

    // Assigning the whole struct copies every plain field, after which the target's own pointers are put back.
    Device *devices = to->devices;
    Source *sources = to->sources;
    Process *processes = to->processes;
    Job *jobs = to->jobs;
    Event *events = to->events;
    Capacity *capacities = to->capacities;
    SeriesList series = to->series;
    *to = *from;
    to->devices = devices;
    to->sources = sources;
    to->processes = processes;
    to->jobs = jobs;
    to->events = events;
    to->capacities = capacities;
    to->series = series;
}

void host_reset(Host *host) {
    host_copy(host, &(Host){0});
}

void host_free(Host *host) {
    free(host->devices);
    free(host->sources);
    free(host->processes);
    free(host->jobs);
    free(host->events);
    free(host->capacities);
    series_clear(&host->series);
    *host = (Host){0};
}

void sample_resize(Sample *sample, int host_count) {
    for (int i = host_count; i < sample->host_count; i++)
        host_free(&sample->hosts[i]);
    RESIZE(sample->hosts, sample->host_count, host_count);
}

void sample_copy(Sample *to, const Sample *from) {
    sample_resize(to, from->host_count);
    Host *hosts = to->hosts;
    *to = *from;
    to->hosts = hosts;
    for (int i = 0; i < from->host_count; i++)
        host_copy(&to->hosts[i], &from->hosts[i]);
}

void sample_free(Sample *sample) {
    sample_resize(sample, 0);
    free(sample->hosts);
    *sample = (Sample){0};
}

bool sample_is_hole(int64_t gap_ms, int interval_ms) {
    const int64_t most_intervals = 3;
    return gap_ms > MAX(most_intervals * interval_ms, WINDOW_MS);
}

bool sample_has_notice(const Sample *sample) {
    for (const Host *host = sample->hosts; host < sample->hosts + sample->host_count; host++) {
        if (vm_is_going(&host->vm))
            return true;
        for (int i = 0; i < host->job_count; i++)
            if (host->jobs[i].log.failure.given_notice)
                return true;
    }
    return false;
}

int host_chip_count(const Host *host) {
    int chips = 0;
    for (int i = 0; i < host->device_count; i++)
        if (i == 0 || host->devices[i].chip != host->devices[i - 1].chip)
            chips++;
    return chips;
}

bool host_tells_chips(const Host *host) {
    if (host->device_count < 2 || *host->accelerator || host->chips_stated)
        return true;
    bool seen_on_the_bus = host->devices[0].pci[0] != '\0';
    if (seen_on_the_bus)
        return true;
    // Devices share a chip only where a source has said so.
    return host_chip_count(host) < host->device_count;
}

const Source *host_source(const Host *host, SourceKind kind) {
    for (int i = 0; i < host->source_count; i++)
        if (host->sources[i].kind == kind)
            return &host->sources[i];
    return NULL;
}

bool host_is_out_of_sight(const Host *host) {
    const Source *link = host_source(host, SOURCE_REMOTE);
    return link && link->health != HEALTH_OK;
}

const Process *host_process(const Host *host, int pid) {
    for (int i = 0; i < host->process_count; i++)
        if (host->processes[i].pid == pid)
            return &host->processes[i];
    return NULL;
}

const Job *host_job(const Host *host, int id) {
    if (!id)
        return NULL;
    for (int i = 0; i < host->job_count; i++)
        if (host->jobs[i].id == id)
            return &host->jobs[i];
    return NULL;
}

static bool holds_a_device(const Host *host, int job) {
    for (int d = 0; d < host->device_count; d++)
        if (host->devices[d].job == job)
            return true;
    return false;
}

int host_holding_jobs(const Host *host) {
    int count = 0;
    for (int i = 0; i < host->job_count; i++)
        if (holds_a_device(host, host->jobs[i].id))
            count++;
    return count;
}

const Source *host_runtime(const Host *host, int job) {
    const Source *unassigned = NULL;
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        if (source->kind != SOURCE_RUNTIME)
            continue;
        if (source->job == job)
            return source;
        if (!source->job && !unassigned)
            unassigned = source;
    }
    return unassigned;
}

bool host_loader_is_of(const Host *host, int job) {
    return host->loader_job ? host->loader_job == job : host->job_count == 1;
}

double host_mean(const Host *host, Figure figure) {
    double sum = 0;
    int count = 0;
    for (int i = 0; i < host->device_count; i++) {
        Value value = host->devices[i].figures[figure];
        if (value_good(value)) {
            sum += value.number;
            count++;
        }
    }
    return count ? sum / count : NAN;
}

static bool values_differ(const Value *a, const Value *b, int count) {
    for (int i = 0; i < count; i++)
        if (!value_same(a[i], b[i]))
            return true;
    return false;
}

bool host_figures_differ(const Host *a, const Host *b) {
    for (int i = 0; i < a->device_count; i++)
        if (values_differ(a->devices[i].figures, b->devices[i].figures, FIGURE_COUNT))
            return true;
    for (int i = 0; i < a->job_count; i++)
        if (values_differ(a->jobs[i].figures, b->jobs[i].figures, JOB_FIGURE_COUNT))
            return true;
    return false;
}

bool host_has(const Host *host, Figure figure) {
    return !isnan(host_mean(host, figure));
}

void host_set_generation(Host *host, const Generation *generation, bool inferred) {
    TEXT_SET(host->accelerator, generation ? generation->name : "");
    host->accelerator_inferred = generation && inferred;
    int devices_per_chip = generation ? generation->devices_per_chip : 1;
    for (int i = 0; i < host->device_count; i++)
        host->devices[i].chip = i / devices_per_chip;
}

Value device_hbm_pct(const Device *device) {
    Value used = device->figures[FIGURE_HBM_USED];
    Value total = device->figures[FIGURE_HBM_TOTAL];
    if (!used.quality || !total.quality)
        return (Value){0};
    return (Value){.number = 100 * used.number / total.number, .quality = used.quality};
}
