#include "pollers.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

static bool is_loopback(const char *host) {
    return text_equal(host, "localhost") || text_starts(host, "127.") || text_equal(host, "[::1]");
}

Runtime *node_add_runtime(Node *node, const Address *address) {
    int slot = node->runtime_count++;
    if (node->local) {
        int number = is_loopback(address->host) ? address->port : 0;
        node->local->ports[slot] = (RuntimePort){.number = number, .uid = NO_UID};
    }
    node->runtimes[slot] = mem_alloc(sizeof(Runtime));
    runtime_init(node->runtimes[slot], node->polling, address, !node->local);
    return node->runtimes[slot];
}

static void add_scrape(Node *node, const char *url, ScrapeRole role) {
    char public_url[HOST_NAME_SIZE];
    http_public_url(url, public_url, sizeof public_url);
    for (int i = 0; i < node->scrape_count; i++)
        if (text_equal(node->scrapes[i]->source.address, public_url))
            return;
    Scrape *scrape = mem_alloc(sizeof *scrape);
    node->scrapes[node->scrape_count++] = scrape;
    scrape_init(scrape, node->polling, url, role, !node->local);
}

void node_look_for_page(Node *node, const char *host, int port, ScrapeRole role) {
    char url[HOST_NAME_SIZE + 32];
    TEXT_FORMAT(url, "http://%s:%d/metrics", host, port);
    add_scrape(node, url, role);
}

// `named` says that the user gave the address.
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

// Finds the last address that the user gave for a kind of source. Returns false if there is none.
static bool named_address(const SourceOptions *options, SourceKind kind, int default_port, Address *address) {
    for (int i = options->choice_count - 1; i >= 0; i--)
        if (options->choices[i].kind == kind)
            return address_parse(options->choices[i].address, default_port, address);
    return false;
}

static bool address_in_variable(const char *name, int default_port, Address *address) {
    const char *value = text_env(name);
    return value && address_parse(value, default_port, address);
}

int node_runtime_port(const SourceOptions *options) {
    Address named;
    bool has_port = named_address(options, SOURCE_RUNTIME, RUNTIME_PORT, &named) && named.port;
    return has_port ? named.port : RUNTIME_PORT;
}

// With many hosts, --source gives only the port that each of them has the service on.
static Address as_meant_here(const Node *node, Address address) {
    if (node->in_pod)
        TEXT_SET(address.host, "localhost");
    return address;
}

static void add_named_source(Node *node, const SourceChoice *choice) {
    Address address;
    if (choice->kind == SOURCE_RUNTIME && address_parse(choice->address, RUNTIME_PORT, &address)) {
        address = as_meant_here(node, address);
        node_add_runtime(node, &address);
    }
    if (choice->kind == SOURCE_SCRAPE && node->in_pod) {
        if (address_parse(choice->address, PLUGIN_PORT, &address))
            node_look_for_page(node, "localhost", address.port, SCRAPE_NAMED);
        return;
    }
    char url[2048];
    if (choice->kind == SOURCE_SCRAPE && address_to_url(choice->address, PLUGIN_PORT, "/metrics", url, sizeof url))
        add_scrape(node, url, SCRAPE_NAMED);
}

// The device plugin is looked for on the agent's host, unless the agent is behind a unix socket.
static void look_for_usual_pages(Node *node, const Address *agent) {
    node_look_for_page(node, agent->port ? agent->host : "localhost", PLUGIN_PORT, SCRAPE_PLUGIN);
    node_look_for_page(node, "localhost", LOADER_PORT, SCRAPE_LOADER);
    Address orbax;
    if (address_in_variable("ORBAX_PROMETHEUS_PORT", LOADER_PORT, &orbax)) {
        node->local->orbax_port = orbax.port;
        node_look_for_page(node, "localhost", orbax.port, SCRAPE_LOADER);
    }
}

void node_open_local_pollers(Node *node) {
    const SourceOptions *options = node->polling->options;
    LocalHost *local = node->local;
    for (int i = 0; i < options->choice_count; i++)
        add_named_source(node, &options->choices[i]);
    local->finds_runtimes = !node->runtime_count && !options->off[SOURCE_RUNTIME];
    if (local->finds_runtimes)
        node_add_runtime(node, &(Address){.host = "localhost", .port = RUNTIME_PORT});
    node->named_runtimes = node->runtime_count;

    Address usual_agent;
    if (!address_in_variable("VBAR_CONTROL_SERVICE_URL", AGENT_PORT, &usual_agent))
        usual_agent = (Address){.host = "localhost", .port = AGENT_PORT};
    local->finds_loaders = !options->off[SOURCE_SCRAPE];
    if (local->finds_loaders)
        look_for_usual_pages(node, &usual_agent);
    Address named_agent;
    bool named = named_address(options, SOURCE_AGENT, AGENT_PORT, &named_agent);
    Address agent = named ? as_meant_here(node, named_agent) : usual_agent;
    add_agent(node, &agent, named);
}

void node_open_remote_pollers(Node *node, const char *name, int64_t phase_ms) {
    const SourceOptions *options = node->polling->options;
    Address address, given;
    bool runtime_named = named_address(options, SOURCE_RUNTIME, RUNTIME_PORT, &given);
    address_parse(name, runtime_named ? given.port : RUNTIME_PORT, &address);
    if (runtime_named || !options->off[SOURCE_RUNTIME]) {
        Runtime *runtime = node_add_runtime(node, &address);
        runtime->phase_ms = phase_ms;
    }
    node->named_runtimes = node->runtime_count;

    if (named_address(options, SOURCE_SCRAPE, PLUGIN_PORT, &given))
        node_look_for_page(node, address.host, given.port, SCRAPE_NAMED);
    if (!options->off[SOURCE_SCRAPE])
        node_look_for_page(node, address.host, PLUGIN_PORT, SCRAPE_PLUGIN);

    bool agent_named = named_address(options, SOURCE_AGENT, AGENT_PORT, &given);
    address.port = agent_named ? given.port : AGENT_PORT;
    add_agent(node, &address, agent_named);
}

void node_close_pollers(Node *node) {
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
    free(node->agent);
}

Runtime *node_runtime(const Node *node) {
    Runtime *best = node->runtime_count ? node->runtimes[0] : NULL;
    // The search runs backwards, so that of two equally good runtimes the earlier wins.
    for (int i = node->runtime_count - 1; i >= 0; i--) {
        Runtime *runtime = node->runtimes[i];
        bool is_as_good = runtime->source.health == HEALTH_OK || best->source.health != HEALTH_OK;
        if (runtime->present && is_as_good)
            best = runtime;
    }
    return best;
}

const Scrape *node_plugin(const Node *node) {
    for (int i = 0; i < node->scrape_count; i++)
        if (node->scrapes[i]->is_plugin)
            return node->scrapes[i];
    return NULL;
}

const char *node_agent_ban(const Node *node) {
    if (!node->agent)
        return node->no_agent;
    if (node->agent_named)
        return NULL;
    if (node_plugin(node))
        return "the device plugin gives none";
    if (node->polling->in_kubernetes)
        return "it needs --source scrape= with the pod's status.hostIP";
    bool is_surely_old = node->generation && !node->generation->vfio && !node->inferred;
    return is_surely_old ? "v4 and older do not report it" : NULL;
}

int node_loader_port(const Scrape *scrape) {
    const char *url = scrape->source.address;
    if (!strstr(url, "//localhost:") && !strstr(url, "//127.0.0.1:"))
        return 0;
    return address_port_at(strrchr(url, ':') + 1);
}
