#include "probe.h"

#include "devices.h"
#include "pollers.h"
#include "ports.h"

#define USUAL_PORT_COUNT (LAST_RUNTIME_PORT - RUNTIME_PORT + 1)
// There are the usual ports, tputop's own variable, and one for each runtime, page and holder.
#define KNOWN_PORT_LIMIT (USUAL_PORT_COUNT + 1 + 2 * NODE_POLLER_LIMIT + HOLDING_LIMIT)
// Up to so many surveys after a change come a second apart, and then a window apart. The rest come a minute apart.
#define QUICK_SURVEYS 5
#define STEADY_SURVEYS 17

// Lists the ports that are known to be a runtime's or a loader's, with zeros among them. Returns their count.
static int list_known_ports(const Node *node, int ports[KNOWN_PORT_LIMIT]) {
    const LocalHost *local = node->local;
    int count = 0;
    if (local->finds_runtimes)
        for (int port = RUNTIME_PORT; port <= LAST_RUNTIME_PORT; port++)
            ports[count++] = port;
    ports[count++] = local->environment_port;
    for (int slot = 0; slot < node->runtime_count; slot++)
        ports[count++] = local->ports[slot].number;
    for (int i = 0; i < node->scrape_count; i++)
        if (node->scrapes[i]->is_loader)
            ports[count++] = node_loader_port(node->scrapes[i]);
    for (int i = 0; i < local->holdings.count; i++)
        ports[count++] = holding_named_port(&local->holdings.items[i]);
    return count;
}

// A job that is starting opens its port soon, and one that has had none for a while will not.
static int64_t rest_after_survey_ms(int surveys) {
    if (surveys < QUICK_SURVEYS)
        return SECOND_MS;
    return surveys < STEADY_SURVEYS ? WINDOW_MS : MINUTE_MS;
}

void node_survey(Node *node) {
    LocalHost *local = node->local;
    int ports[KNOWN_PORT_LIMIT];
    int count = list_known_ports(node, ports);
    listeners_read(&local->listeners, local->root, ports, count);
    holdings_claim_listeners(&local->holdings, &local->listeners);
    local->lock_pid = node_has_room(node, 1, 0) ? libtpu_lock_pid(local->root) : 0;
    local->surveys++;
    local->survey_ms = node->polling->tick_ms + rest_after_survey_ms(local->surveys);
}

// Whether the runtime in this slot reports on the holder, or may yet. The first of a job's ports usually reports on all
// of the job.
static bool port_covers(const Node *node, int slot, const Holding *holding) {
    int its_holder = node->local->ports[slot].holder;
    if (!node_holder_is_of_job(node->local, its_holder, holding->process.job))
        return false;
    return its_holder == holding->serial || !node_port_is_holders_own(node, slot);
}

static bool is_covered(const Node *node, const Holding *holding) {
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (port_covers(node, slot, holding))
            return true;
    return false;
}

// Whether a runtime on a lower port already gives figures for this port's holder.
static bool is_covered_by_lower_port(const Node *node, const RuntimePort *port) {
    const LocalHost *local = node->local;
    const Holding *holding = holdings_find(&local->holdings, port->holder);
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (local->ports[slot].number < port->number && node_port_devices(node, slot) &&
            port_covers(node, slot, holding))
            return true;
    return false;
}

// Whether unseen processes of the first port's user listen on each port after it, up to so many in all.
static bool has_row_of_workers(const LocalHost *local, const RuntimePort *first, int workers) {
    for (int i = 1; i < workers; i++) {
        const Listener *worker = listeners_find(&local->listeners, first->number + i);
        if (!worker || worker->uid != first->uid || worker->holder)
            return false;
    }
    return true;
}

// A hidden job with a process for each device has a port for each, in a row, and the first reports on them all. This
// tells whether the listener is a later one in such a row, or may turn out to be.
static bool follows_first_port(const Node *node, const Listener *listener) {
    const LocalHost *local = node->local;
    int devices_a_worker = node_has_duty_per_chip(node) ? 2 : 1;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const RuntimePort *first = &local->ports[slot];
        if (first->uid != listener->uid || first->number >= listener->port || first->tie == TIE_SOCKET)
            continue;
        if (!node->runtimes[slot]->round_done)
            return true;
        int workers = node_port_devices(node, slot) / devices_a_worker;
        if (listener->port < first->number + workers && has_row_of_workers(local, first, workers))
            return true;
    }
    return false;
}

// Whether any job's runtime may listen there, without a holder having named the port.
static bool is_default_port(const LocalHost *local, int port) {
    return is_usual_runtime_port(port) || port == local->environment_port;
}

// Whether the listener could be the runtime of a holder that has none yet.
static bool may_serve_a_holder(const Node *node, const Listener *listener) {
    const LocalHost *local = node->local;
    const Holding *owner = holdings_find(&local->holdings, listener->holder);
    if (owner && is_covered(node, owner))
        return false;
    for (int i = 0; i < local->holdings.count; i++) {
        const Holding *holding = &local->holdings.items[i];
        if (!is_default_port(local, listener->port) && listener->port != holding_named_port(holding))
            continue;
        if (owner && owner->process.job == holding->process.job)
            return true;
        if (!owner && listener->uid == holding->uid && !is_covered(node, holding))
            return true;
    }
    return false;
}

static bool has_room_for_another_job(const Node *node) {
    return node_has_room(node, 1, node->runtime_count);
}

static bool is_worth_calling(const Node *node, const Listener *listener) {
    if (listener->holder)
        return may_serve_a_holder(node, listener);
    bool may_be_hidden_jobs = is_default_port(node->local, listener->port) && has_room_for_another_job(node);
    return (may_be_hidden_jobs || may_serve_a_holder(node, listener)) && !follows_first_port(node, listener);
}

// Whether a holder, or tputop's own environment, names the port as a runtime's.
static bool is_named(const LocalHost *local, int port) {
    for (int i = 0; i < local->holdings.count; i++)
        if (holding_named_port(&local->holdings.items[i]) == port)
            return true;
    return port == local->environment_port;
}

// Whether another runtime gives all that this one does, or nothing listens there and nothing is expected to.
static bool adds_nothing(const Node *node, int slot) {
    const LocalHost *local = node->local;
    const RuntimePort *port = &local->ports[slot];
    if (port->holder)
        return is_covered_by_lower_port(node, port);
    const Listener *listener = listeners_find(&local->listeners, port->number);
    if (listener)
        return port->tie != TIE_SHARED && follows_first_port(node, listener);
    return !node->runtimes[slot]->present && !is_named(local, port->number);
}

static void retire_needless_runtimes(Node *node) {
    for (int slot = node->named_runtimes; slot < node->runtime_count; slot++)
        if (!node->runtimes[slot]->retired && adds_nothing(node, slot)) {
            runtime_retire(node->runtimes[slot]);
            node->local->ports[slot] = (RuntimePort){.uid = NO_UID};
        }
}

static bool is_called(const Node *node, int port) {
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node->local->ports[slot].number == port)
            return true;
    return false;
}

// The first slot whose runtime is retired and has no call under way, or else the one after the last.
static int free_slot(const Node *node) {
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node->runtimes[slot]->retired && !http_busy(node->runtimes[slot]->link))
            return slot;
    return node->runtime_count;
}

// Starts to poll a runtime on this port, unless one is polled there already or all slots are taken.
static void call_port(Node *node, int port) {
    int slot = free_slot(node);
    if (is_called(node, port) || slot == NODE_POLLER_LIMIT)
        return;
    Address address = {.host = "localhost", .port = port};
    if (slot == node->runtime_count)
        node_add_runtime(node, &address);
    else
        runtime_retarget(node->runtimes[slot], &address);
    node->local->ports[slot] = (RuntimePort){.number = port, .uid = NO_UID};
    node_tie_by_socket(node, slot);
    runtime_tick(node->runtimes[slot], 0);
}

// A sandbox may list no sockets, so a port that is named is called even if none is seen. `port` may be 0.
static void call_if_unlisted(Node *node, int port) {
    if (port && !listeners_find(&node->local->listeners, port))
        call_port(node, port);
}

static void call_new_ports(Node *node) {
    LocalHost *local = node->local;
    for (int i = 0; i < local->listeners.count; i++)
        if (is_worth_calling(node, &local->listeners.items[i]))
            call_port(node, local->listeners.items[i].port);
    call_if_unlisted(node, local->environment_port);
    bool is_repeated_survey = local->survey_due && local->surveys > 1;
    for (int i = 0; i < local->holdings.count; i++) {
        Holding *holding = &local->holdings.items[i];
        if (is_covered(node, holding))
            continue;
        call_if_unlisted(node, holding_named_port(holding));
        if (is_repeated_survey)
            holding_ask_log(holding, local->root);
    }
}

// A runtime that has just begun to listen need not wait for its next try.
static void retry_refused_runtimes(Node *node) {
    for (int slot = 0; slot < node->runtime_count; slot++) {
        Runtime *runtime = node->runtimes[slot];
        if (node->local->ports[slot].inode && runtime->source.health == HEALTH_REFUSED) {
            runtime->poll_ms = 0;
            runtime_tick(runtime, runtime->details);
        }
    }
}

// Whether a holder has no runtime, or a device may be that of a hidden job that has not been found.
static bool is_anything_unexplained(const Node *node) {
    const LocalHost *local = node->local;
    for (int i = 0; i < local->holdings.count; i++)
        if (!is_covered(node, &local->holdings.items[i]))
            return true;
    return local->owners.scan != SCAN_COMPLETE && has_room_for_another_job(node);
}

void node_choose_ports(Node *node) {
    LocalHost *local = node->local;
    if (local->survey_due)
        retry_refused_runtimes(node);
    if (local->finds_runtimes) {
        retire_needless_runtimes(node);
        call_new_ports(node);
    }
    local->unexplained = is_anything_unexplained(node);
}
