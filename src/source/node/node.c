#include "node.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FACT_POLL_MS 2

Runtime *node_add_runtime(Node *node, const Address *address) {
    bool here = text_equal(address->host, "localhost") || text_starts(address->host, "127.") ||
                text_equal(address->host, "[::1]");
    if (node->local)
        node->local->ports[node->runtime_count] = (RuntimePort){.number = here ? address->port : 0, .uid = NO_UID};
    Runtime *runtime = node->runtimes[node->runtime_count++] = mem_alloc(sizeof *runtime);
    runtime_init(runtime, node->polling, address, !node->local);
    return runtime;
}

static void add_scrape(Node *node, const char *url, ScrapeRole role) {
    char public[HOST_NAME_SIZE];
    http_public_url(url, public, sizeof public);
    for (int i = 0; i < node->scrape_count; i++)
        if (text_equal(node->scrapes[i]->source.address, public))
            return;
    Scrape *scrape = node->scrapes[node->scrape_count++] = mem_alloc(sizeof *scrape);
    scrape_init(scrape, node->polling, url, role, !node->local);
}

static void look_for_page(Node *node, const char *host, int port, ScrapeRole role) {
    char url[HOST_NAME_SIZE + 32];
    TEXT_FORMAT(url, "http://%s:%d/metrics", host, port);
    add_scrape(node, url, role);
}

static void add_agent(Node *node, const Address *address, bool named) {
    const SourceOptions *options = node->polling->options;
    node->agent_named = named;
    if (options->mxu_interval_ms == MXU_INTERVAL_OFF || (options->off[SOURCE_AGENT] && !named)) {
        node->no_agent = "the agent source is off";
        return;
    }
    node->agent = mem_alloc(sizeof *node->agent);
    agent_init(node->agent, node->polling, address);
    if (options->job_starting)
        agent_job_changed(node->agent, clock_steady_ms());
}

// The last address given for a kind.
static bool named_address(const SourceOptions *options, SourceKind kind, int default_port, Address *address) {
    for (int i = options->choice_count - 1; i >= 0; i--)
        if (options->choices[i].kind == kind)
            return address_parse(options->choices[i].address, default_port, address);
    return false;
}

static void open_local_sources(Node *node) {
    const SourceOptions *options = node->polling->options;
    Address address, agent = {"localhost", AGENT_PORT};
    for (int i = 0; i < options->choice_count; i++) {
        const SourceChoice *choice = &options->choices[i];
        char url[2048];
        if (choice->kind == SOURCE_RUNTIME && address_parse(choice->address, RUNTIME_PORT, &address))
            node_add_runtime(node, &address);
        if (choice->kind == SOURCE_SCRAPE && address_to_url(choice->address, PLUGIN_PORT, "/metrics", url, sizeof url))
            add_scrape(node, url, SCRAPE_NAMED);
    }
    node->local->finds_runtimes = !node->runtime_count && !options->off[SOURCE_RUNTIME];
    if (node->local->finds_runtimes)
        node_add_runtime(node, &(Address){"localhost", RUNTIME_PORT});
    node->named_runtimes = node->runtime_count;

    if (text_env("VBAR_CONTROL_SERVICE_URL") &&
        address_parse(text_env("VBAR_CONTROL_SERVICE_URL"), AGENT_PORT, &address))
        agent = address;
    node->local->finds_loaders = !options->off[SOURCE_SCRAPE];
    if (!options->off[SOURCE_SCRAPE]) {
        look_for_page(node, agent.port ? agent.host : "localhost", PLUGIN_PORT, SCRAPE_PLUGIN);
        look_for_page(node, "localhost", LOADER_PORT, SCRAPE_LOADER);
        if (text_env("ORBAX_PROMETHEUS_PORT") &&
            address_parse(text_env("ORBAX_PROMETHEUS_PORT"), LOADER_PORT, &address))
            look_for_page(node, "localhost", node->local->orbax_port = address.port, SCRAPE_LOADER);
    }
    bool named = named_address(options, SOURCE_AGENT, AGENT_PORT, &address);
    add_agent(node, named ? &address : &agent, named);
}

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

    Address named;
    bool has_port = named_address(polling->options, SOURCE_RUNTIME, RUNTIME_PORT, &named) && named.port;
    peers_init(&local->peers, polling, has_port ? named.port : RUNTIME_PORT);
    local->slice_worker = local->peers.workers.count > 1;
    open_local_sources(node);
}

// With many hosts, --source gives the port that each has the service on.
void node_open_remote(Node *node, const Polling *polling, const char *name, int64_t phase_ms) {
    const SourceOptions *options = polling->options;
    *node = (Node){.polling = polling, .name = text_printable_dup(name)};
    Address address, given;
    bool runtime_named = named_address(options, SOURCE_RUNTIME, RUNTIME_PORT, &given);
    address_parse(name, runtime_named ? given.port : RUNTIME_PORT, &address);
    if (runtime_named || !options->off[SOURCE_RUNTIME])
        node_add_runtime(node, &address)->phase_ms = phase_ms;
    node->named_runtimes = node->runtime_count;
    if (named_address(options, SOURCE_SCRAPE, PLUGIN_PORT, &given))
        look_for_page(node, address.host, given.port, SCRAPE_NAMED);
    if (!options->off[SOURCE_SCRAPE])
        look_for_page(node, address.host, PLUGIN_PORT, SCRAPE_PLUGIN);
    bool agent_named = named_address(options, SOURCE_AGENT, AGENT_PORT, &given);
    address.port = agent_named ? given.port : AGENT_PORT;
    add_agent(node, &address, agent_named);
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
            look_for_page(node, "localhost", local->orbax_port, SCRAPE_LOADER);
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
    for (int i = 0; i < node->runtime_count; i++) {
        runtime_free(node->runtimes[i]);
        free(node->runtimes[i]);
    }
    for (int i = 0; i < node->scrape_count; i++) {
        scrape_free(node->scrapes[i]);
        free(node->scrapes[i]);
    }
    if (node->agent)
        agent_free(node->agent);
    if (node->local) {
        owners_free(&node->local->owners);
        resources_free(&node->local->resources);
        peers_free(&node->local->peers);
        holdings_free(&node->local->holdings);
        live_jobs_free(&node->local->jobs);
        free(node->local->chips.devices);
        free(node->local->listeners.items);
    }
    free(node->agent);
    free(node->local);
    free(node->name);
}
