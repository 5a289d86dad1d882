#include "fill.h"

#include "base/mem.h"
#include "devices.h"
#include "fill_jobs.h"
#include "pollers.h"
#include "ports.h"
#include "slice.h"

#include <string.h>
#include <unistd.h>

// The device plugin goes on showing a job's duty and memory for about a minute after it has ended.
#define PLUGIN_FROZEN_MS (75 * SECOND_MS)

// Where the PCI bus does not tell the generation, the device plugin's word is taken, and failing that a guess.
static void find_generation(Node *node) {
    const Scrape *plugin = node_plugin(node);
    bool is_certain = node->generation && !node->inferred;
    if (plugin && plugin->generation && !is_certain) {
        node->generation = plugin->generation;
        node->inferred = false;
    }
    if (node_chips(node))
        return;
    for (int i = 0; i < node->runtime_count && !node->generation; i++) {
        node->generation = readings_generation(&node->runtimes[i]->readings);
        node->inferred = true;
    }
}

// Gives the host its devices, without figures. One device on the PCI bus may stand for several of them.
static void lay_out_devices(const Node *node, Host *host) {
    host->device_count = 0;
    RESIZE(host->devices, host->device_count, node->device_count);
    host_set_generation(host, node->generation, node->inferred);
    const Chips *chips = node_chips(node);
    if (!chips)
        return;
    for (int i = 0; i < host->device_count; i++)
        host->devices[i] = chips->devices[i * chips->device_count / host->device_count];
}

static void add_series(Host *host, const SeriesList *list, SourceKind kind) {
    for (int i = 0; i < list->count; i++) {
        Series *series = series_put(&host->series, family_retain(list->items[i].family), list->items[i].read_ms);
        series->source = SOURCE_KINDS[kind];
    }
}

// The cores' state and the network's figures are of one runtime only: this user's, if there is a choice. It may be
// NULL.
static const Runtime *runtime_in_detail(const Node *node) {
    if (!node->local)
        return node_runtime(node);
    const Runtime *first = NULL;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const RuntimePort *port = &node->local->ports[slot];
        if (!node->runtimes[slot]->present || tie_is_in_doubt(port->tie))
            continue;
        if (port->uid == getuid())
            return node->runtimes[slot];
        if (!first)
            first = node->runtimes[slot];
    }
    // The raw metrics are shown whoever's they are.
    if (!first && node->polling->options->raw)
        return node_runtime(node);
    return first;
}

static void fill_from_runtimes(const Node *node, Host *host) {
    const Runtime *runtime = runtime_in_detail(node);
    if (node->local) {
        node_fill_jobs(node, host);
    } else if (runtime) {
        *APPEND(host->sources, host->source_count) = runtime->source;
        merge_devices(host, &runtime->readings, SOURCE_RUNTIME, 0);
    }
    if (!runtime)
        return;
    TEXT_SET(host->slice_error, runtime_error(runtime));
    TEXT_SET(host->framework, runtime->framework);
    TEXT_SET(host->framework_version, runtime->framework_version);
    add_series(host, &runtime->series, SOURCE_RUNTIME);
}

// A page that was only looked for is a source once it has given figures. In Kubernetes the device plugin is expected,
// so that its absence is shown.
static bool is_source(const Node *node, const Scrape *scrape) {
    if (scrape->role == SCRAPE_NAMED || scrape->is_plugin || scrape->is_loader)
        return true;
    bool plugin_is_missing = node->local && node->polling->in_kubernetes && !node_plugin(node);
    return scrape->role == SCRAPE_PLUGIN && plugin_is_missing;
}

static void merge_page_devices(const Node *node, const Scrape *scrape, Host *host) {
    Readings readings = scrape->readings;
    if (node->polling->tick_ms - node->job_ended_ms < PLUGIN_FROZEN_MS) {
        readings.figures[FIGURE_DUTY].count = 0;
        readings.figures[FIGURE_HBM_USED].count = 0;
        readings.figures[FIGURE_HBM_TOTAL].count = 0;
    }
    merge_devices(host, &readings, SOURCE_SCRAPE, 0);
}

static void merge_page_signals(const Node *node, const Scrape *scrape, Host *host) {
    int loader_job = node->local && scrape->is_loader ? node_loader_job(node, scrape) : 0;
    if (loader_job) {
        // The signals are one job's, so a second job's page is left out.
        if (host->loader_job && host->loader_job != loader_job)
            return;
        host->loader_job = loader_job;
    }
    add_series(host, &scrape->series, SOURCE_SCRAPE);
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        if (scrape->signals[signal].quality)
            host->signals[signal] = scrape->signals[signal];
    if (node->local && scrape->topology_chips > host_chip_count(host))
        host->slice_worker = true;
}

static void fill_from_pages(const Node *node, Host *host) {
    for (int i = 0; i < node->scrape_count; i++) {
        const Scrape *scrape = node->scrapes[i];
        if (!is_source(node, scrape))
            continue;
        *APPEND(host->sources, host->source_count) = scrape->source;
        merge_page_devices(node, scrape, host);
        merge_page_signals(node, scrape, host);
    }
}

// It also says why MXU is missing, if it is. `note` is the agent's own reason.
static void fill_from_agent(const Node *node, Host *host, const char *note) {
    const char *ban = node_agent_ban(node);
    if (node->agent && !ban) {
        *APPEND(host->sources, host->source_count) = node->agent->source;
        merge_agent(host, &node->agent->readings);
        if (node->polling->options->raw)
            add_series(host, &node->agent->series, SOURCE_AGENT);
    }
    const Scrape *plugin = node_plugin(node);
    if (host_has(host, FIGURE_MXU))
        *host->mxu_note = '\0';
    else if (plugin && plugin->source.health != HEALTH_OK)
        TEXT_FORMAT(host->mxu_note, "device plugin: %s", plugin->source.error);
    else
        TEXT_SET(host->mxu_note, ban ? ban : note);
}

// The time, on the run's clock, since which owners, traffic, CPU and peers have all been looked at.
static int64_t signs_checked_ms(const LocalHost *local, const Polling *polling) {
    int64_t now_ms = clock_steady_ms();
    int64_t owners_ms = owners_all_known(&local->owners) ? now_ms : local->owners.checked_ms;
    int64_t traffic_ms = local->load.has_rates ? local->load.io_ms : 0;
    int64_t cpu_ms = local->host_cpu.cpu_pct.quality ? local->host_cpu.read_ms : 0;
    int64_t age_ms = now_ms - MIN(owners_ms, MIN(traffic_ms, cpu_ms));
    return MIN(polling->tick_ms - age_ms, local->peers.checked_ms);
}

static void fill_from_machine(const LocalHost *local, const Polling *polling, Host *host) {
    host->watch = (UsageSigns){.cpu_pct = local->host_cpu.cpu_pct,
                               .checked_ms = signs_checked_ms(local, polling),
                               .openings = local->owners.openings,
                               .nodes_watched = local->owners.nodes_watched,
                               .command_runs = polling->options->job_starting,
                               .peers = local->peers.state};
    host->scan = local->owners.scan;
    memcpy(host->signals, local->load.signals, sizeof host->signals);
    RESIZE(host->processes, host->process_count, local->holdings.count);
    for (int i = 0; i < local->holdings.count; i++)
        host->processes[i] = local->holdings.items[i].process;
}

void node_fill(Node *node, Host *host) {
    for (int i = 0; i < node->runtime_count; i++)
        runtime_age(node->runtimes[i]);
    for (int i = 0; i < node->scrape_count; i++)
        scrape_age(node->scrapes[i]);
    char agent_note[sizeof host->mxu_note] = "";
    if (node->agent)
        agent_age(node->agent, agent_note, sizeof agent_note);
    find_generation(node);
    node_count_devices(node);

    LocalHost *local = node->local;
    host_reset(host);
    TEXT_SET(host->name, node->name);
    host->job = node->job;
    lay_out_devices(node, host);
    if (local)
        fill_from_machine(local, node->polling, host);
    // Each source fills only the figures that those before it have left empty.
    fill_from_runtimes(node, host);
    fill_from_pages(node, host);
    if (local)
        node_fill_paged_job(host);
    fill_from_agent(node, host, agent_note);
    if (!local)
        return;
    resources_fill(&local->resources, host);
    node_fill_slice(node, host);
    host->vm = local->notices.notices;
}
