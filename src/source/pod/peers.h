// Asks whether the other workers of this host's slice run a job. Stopping a slice stops them all.
#pragma once

#include "../shared/polling.h"

typedef struct {
    const Polling *polling;
    int port;
    HostList workers;
    Link *metadata, **links;
    int link_count, unanswered;
    bool listed, any_alive;
    Peers state;
    int64_t asked_ms, checked_ms; // on the run's clock: when the last round began, and the last that has ended
} PeerCheck;

// `port` is that of the workers' runtimes.
void peers_init(PeerCheck *check, const Polling *polling, int port);
// Starts a round if one is due. `in_slice` says that this host is known to have peers.
void peers_tick(PeerCheck *check, bool in_slice, bool urgent);
void peers_free(PeerCheck *check);
