#include "ports.h"

#include "base/mem.h"
#include "devices.h"
#include "pollers.h"

// What the sockets that listen on one port have in common.
typedef struct {
    const Listener *first; // NULL where none is listed
    int count;
    bool shared;    // by processes that can be told apart
    bool has_inode; // the one that the port is tied by
} PortSockets;

static PortSockets sockets_of(const LocalHost *local, const RuntimePort *port) {
    PortSockets sockets = {0};
    for (int i = 0; i < local->listeners.count; i++) {
        const Listener *listener = &local->listeners.items[i];
        if (listener->port != port->number)
            continue;
        sockets.count++;
        sockets.first = sockets.first ? sockets.first : listener;
        sockets.shared |= listener->holder != sockets.first->holder || listener->uid != sockets.first->uid;
        sockets.has_inode |= listener->inode == port->inode;
    }
    return sockets;
}

void node_tie_by_socket(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    Runtime *runtime = node->runtimes[slot];
    if (runtime->retired)
        return;
    PortSockets sockets = sockets_of(local, port);
    bool gone = (port->inode && !sockets.has_inode) || (port->holder && !holdings_find(&local->holdings, port->holder));
    // Nothing tells whose the last answers were.
    if (runtime->present && (gone || (port->tie == TIE_SHARED && !sockets.shared)))
        runtime_start_over(runtime);
    // A connection stays with the process that took it, whoever else comes to listen on that port.
    bool kept = !gone && runtime->present && port->connections == runtime->connections &&
                (port->inode || !sockets.first) && port->tie > TIE_NONE && port->tie < TIE_SHARED;
    if (kept && (sockets.shared || !sockets.first || !sockets.first->holder))
        return;
    *port = (RuntimePort){.number = port->number, .uid = NO_UID, .connections = runtime->connections};
    if (sockets.shared) {
        port->tie = TIE_SHARED;
    } else if (sockets.first) {
        port->uid = sockets.first->uid;
        port->inode = sockets.first->inode;
        port->holder = sockets.first->holder;
        port->tie = port->holder ? TIE_SOCKET : TIE_NONE;
    }
}

static bool has_port(const Node *node, const Holding *holding) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        const LiveJob *job = node_job_of_holder(local, local->ports[slot].holder);
        if (job && job->job.id == holding->process.job)
            return true;
    }
    // Its own port may not have been called yet.
    for (int i = 0; i < local->listeners.count; i++) {
        const Listener *listener = &local->listeners.items[i];
        const LiveJob *job = node_job_of_holder(local, listener->holder);
        if (job && job->job.id == holding->process.job && listener->port >= RUNTIME_PORT &&
            listener->port <= LAST_RUNTIME_PORT)
            return true;
    }
    return false;
}

// The jobs without a runtime that a port of unknown owner could belong to.
typedef struct {
    int holders[HOLDING_LIMIT], count; // the serial of each one's oldest holder
    int devices;                       // of them all
    int fits, fitting;                 // how many have as many devices as the port, and the last of those
} PortCandidates;

static void find_candidates(const Node *node, int slot, uid_t uid, bool only_unread, PortCandidates *candidates) {
    const LocalHost *local = node->local;
    for (int i = 0; i < local->holdings.count; i++) {
        const Holding *holding = &local->holdings.items[i];
        bool oldest = true;
        for (int k = 0; k < i; k++)
            oldest &= local->holdings.items[k].process.job != holding->process.job;
        if (!oldest || (uid != NO_UID && uid != holding->uid) || (only_unread && !holding->sockets_hidden) ||
            has_port(node, holding))
            continue;
        int devices = node_job_devices(node, node_job_of_holder(local, holding->serial));
        candidates->holders[candidates->count++] = holding->serial;
        candidates->devices += devices;
        if (devices == node_port_devices(node, slot)) {
            candidates->fits++;
            candidates->fitting = holding->serial;
        }
    }
}

static bool has_twin(const Node *node, int slot) {
    const RuntimePort *ports = node->local->ports;
    for (int i = 0; i < node->runtime_count; i++)
        if (i != slot && !ports[i].holder && ports[i].tie != TIE_HIDDEN && ports[i].tie != TIE_SHARED &&
            ports[i].uid == ports[slot].uid && node_port_devices(node, i) == node_port_devices(node, slot) &&
            (i >= node->named_runtimes || node->local->finds_runtimes))
            return true;
    return false;
}

static void tie_to(RuntimePort *port, int holder) {
    port->tie = TIE_FIT;
    port->holder = holder;
}

static void make_team(const Holdings *holdings, const PortCandidates *candidates) {
    for (int i = 0; i < candidates->count; i++)
        holdings_find(holdings, candidates->holders[i])->team = *candidates->holders;
}

// Sockets whose owners are not seen may be one for each of a job's ranks, and then any rank may have answered.
static bool may_be_one_rank(const Node *node, int slot) {
    const LocalHost *local = node->local;
    return local->holdings.count > 1 && sockets_of(local, &local->ports[slot]).count > 1;
}

// Returns whether it has made one job of several.
static bool tie_unclaimed(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    const Listener *listener = sockets_of(local, port).first;
    int devices = node_port_devices(node, slot);
    bool room = node_has_room(node, devices, slot), may_be_hidden = room && local->owners.scan != SCAN_COMPLETE;
    // A port that the user has named can be a tunnel or a proxy, which another user runs.
    uid_t uid = !room && !local->finds_runtimes ? NO_UID : port->uid;
    PortCandidates candidates = {0};
    find_candidates(node, slot, uid, may_be_hidden && listener && !listener->in_view, &candidates);
    bool only_job = candidates.count && !may_be_hidden;
    for (int i = 1; only_job && i < local->holdings.count; i++)
        only_job = local->holdings.items[i].process.job == local->holdings.items->process.job;
    if (candidates.fits == 1 && !has_twin(node, slot)) {
        tie_to(port, candidates.fitting);
    } else if (only_job && !candidates.fits && !may_be_one_rank(node, slot)) {
        tie_to(port, *candidates.holders);
    } else if (candidates.count > 1 && candidates.devices == devices) {
        make_team(&local->holdings, &candidates);
        return true;
    } else if (room && !candidates.fits && (!candidates.count || (devices && may_be_hidden))) {
        port->tie = TIE_HIDDEN;
    } else if (devices) {
        port->tie = candidates.count || uid == NO_UID ? TIE_UNCLEAR : TIE_FOREIGN;
    }
    return false;
}

// The workers of one job can share a port. An answer that counts all of its devices is the job's, whichever gave it.
static void tie_shared(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    const Listener *first = sockets_of(local, port).first;
    const LiveJob *job = first ? node_job_of_holder(local, first->holder) : NULL;
    if (!job)
        return;
    for (const Listener *other = first; other < local->listeners.items + local->listeners.count; other++)
        if (other->port == port->number && node_job_of_holder(local, other->holder) != job)
            return;
    if (node_job_devices(node, job) == node_port_devices(node, slot)) {
        tie_to(port, first->holder);
        port->uid = first->uid;
        port->inode = first->inode;
    }
}

bool node_tie_by_count(Node *node) {
    LocalHost *local = node->local;
    bool joined = false;
    // Until the search has ended, a port's holder may yet be found.
    for (int slot = 0; slot < node->runtime_count && owners_settled(&local->owners); slot++) {
        RuntimePort *port = &local->ports[slot];
        const Runtime *runtime = node->runtimes[slot];
        if (port->tie == TIE_HIDDEN && !node_has_room(node, node_port_devices(node, slot), slot))
            port->tie = TIE_NONE;
        if (!runtime->present || !runtime->source.answered_ms || !(runtime->device_count || runtime->round_done))
            continue;
        if (port->tie == TIE_SHARED)
            tie_shared(node, slot);
        else if (port->tie == TIE_NONE)
            joined |= tie_unclaimed(node, slot);
    }
    return joined;
}

int node_loader_job(const Node *node, const Scrape *scrape) {
    const LocalHost *local = node->local;
    const Listener *listener = NULL;
    for (int i = 0; i < local->listeners.count; i++)
        if (local->listeners.items[i].port == node_loader_port(scrape))
            listener = &local->listeners.items[i];
    if (!listener)
        return 0;
    const LiveJob *job = node_job_of_holder(local, listener->holder);
    if (job)
        return job->job.id;
    int of_that_user = 0;
    for (int i = 0; i < local->jobs.count; i++)
        if (!local->jobs.items[i]->ended_ms && local->jobs.items[i]->uid == listener->uid) {
            job = local->jobs.items[i];
            of_that_user++;
        }
    return !job ? UNLISTED_JOB_ID : of_that_user == 1 ? job->job.id : 0;
}
