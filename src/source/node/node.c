#include "node.h"

#include "base/mem.h"
#include "jobs.h"
#include "pollers.h"
#include "ports.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FACT_POLL_MS 2

void node_open_local(Node *node, const Polling *polling) {
    char name[HOST_NAME_SIZE] = "";
    gethostname(name, sizeof name - 1);
    *node = (Node){
        .polling = polling, .name = text_printable_dup(name), .local = mem_alloc(sizeof(LocalHost)), .watched = true};
    LocalHost *local = node->local;
    local->root = local->holdings.root = sampler_root(polling->options);
    chips_find(&local->chips, local->root);
    owners_init(&local->owners, local->root, &local->chips);
    if (local->owners.notify_fd >= 0)
        http_wake_on(polling->http, local->owners.notify_fd);
    local->environment_port = metrics_port_in(text_env("LIBTPU_INIT_ARGS"), text_env("TPU_RUNTIME_METRICS_PORTS"));
    node->generation = local->chips.generation;
    node->device_count = local->chips.device_count;

    peers_init(&local->peers, polling, node_runtime_port(polling->options));
    local->slice_worker = local->peers.workers.count > 1;
    node_open_local_pollers(node);
}

void node_open_remote(Node *node, const Polling *polling, const char *name, int64_t phase_ms) {
    *node = (Node){.polling = polling, .name = text_printable_dup(name)};
    node_open_remote_pollers(node, name, phase_ms);
}

// Another job's start or end leaves a loader's totals alone.
static bool loader_lives_on(const Node *node, const Scrape *scrape) {
    return node->local && scrape->is_loader && live_jobs_count(&node->local->jobs) > 1 && node_loader_job(node, scrape);
}

// Returns whether a job has appeared, vanished or restarted since the last look.
static bool notice_job(Node *node) {
    int job = node->local ? node->local->owners.changes : 0;
    for (int i = 0; i < node->runtime_count; i++) {
        job += node->runtimes[i]->jobs;
        if (node->agent && node->runtimes[i]->started_ms > 0)
            agent_job_changed(node->agent, node->runtimes[i]->started_ms);
    }
    if (job == node->job)
        return false;
    node->job = job;
    const Runtime *runtime = node_runtime(node);
    if (runtime && runtime->source.health == HEALTH_REFUSED && runtime->source.answered_ms)
        node->job_ended_ms = node->polling->tick_ms;
    else if (runtime && runtime->source.answered_ms)
        node->job_ended_ms = 0;
    if (node->agent)
        agent_job_changed(node->agent, clock_steady_ms());
    for (int i = 0; i < node->scrape_count; i++)
        if (!loader_lives_on(node, node->scrapes[i]))
            scrape_job_changed(node->scrapes[i]);
    return true;
}

static void read_holders(Node *node) {
    LocalHost *local = node->local;
    local->holdings.all_work = true;
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        local->holdings.all_work &= runtime->retired || (runtime->source.health == HEALTH_OK && !runtime->any_at_zero);
    }
    holdings_tick(&local->holdings, &local->chips, local->details, local->openings != local->owners.openings);
    local->openings = local->owners.openings;
    resources_tick(&local->resources, local->root, &local->chips, &local->load, local->owners.in_container);
    for (int i = 0; i < local->holdings.count && local->finds_loaders && !local->orbax_port; i++) {
        local->orbax_port = local->holdings.items[i].orbax_port;
        if (local->orbax_port)
            node_look_for_page(node, "localhost", local->orbax_port, SCRAPE_LOADER);
    }
}

void node_tick(Node *node, unsigned details, bool watched) {
    node->watched = watched || node->local;
    // A remote host that is open at all is read as closely as this one.
    unsigned asked = node->local ? details : watched ? details | WANT_OPEN : 0;
    for (int i = 0; i < node->runtime_count; i++) {
        node->runtimes[i]->holder_watched = node->local && owners_all_watched(&node->local->owners);
        runtime_tick(node->runtimes[i], asked & ~(unsigned)WANTS_OF_HOST);
    }
    if (node->local) {
        node->local->details = details;
        owners_tick(&node->local->owners, details & WANT_FRESH_SIGNS);
        load_tick(&node->local->load, node->local->root, details);
        host_cpu_tick(&node->local->host_cpu, node->local->root, details);
        if (details & WANT_SIGNS)
            peers_tick(&node->local->peers, node->local->slice_worker, details & WANT_FRESH_SIGNS);
        read_holders(node);
        node_tick_jobs(node);
    }
    for (int i = 0; i < node->scrape_count; i++)
        scrape_tick(node->scrapes[i], asked & WANT_INPUT);
}

// Whether a page that could be the device plugin's has yet to answer.
static bool plugin_undecided(const Node *node) {
    for (int i = 0; i < node->scrape_count; i++)
        if (node->scrapes[i]->role != SCRAPE_LOADER && node->scrapes[i]->source.health == HEALTH_WAITING)
            return true;
    return false;
}

static bool facts_imminent(const Node *node) {
    return node->local && (holdings_facts_imminent(&node->local->holdings) || live_jobs_imminent(&node->local->jobs) ||
                           disks_imminent(&node->local->resources.disks));
}

int64_t node_step(Node *node) {
    bool changed = notice_job(node), searching = false, imminent = false;
    if (node->local) {
        Owners *owners = &node->local->owners;
        if (changed)
            owners_tick(owners, true);
        bool was_searching = owners->searching;
        searching = owners_step(owners);
        if (changed || (was_searching && !searching)) {
            notice_job(node);
            read_holders(node);
        }
        imminent = facts_imminent(node);
        node_follow_jobs(node);
    }
    bool may_call = node->agent && !node_agent_ban(node) && (node->agent_named || !plugin_undecided(node));
    int64_t next_ms = may_call ? agent_step(node->agent, node_runtime(node), node->watched) : NEVER_MS;
    return searching ? 0 : imminent || facts_imminent(node) ? MIN(next_ms, clock_steady_ms() + FACT_POLL_MS) : next_ms;
}

Readiness node_readiness(const Node *node) {
    bool starting = node->agent && !node->agent->settled && !node_agent_ban(node), polling = false;
    if (node->local) {
        starting |= !node->local->surveyed || facts_imminent(node);
        polling = node->local->owners.searching || node->local->peers.unanswered || facts_imminent(node) ||
                  (node->agent && agent_imminent(node->agent));
    }
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        starting |= !runtime->round_done;
        polling |= !runtime->retired && http_busy(runtime->link) && runtime->source.health != HEALTH_TIMEOUT;
    }
    for (int i = 0; i < node->scrape_count; i++)
        starting |= node->scrapes[i]->source.health == HEALTH_WAITING && http_busy(node->scrapes[i]->link);
    return starting ? READINESS_STARTING : polling ? READINESS_POLLING : READINESS_SETTLED;
}

// While all is well, everything else is read when the runtimes are.
int64_t node_calm_until(const Node *node) {
    int64_t until_ms = node->polling->tick_ms + WINDOW_MS;
    if (!owners_all_watched(&node->local->owners) || node->local->survey_due)
        return 0;
    for (int i = 0; i < node->runtime_count; i++)
        if (!node->runtimes[i]->retired)
            until_ms = MIN(until_ms, node->runtimes[i]->poll_ms);
    return node->agent ? MIN(until_ms, agent_stale_at(node->agent)) : until_ms;
}

void node_close(Node *node) {
    node_close_pollers(node);
    if (node->local) {
        owners_free(&node->local->owners);
        resources_free(&node->local->resources);
        peers_free(&node->local->peers);
        holdings_free(&node->local->holdings);
        live_jobs_free(&node->local->jobs);
        free(node->local->chips.devices);
        free(node->local->listeners.items);
    }
    free(node->local);
    free(node->name);
}
