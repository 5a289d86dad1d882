#include "node.h"

#include "../pod/metadata.h"
#include "base/mem.h"
#include "jobs.h"
#include "pollers.h"
#include "ports.h"
#include "slice.h"

#include <stdlib.h>
#include <unistd.h>

// A background call wakes nobody when it ends, so one that is about to is looked at this often.
#define FACT_POLL_MS 2

void node_open_local(Node *node, const Polling *polling, const char *pod_name) {
    char name[HOST_NAME_SIZE] = "";
    gethostname(name, sizeof name - 1);
    LocalHost *local = mem_alloc(sizeof *local);
    *node = (Node){.polling = polling,
                   .name = text_printable_dup(pod_name ? pod_name : name),
                   .local = local,
                   .watched = !pod_name,
                   .in_pod = pod_name != NULL};
    local->root = sampler_root(polling->options);
    local->holdings.root = local->root;
    local->environment_port = metrics_port_in(text_env("LIBTPU_INIT_ARGS"), text_env("TPU_RUNTIME_METRICS_PORTS"));

    chips_find(&local->chips, local->root);
    node->generation = local->chips.generation;
    node->device_count = local->chips.device_count;
    owners_init(&local->owners, local->root, &local->chips);
    if (local->owners.notify_fd >= 0)
        http_wake_on(polling->http, local->owners.notify_fd);

    node_open_slice(node);
    // The notices of a VM without chips are not those of the TPU that is watched from it.
    if (local->chips.device_count && metadata_is_there(local->root))
        notices_open(&local->notices, polling->http);
    node_open_local_pollers(node);
}

void node_open_remote(Node *node, const Polling *polling, const char *name, int64_t phase_ms) {
    *node = (Node){.polling = polling, .name = text_printable_dup(name), .in_pod = true};
    node_open_remote_pollers(node, name, phase_ms);
}

// Whether the page is that of a loader whose job is known, and is one of several. Another job's start or end leaves
// such a loader's totals alone.
static bool loader_lives_on(const Node *node, const Scrape *scrape) {
    if (!node->local || !scrape->is_loader)
        return false;
    return live_jobs_count(&node->local->jobs) > 1 && node_loader_job(node, scrape);
}

// A runtime that has answered before, and now refuses, has gone with its job.
static void note_whether_job_ended(Node *node) {
    const Runtime *runtime = node_runtime(node);
    if (runtime && runtime->source.answered_ms)
        node->job_ended_ms = runtime->source.health == HEALTH_REFUSED ? node->polling->tick_ms : 0;
}

// If a job has appeared, vanished or restarted since the last call, it tells the pollers and returns true.
static bool notice_job_change(Node *node) {
    int changes = node->local ? node->local->owners.changes : 0;
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        changes += runtime->jobs;
        if (node->agent && runtime->started_ms > 0)
            agent_job_changed(node->agent, runtime->started_ms);
    }
    if (changes == node->job)
        return false;
    node->job = changes;
    note_whether_job_ended(node);
    if (node->agent)
        agent_job_changed(node->agent, clock_steady_ms());
    for (int i = 0; i < node->scrape_count; i++)
        if (!loader_lives_on(node, node->scrapes[i]))
            scrape_job_changed(node->scrapes[i]);
    return true;
}

static bool all_cores_work(const Node *node) {
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        bool may_have_idle_core = runtime->source.health != HEALTH_OK || runtime->any_at_zero;
        if (!runtime->retired && may_have_idle_core)
            return false;
    }
    return true;
}

// Only the first port that a holder names for Orbax is polled.
static void look_for_orbax(Node *node) {
    LocalHost *local = node->local;
    for (int i = 0; i < local->holdings.count && !local->orbax_port; i++) {
        local->orbax_port = local->holdings.items[i].orbax_port;
        if (local->orbax_port)
            node_look_for_page(node, "localhost", local->orbax_port, SCRAPE_LOADER);
    }
}

static void read_holders(Node *node) {
    LocalHost *local = node->local;
    bool nodes_opened = local->openings != local->owners.openings;
    local->openings = local->owners.openings;
    local->holdings.all_work = all_cores_work(node);
    holdings_tick(&local->holdings, &local->chips, local->details, nodes_opened);
    resources_tick(&local->resources, local->root, &local->chips, &local->load, local->owners.in_container);
    if (local->finds_loaders)
        look_for_orbax(node);
}

static void tick_local_host(Node *node, unsigned details) {
    LocalHost *local = node->local;
    bool urgent = details & WANT_FRESH_SIGNS;
    local->details = details;
    owners_tick(&local->owners, urgent);
    load_tick(&local->load, local->root, details);
    host_cpu_tick(&local->host_cpu, local->root, details);
    if (details & WANT_SIGNS)
        peers_tick(&local->peers, local->slice_worker, urgent);
    notices_tick(&local->notices);
    read_holders(node);
    node_tick_jobs(node);
    // Where the other workers are only polled, there is nothing to compare this one's stack with.
    if (!node->in_pod)
        stack_looks_tick(&local->stack_looks, &local->holdings, details, node->polling->tick_ms);
}

// A pod's host is read as closely as a lone one while it is open on the screen, and otherwise for no details at all.
static unsigned details_to_ask(const Node *node, unsigned details) {
    if (!node->watched)
        return 0;
    return node->local ? details : details | WANT_OPEN;
}

void node_tick(Node *node, unsigned details, bool watched) {
    node->watched = watched || !node->in_pod;
    unsigned asked = details_to_ask(node, details);
    for (int i = 0; i < node->runtime_count; i++) {
        node->runtimes[i]->holder_watched = node->local && owners_all_watched(&node->local->owners);
        node->runtimes[i]->pod_has_hung = details & WANT_HANG_SIGNS;
        runtime_tick(node->runtimes[i], asked & ~(unsigned)WANTS_OF_HOST);
    }
    if (node->local)
        tick_local_host(node, details);
    for (int i = 0; i < node->scrape_count; i++)
        scrape_tick(node->scrapes[i], asked & WANT_INPUT);
}

// Whether a read in the background began so lately that a first snapshot may as well wait for it.
static bool facts_imminent(const LocalHost *local) {
    return holdings_facts_imminent(&local->holdings) || live_jobs_imminent(&local->jobs) ||
           disks_imminent(&local->resources.disks);
}

// Goes on with the search for owners, and follows the jobs. Returns when it next has to run.
static int64_t step_local_host(Node *node, bool job_changed) {
    LocalHost *local = node->local;
    if (job_changed)
        owners_tick(&local->owners, true);
    bool was_searching = local->owners.searching;
    bool searching = owners_step(&local->owners);
    if (job_changed || (was_searching && !searching)) {
        notice_job_change(node);
        read_holders(node);
    }
    // The jobs wait for facts that are imminent, and those can cease to be while the jobs are being followed.
    bool jobs_may_wait = facts_imminent(local);
    node_follow_jobs(node);
    if (searching)
        return 0;
    return jobs_may_wait || facts_imminent(local) ? clock_steady_ms() + FACT_POLL_MS : NEVER_MS;
}

// Whether a page that could be the device plugin's has yet to answer.
static bool plugin_undecided(const Node *node) {
    for (int i = 0; i < node->scrape_count; i++)
        if (node->scrapes[i]->role != SCRAPE_LOADER && node->scrapes[i]->source.health == HEALTH_WAITING)
            return true;
    return false;
}

// Returns when it next has to run.
static int64_t step_agent(Node *node) {
    if (!node->agent || node_agent_ban(node))
        return NEVER_MS;
    // If the device plugin turns out to be there, the agent must not have been called.
    if (!node->agent_named && plugin_undecided(node))
        return NEVER_MS;
    return agent_step(node->agent, node_runtime(node), node->watched || node->local);
}

int64_t node_step(Node *node) {
    bool job_changed = notice_job_change(node);
    int64_t local_ms = node->local ? step_local_host(node, job_changed) : NEVER_MS;
    int64_t agent_ms = step_agent(node);
    return MIN(local_ms, agent_ms);
}

// Whether some source has neither answered nor failed for the first time.
static bool is_starting(const Node *node) {
    if (node->agent && !node->agent->settled && !node_agent_ban(node))
        return true;
    if (node->local && (!node->local->surveyed || facts_imminent(node->local) || node_slice_pending(node)))
        return true;
    if (node->local && notices_pending(&node->local->notices))
        return true;
    for (int i = 0; i < node->runtime_count; i++)
        if (!node->runtimes[i]->round_done)
            return true;
    for (int i = 0; i < node->scrape_count; i++)
        if (node->scrapes[i]->source.health == HEALTH_WAITING && http_busy(node->scrapes[i]->link))
            return true;
    return false;
}

// Whether an answer that belongs in this tick's sample is on its way.
static bool is_polling(const Node *node) {
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        if (!runtime->retired && http_busy(runtime->link) && runtime->source.health != HEALTH_TIMEOUT)
            return true;
    }
    if (!node->local)
        return false;
    if (node->local->owners.searching || node->local->peers.unanswered)
        return true;
    return node->agent && agent_imminent(node->agent);
}

Readiness node_readiness(const Node *node) {
    if (is_starting(node))
        return READINESS_STARTING;
    return is_polling(node) ? READINESS_POLLING : READINESS_SETTLED;
}

// While all is well, everything else is read when the runtimes are.
int64_t node_calm_until(const Node *node) {
    if (!owners_all_watched(&node->local->owners) || node->local->survey_due)
        return 0;
    int64_t until_ms = node->polling->tick_ms + WINDOW_MS;
    for (int i = 0; i < node->runtime_count; i++)
        if (!node->runtimes[i]->retired)
            until_ms = MIN(until_ms, node->runtimes[i]->poll_ms);
    return node->agent ? MIN(until_ms, agent_stale_at(node->agent)) : until_ms;
}

static void free_local_host(LocalHost *local) {
    owners_free(&local->owners);
    resources_free(&local->resources);
    stack_looks_free(&local->stack_looks);
    peers_free(&local->peers);
    holdings_free(&local->holdings);
    live_jobs_free(&local->jobs);
    free(local->chips.devices);
    free(local->listeners.items);
    free(local);
}

void node_close(Node *node) {
    node_close_pollers(node);
    if (node->local)
        free_local_host(node->local);
    free(node->name);
}
