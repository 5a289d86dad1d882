#include "fill.h"

#include "base/mem.h"
#include "devices.h"
#include "fill_jobs.h"
#include "pollers.h"
#include "ports.h"

#include <string.h>
#include <unistd.h>

// The device plugin goes on showing a job's duty and memory for about a minute after it has ended.
#define PLUGIN_FROZEN_MS (75 * SECOND_MS)

static void lay_out(Node *node, Host *host) {
    const Chips *chips = node_chips(node);
    const Scrape *plugin = node_plugin(node);
    if (plugin && plugin->generation && (!node->generation || node->inferred)) {
        node->generation = plugin->generation;
        node->inferred = false;
    }
    for (int i = 0; i < node->runtime_count && !node->generation && !chips; i++) {
        node->generation = readings_generation(&node->runtimes[i]->readings);
        node->inferred = true;
    }
    node_count_devices(node);
    host->device_count = 0;
    RESIZE(host->devices, host->device_count, node->device_count);
    host_set_generation(host, node->generation, node->inferred);
    for (int i = 0; chips && i < host->device_count; i++)
        host->devices[i] = chips->devices[i * chips->device_count / host->device_count];
}

static void add_series(Host *host, const SeriesList *list, SourceKind kind) {
    for (int i = 0; i < list->count; i++)
        series_put(&host->series, family_retain(list->items[i].family), list->items[i].read_ms)->source =
            SOURCE_KINDS[kind];
}

// The cores' state and the network's figures are of one runtime only: this user's, if there is a choice.
static const Runtime *runtime_in_detail(const Node *node) {
    const Runtime *chosen = node->local ? NULL : node_runtime(node);
    for (int i = 0; node->local && i < node->runtime_count; i++) {
        const RuntimePort *port = &node->local->ports[i];
        if (!node->runtimes[i]->present || port->tie >= TIE_SHARED)
            continue;
        if (port->uid == getuid())
            return node->runtimes[i];
        chosen = chosen ? chosen : node->runtimes[i];
    }
    return chosen || !node->polling->options->raw ? chosen : node_runtime(node);
}

static void fill_from_runtimes(Node *node, Host *host) {
    const Runtime *main = runtime_in_detail(node);
    if (node->local) {
        node_fill_jobs(node, host);
    } else if (main) {
        *APPEND(host->sources, host->source_count) = main->source;
        merge_devices(host, &main->readings, SOURCE_RUNTIME, 0);
    }
    if (!main)
        return;
    TEXT_SET(host->slice_error, runtime_error(main));
    TEXT_SET(host->framework, main->framework);
    TEXT_SET(host->framework_version, main->framework_version);
    add_series(host, &main->series, SOURCE_RUNTIME);
}

static void fill_from_scrapes(const Node *node, Host *host) {
    for (int i = 0; i < node->scrape_count; i++) {
        const Scrape *scrape = node->scrapes[i];
        bool expected =
            scrape->role == SCRAPE_PLUGIN && node->polling->in_kubernetes && node->local && !node_plugin(node);
        if (scrape->role != SCRAPE_NAMED && !scrape->is_plugin && !scrape->is_loader && !expected)
            continue;
        *APPEND(host->sources, host->source_count) = scrape->source;
        Readings readings = scrape->readings;
        if (node->polling->tick_ms - node->job_ended_ms < PLUGIN_FROZEN_MS)
            readings.figures[FIGURE_DUTY].count = readings.figures[FIGURE_HBM_USED].count =
                readings.figures[FIGURE_HBM_TOTAL].count = 0;
        merge_devices(host, &readings, SOURCE_SCRAPE, 0);
        // The signals are one job's, so a second job's page is left out.
        int loader_job = node->local && scrape->is_loader ? node_loader_job(node, scrape) : 0;
        if (loader_job && host->loader_job && loader_job != host->loader_job)
            continue;
        host->loader_job = loader_job ? loader_job : host->loader_job;
        add_series(host, &scrape->series, SOURCE_SCRAPE);
        for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
            if (scrape->signals[signal].quality)
                host->signals[signal] = scrape->signals[signal];
        host->slice_worker |= node->local && scrape->topology_chips > host_chip_count(host);
    }
}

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

static UsageSigns watch_of(const LocalHost *local, const Polling *polling) {
    int64_t now_ms = clock_steady_ms();
    int64_t searched_ms = owners_all_known(&local->owners) ? now_ms : local->owners.checked_ms;
    int64_t age_ms = now_ms - MIN(searched_ms, local->load.reads < 2 ? 0 : local->load.io_ms);
    age_ms = MAX(age_ms, now_ms - (local->host_cpu.cpu_pct.quality ? local->host_cpu.read_ms : 0));
    return (UsageSigns){.cpu_pct = local->host_cpu.cpu_pct,
                        .checked_ms = MIN(polling->tick_ms - age_ms, local->peers.checked_ms),
                        .openings = local->owners.openings,
                        .nodes_watched = local->owners.nodes_watched,
                        .command_runs = polling->options->job_starting,
                        .peers = local->peers.state};
}

static void fill_from_machine(const LocalHost *local, const Polling *polling, Host *host) {
    host->watch = watch_of(local, polling);
    host->scan = local->owners.scan;
    host->slice_worker = local->slice_worker;
    memcpy(host->signals, local->load.signals, sizeof host->signals);
    RESIZE(host->processes, host->process_count, local->holdings.count);
    for (int i = 0; i < local->holdings.count; i++) {
        host->processes[i] = local->holdings.items[i].process;
        host->slice_worker |= local->holdings.items[i].slice_worker;
    }
}

void node_fill(Node *node, Host *host) {
    char note[sizeof host->mxu_note] = "";
    for (int i = 0; i < node->runtime_count; i++)
        runtime_age(node->runtimes[i]);
    for (int i = 0; i < node->scrape_count; i++)
        scrape_age(node->scrapes[i]);
    if (node->agent)
        agent_age(node->agent, note, sizeof note);

    host_reset(host);
    TEXT_SET(host->name, node->name);
    host->job = node->job;
    lay_out(node, host);
    if (node->local)
        fill_from_machine(node->local, node->polling, host);
    fill_from_runtimes(node, host);
    fill_from_scrapes(node, host);
    if (node->local)
        node_fill_paged_job(host);
    fill_from_agent(node, host, note);
    if (node->local)
        resources_fill(&node->local->resources, host);
    // Ids beyond this host's own devices are numbered across a slice.
    for (int i = 0; node->local && i < host->device_count; i++)
        host->slice_worker |= value_or_nan(host->devices[i].runtime_id) >= MAX(host->device_count, 8);
    // A host stays part of its slice when the job that showed it has ended.
    if (node->local)
        node->local->slice_worker = host->slice_worker;
}
