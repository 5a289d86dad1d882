#include "probe.h"

#include "base/mem.h"
#include "devices.h"
#include "pollers.h"
#include "ports.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_PORT_COUNT (LAST_RUNTIME_PORT - RUNTIME_PORT + 1)

static bool is_default(const LocalHost *local, int port) {
    return (port >= RUNTIME_PORT && port <= LAST_RUNTIME_PORT) || port == local->environment_port;
}

void node_survey(Node *node) {
    LocalHost *local = node->local;
    int ports[DEFAULT_PORT_COUNT + 1 + 2 * NODE_POLLER_LIMIT + HOLDING_LIMIT], count = 0;
    for (int port = RUNTIME_PORT; local->finds_runtimes && port <= LAST_RUNTIME_PORT; port++)
        ports[count++] = port;
    ports[count++] = local->environment_port;
    for (int i = 0; i < node->runtime_count; i++)
        ports[count++] = local->ports[i].number;
    for (int i = 0; i < node->scrape_count; i++)
        ports[count++] = node->scrapes[i]->is_loader ? node_loader_port(node->scrapes[i]) : 0;
    for (int i = 0; i < local->holdings.count; i++)
        ports[count++] = holding_named_port(&local->holdings.items[i]);
    listeners_read(&local->listeners, &local->holdings, ports, count);
    local->lock_pid = node_has_room(node, 1, 0) ? libtpu_lock_pid(local->root) : 0;
    // A job that is starting opens its port soon; one that has had none for a while will not.
    local->surveys++;
    local->survey_ms = node->polling->tick_ms + (local->surveys < 5    ? SECOND_MS
                                                 : local->surveys < 17 ? WINDOW_MS
                                                                       : MINUTE_MS);
}

// Whether a runtime speaks for a holder, or may yet. The first of a job's ports usually answers for all of it.
static bool is_covered(const Node *node, const Holding *holding, int but_slot) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const RuntimePort *port = &local->ports[slot];
        const LiveJob *job = node_job_of_holder(local, port->holder);
        if (slot == but_slot || !job || job->job.id != holding->process.job)
            continue;
        bool speaks = but_slot < 0 || (node_port_devices(node, slot) && port->number < local->ports[but_slot].number);
        if (speaks && (port->holder == holding->serial || !node_port_is_holders_own(node, slot)))
            return true;
    }
    return false;
}

static const Listener *listener_on(const LocalHost *local, int port) {
    for (int i = 0; i < local->listeners.count; i++)
        if (local->listeners.items[i].port == port)
            return &local->listeners.items[i];
    return NULL;
}

// A hidden job with a process a device has a port for each, in a row, and the first has counted them all.
static bool follows_first_port(const Node *node, const Listener *listener) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const RuntimePort *first = &local->ports[slot];
        if (first->uid != listener->uid || first->number >= listener->port || first->tie == TIE_SOCKET)
            continue;
        if (!node->runtimes[slot]->round_done)
            return true;
        int workers = node_port_devices(node, slot) / (node->generation && node->generation->duty_per_chip ? 2 : 1);
        bool in_a_row = listener->port < first->number + workers;
        for (int i = 1; in_a_row && i < workers; i++) {
            const Listener *worker = listener_on(local, first->number + i);
            in_a_row = worker && worker->uid == first->uid && !worker->holder;
        }
        if (in_a_row)
            return true;
    }
    return false;
}

// Whether a holder without a runtime could be the one that listens there, for its runtime.
static bool may_be_a_holders(const Node *node, const Listener *listener) {
    const LocalHost *local = node->local;
    const Holding *owner = holdings_find(&local->holdings, listener->holder);
    if (owner && is_covered(node, owner, -1))
        return false;
    for (int i = 0; i < local->holdings.count; i++) {
        const Holding *holding = &local->holdings.items[i];
        bool its_own = owner ? owner->process.job == holding->process.job
                             : listener->uid == holding->uid && !is_covered(node, holding, -1);
        if (its_own && (is_default(local, listener->port) || listener->port == holding_named_port(holding)))
            return true;
    }
    return false;
}

static bool is_worth_calling(const Node *node, const Listener *listener) {
    if (listener->holder)
        return may_be_a_holders(node, listener);
    bool may_be_hidden = is_default(node->local, listener->port) && node_has_room(node, 1, node->runtime_count);
    return (may_be_hidden || may_be_a_holders(node, listener)) && !follows_first_port(node, listener);
}

static bool is_named(const LocalHost *local, int port) {
    bool named = port == local->environment_port;
    for (int i = 0; i < local->holdings.count; i++)
        named |= holding_named_port(&local->holdings.items[i]) == port;
    return named;
}

static bool is_of_no_use(const Node *node, int slot) {
    const LocalHost *local = node->local;
    const RuntimePort *port = &local->ports[slot];
    const Listener *listener = listener_on(local, port->number);
    if (port->holder)
        return is_covered(node, holdings_find(&local->holdings, port->holder), slot);
    if (listener)
        return port->tie != TIE_SHARED && follows_first_port(node, listener);
    return !node->runtimes[slot]->present && !is_named(local, port->number);
}

static void call_port(Node *node, int number) {
    LocalHost *local = node->local;
    Address address = {"localhost", number};
    int slot = node->runtime_count;
    for (int i = node->runtime_count - 1; i >= 0; i--) {
        if (local->ports[i].number == number)
            return;
        if (node->runtimes[i]->retired && !http_busy(node->runtimes[i]->link))
            slot = i;
    }
    if (slot == NODE_POLLER_LIMIT)
        return;
    if (slot == node->runtime_count)
        node_add_runtime(node, &address);
    else
        runtime_retarget(node->runtimes[slot], &address);
    local->ports[slot] = (RuntimePort){.number = number, .uid = NO_UID};
    node_tie_by_socket(node, slot);
    runtime_tick(node->runtimes[slot], 0);
}

static void call_ports_of_use(Node *node) {
    LocalHost *local = node->local;
    for (int slot = node->named_runtimes; slot < node->runtime_count; slot++)
        if (!node->runtimes[slot]->retired && is_of_no_use(node, slot)) {
            runtime_retire(node->runtimes[slot]);
            local->ports[slot] = (RuntimePort){.uid = NO_UID};
        }
    for (int i = 0; i < local->listeners.count; i++)
        if (is_worth_calling(node, &local->listeners.items[i]))
            call_port(node, local->listeners.items[i].port);
    // A sandbox may list no sockets.
    if (local->environment_port && !listener_on(local, local->environment_port))
        call_port(node, local->environment_port);
    for (int i = 0; i < local->holdings.count; i++) {
        Holding *holding = &local->holdings.items[i];
        int named = holding_named_port(holding);
        if (is_covered(node, holding, -1))
            continue;
        if (named && !listener_on(local, named))
            call_port(node, named);
        if (local->survey_due && local->surveys > 1)
            holding_ask_log(holding, local->root);
    }
}

void node_choose_ports(Node *node) {
    LocalHost *local = node->local;
    // A runtime that has just begun to listen need not wait for its next try.
    for (int slot = 0; local->survey_due && slot < node->runtime_count; slot++)
        if (local->ports[slot].inode && node->runtimes[slot]->source.health == HEALTH_REFUSED) {
            node->runtimes[slot]->poll_ms = 0;
            runtime_tick(node->runtimes[slot], node->runtimes[slot]->details);
        }
    if (local->finds_runtimes)
        call_ports_of_use(node);
    local->unexplained = local->owners.scan != SCAN_COMPLETE && node_has_room(node, 1, node->runtime_count);
    for (int i = 0; i < local->holdings.count; i++)
        local->unexplained |= !is_covered(node, &local->holdings.items[i], -1);
}
