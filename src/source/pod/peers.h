// Asks whether the other workers of this host's slice run a job. A hook that stops an unused TPU must know, since
// stopping a slice stops them all.
#pragma once

#include "../shared/polling.h"

typedef struct {
    const Polling *polling;
    int port; // of the workers' runtimes
    HostList workers;
    bool listed;    // The workers are known, even if there are none.
    Link *metadata; // to ask for them, or NULL until then
    Link **links;   // one for each worker, from the first round on
    int link_count;

    // A round calls each worker once. The times are on the run's clock.
    int unanswered;     // calls of the round that is under way
    bool any_alive;     // so far in that round
    int64_t asked_ms;   // when the last round began
    int64_t checked_ms; // when the last round with a result began
    Peers state;        // that result
} PeerCheck;

void peers_init(PeerCheck *check, const Polling *polling, int port);
// Asks the metadata server for the workers, unless they are known. It calls none of them.
void peers_ask_for_list(PeerCheck *check);
// Starts a round if one is due. `in_slice` says that this host is known to have peers.
void peers_tick(PeerCheck *check, bool in_slice, bool urgent);
void peers_free(PeerCheck *check);
