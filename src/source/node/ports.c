#include "ports.h"

#include "base/mem.h"
#include "devices.h"
#include "pollers.h"

// The sockets that listen on one port, taken together.
typedef struct {
    const Listener *first; // NULL where none is listed
    int count;
    bool shared;    // They belong to processes that can be told apart.
    bool has_inode; // The socket that the port was tied by is still among them.
} PortSockets;

// The jobs without a runtime that a port of unknown owner could belong to. Each goes by its oldest holder's serial.
typedef struct {
    int holders[HOLDING_LIMIT];
    int count;
    int devices;  // of them all
    int fits;     // how many of them have as many devices as the port's runtime counts
    int last_fit; // the last of those
} PortCandidates;

static PortSockets sockets_of(const LocalHost *local, const RuntimePort *port) {
    PortSockets sockets = {0};
    for (int i = 0; i < local->listeners.count; i++) {
        const Listener *listener = &local->listeners.items[i];
        if (listener->port != port->number)
            continue;
        sockets.count++;
        if (!sockets.first)
            sockets.first = listener;
        if (listener->holder != sockets.first->holder || listener->uid != sockets.first->uid)
            sockets.shared = true;
        if (listener->inode == port->inode)
            sockets.has_inode = true;
    }
    return sockets;
}

// Whether the socket or the holder that the port was tied to has gone.
static bool has_lost_listener(const LocalHost *local, const RuntimePort *port, const PortSockets *sockets) {
    if (port->inode && !sockets->has_inode)
        return true;
    return port->holder && !holdings_find(&local->holdings, port->holder);
}

// A connection stays with the process that took it, whoever else comes to listen on that port.
static bool connection_keeps_tie(const RuntimePort *port, const Runtime *runtime, const PortSockets *sockets) {
    bool is_tied = port->tie != TIE_NONE && !tie_is_in_doubt(port->tie);
    bool same_connection = runtime->present && port->connections == runtime->connections;
    bool socket_has_appeared = !port->inode && sockets->first;
    return is_tied && same_connection && !socket_has_appeared;
}

void node_tie_by_socket(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    Runtime *runtime = node->runtimes[slot];
    if (runtime->retired)
        return;
    PortSockets sockets = sockets_of(local, port);
    bool lost = has_lost_listener(local, port, &sockets);
    bool no_longer_shared = port->tie == TIE_SHARED && !sockets.shared;
    // In both cases nothing tells whose the last answers were.
    if (runtime->present && (lost || no_longer_shared))
        runtime_start_over(runtime);
    bool names_one_holder = !sockets.shared && sockets.first && sockets.first->holder;
    if (!lost && !names_one_holder && connection_keeps_tie(port, runtime, &sockets))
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

// Whether the job with this id has a runtime, or listens on one of the usual ports, which may not have been called yet.
static bool job_has_port(const Node *node, int job) {
    const LocalHost *local = node->local;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node_holder_is_of_job(local, local->ports[slot].holder, job))
            return true;
    for (int i = 0; i < local->listeners.count; i++) {
        const Listener *listener = &local->listeners.items[i];
        if (is_usual_runtime_port(listener->port) && node_holder_is_of_job(local, listener->holder, job))
            return true;
    }
    return false;
}

static bool is_oldest_of_its_job(const Holdings *holdings, int index) {
    for (int i = 0; i < index; i++)
        if (holdings->items[i].process.job == holdings->items[index].process.job)
            return false;
    return true;
}

// Only the jobs of `uid` count, unless that is NO_UID. With `only_unread`, only those whose sockets cannot be read do.
static PortCandidates find_candidates(const Node *node, int slot, uid_t uid, bool only_unread) {
    const LocalHost *local = node->local;
    PortCandidates candidates = {0};
    for (int i = 0; i < local->holdings.count; i++) {
        const Holding *holding = &local->holdings.items[i];
        if (uid != NO_UID && uid != holding->uid)
            continue;
        if (only_unread && !holding->sockets_hidden)
            continue;
        if (!is_oldest_of_its_job(&local->holdings, i) || job_has_port(node, holding->process.job))
            continue;
        int devices = node_job_devices(node, node_job_of_holder(local, holding->serial));
        candidates.holders[candidates.count++] = holding->serial;
        candidates.devices += devices;
        if (devices == node_port_devices(node, slot)) {
            candidates.fits++;
            candidates.last_fit = holding->serial;
        }
    }
    return candidates;
}

static bool is_unclaimed(const RuntimePort *port) {
    return !port->holder && port->tie != TIE_HIDDEN && port->tie != TIE_SHARED;
}

// Whether another port, which the user did not name, has the same claim to a job: the same user and as many devices.
static bool has_twin(const Node *node, int slot) {
    const RuntimePort *ports = node->local->ports;
    for (int other = 0; other < node->runtime_count; other++) {
        bool was_found = node->local->finds_runtimes || other >= node->named_runtimes;
        if (other == slot || !was_found || !is_unclaimed(&ports[other]))
            continue;
        if (ports[other].uid == ports[slot].uid && node_port_devices(node, other) == node_port_devices(node, slot))
            return true;
    }
    return false;
}

static void tie_by_fit(RuntimePort *port, int holder) {
    port->tie = TIE_FIT;
    port->holder = holder;
}

static void make_team(const Holdings *holdings, const PortCandidates *candidates) {
    for (int i = 0; i < candidates->count; i++)
        holdings_find(holdings, candidates->holders[i])->team = candidates->holders[0];
}

static bool are_all_one_job(const Holdings *holdings) {
    for (int i = 1; i < holdings->count; i++)
        if (holdings->items[i].process.job != holdings->items[0].process.job)
            return false;
    return true;
}

// Ties a port whose owner is not seen, by how many devices its runtime counts. Returns whether it has instead made one
// job of several.
static bool tie_unclaimed(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    PortSockets sockets = sockets_of(local, port);
    int devices = node_port_devices(node, slot);
    bool has_room = node_has_room(node, devices, slot);
    bool may_be_hidden = has_room && local->owners.scan != SCAN_COMPLETE;
    // A port that the user has named can be a tunnel or a proxy, which another user runs.
    bool may_be_proxy = !has_room && !local->finds_runtimes;
    uid_t uid = may_be_proxy ? NO_UID : port->uid;
    bool out_of_view = sockets.first && !sockets.first->in_view;
    PortCandidates candidates = find_candidates(node, slot, uid, may_be_hidden && out_of_view);

    if (candidates.fits == 1 && !has_twin(node, slot)) {
        tie_by_fit(port, candidates.last_fit);
        return false;
    }
    // The host's only job gets the port even if the counts differ. But several sockets may be one for each of its
    // ranks, and then any rank may have answered.
    bool is_only_job = candidates.count > 0 && !may_be_hidden && are_all_one_job(&local->holdings);
    bool may_be_one_rank = local->holdings.count > 1 && sockets.count > 1;
    if (is_only_job && !candidates.fits && !may_be_one_rank) {
        tie_by_fit(port, candidates.holders[0]);
        return false;
    }
    if (candidates.count > 1 && candidates.devices == devices) {
        make_team(&local->holdings, &candidates);
        return true;
    }
    bool is_no_seen_jobs = !candidates.count || (devices && may_be_hidden);
    if (has_room && !candidates.fits && is_no_seen_jobs)
        port->tie = TIE_HIDDEN;
    else if (devices)
        port->tie = candidates.count || uid == NO_UID ? TIE_UNCLEAR : TIE_FOREIGN;
    return false;
}

// The workers of one job can share a port. An answer that counts all of its devices is the job's, whichever gave it.
static void tie_shared(Node *node, int slot) {
    LocalHost *local = node->local;
    RuntimePort *port = &local->ports[slot];
    const Listener *first = listeners_find(&local->listeners, port->number);
    const LiveJob *job = first ? node_job_of_holder(local, first->holder) : NULL;
    if (!job || node_job_devices(node, job) != node_port_devices(node, slot))
        return;
    for (int i = 0; i < local->listeners.count; i++) {
        const Listener *other = &local->listeners.items[i];
        if (other->port == port->number && node_job_of_holder(local, other->holder) != job)
            return;
    }
    tie_by_fit(port, first->holder);
    port->uid = first->uid;
    port->inode = first->inode;
}

// Whether it has told how many devices it has, even if that is none.
static bool has_told_count(const Runtime *runtime) {
    bool has_answered = runtime->present && runtime->source.answered_ms;
    return has_answered && (runtime->device_count || runtime->round_done);
}

bool node_tie_by_count(Node *node) {
    LocalHost *local = node->local;
    // Until the search has ended, a port's holder may yet be found.
    if (!owners_settled(&local->owners))
        return false;
    bool has_joined_jobs = false;
    for (int slot = 0; slot < node->runtime_count; slot++) {
        RuntimePort *port = &local->ports[slot];
        if (port->tie == TIE_HIDDEN && !node_has_room(node, node_port_devices(node, slot), slot))
            port->tie = TIE_NONE;
        if (!has_told_count(node->runtimes[slot]))
            continue;
        if (port->tie == TIE_SHARED)
            tie_shared(node, slot);
        else if (port->tie == TIE_NONE && tie_unclaimed(node, slot))
            has_joined_jobs = true;
    }
    return has_joined_jobs;
}

// The id of the user's only job, or 0 if there are several, or UNLISTED_JOB_ID if there is none.
static int only_job_of_user(const LiveJobs *jobs, uid_t uid) {
    int id = UNLISTED_JOB_ID;
    int count = 0;
    for (int i = 0; i < jobs->count; i++)
        if (!jobs->items[i]->ended_ms && jobs->items[i]->uid == uid) {
            id = jobs->items[i]->job.id;
            count++;
        }
    return count > 1 ? 0 : id;
}

int node_loader_job(const Node *node, const Scrape *scrape) {
    const LocalHost *local = node->local;
    int port = node_loader_port(scrape);
    const Listener *last = NULL;
    for (int i = 0; i < local->listeners.count; i++)
        if (local->listeners.items[i].port == port)
            last = &local->listeners.items[i];
    if (!last)
        return 0;
    const LiveJob *job = node_job_of_holder(local, last->holder);
    return job ? job->job.id : only_job_of_user(&local->jobs, last->uid);
}
