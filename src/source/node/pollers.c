#include "pollers.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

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

void node_look_for_page(Node *node, const char *host, int port, ScrapeRole role) {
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

void node_open_local_pollers(Node *node) {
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
        node_look_for_page(node, agent.port ? agent.host : "localhost", PLUGIN_PORT, SCRAPE_PLUGIN);
        node_look_for_page(node, "localhost", LOADER_PORT, SCRAPE_LOADER);
        if (text_env("ORBAX_PROMETHEUS_PORT") &&
            address_parse(text_env("ORBAX_PROMETHEUS_PORT"), LOADER_PORT, &address))
            node_look_for_page(node, "localhost", node->local->orbax_port = address.port, SCRAPE_LOADER);
    }
    bool named = named_address(options, SOURCE_AGENT, AGENT_PORT, &address);
    add_agent(node, named ? &address : &agent, named);
}

// With many hosts, --source gives the port that each has the service on.
void node_open_remote_pollers(Node *node, const char *name, int64_t phase_ms) {
    const SourceOptions *options = node->polling->options;
    Address address, given;
    bool runtime_named = named_address(options, SOURCE_RUNTIME, RUNTIME_PORT, &given);
    address_parse(name, runtime_named ? given.port : RUNTIME_PORT, &address);
    if (runtime_named || !options->off[SOURCE_RUNTIME])
        node_add_runtime(node, &address)->phase_ms = phase_ms;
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

int node_runtime_port(const SourceOptions *options) {
    Address named;
    return named_address(options, SOURCE_RUNTIME, RUNTIME_PORT, &named) && named.port ? named.port : RUNTIME_PORT;
}

Runtime *node_runtime(const Node *node) {
    Runtime *best = node->runtime_count ? node->runtimes[0] : NULL;
    for (int i = node->runtime_count - 1; i >= 0; i--) {
        Runtime *runtime = node->runtimes[i];
        if (runtime->present && (runtime->source.health == HEALTH_OK || best->source.health != HEALTH_OK))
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
    return node->generation && !node->generation->vfio && !node->inferred ? "v4 and older do not report it" : NULL;
}

int node_loader_port(const Scrape *scrape) {
    const char *address = scrape->source.address, *colon = strrchr(address, ':');
    bool here = strstr(address, "//localhost:") || strstr(address, "//127.0.0.1:");
    return here ? (int)strtol(colon + 1, NULL, 10) : 0;
}
