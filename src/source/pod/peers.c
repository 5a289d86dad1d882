#include "peers.h"

#include "../tpu/runtime.h"
#include "base/mem.h"
#include "hostlist.h"
#include "metadata.h"

#include <stdlib.h>

// The usual time between two rounds.
#define ROUTINE_MS (30 * SECOND_MS)

// A shell on a plain TPU VM has no TPU variables, so there only the metadata server knows of a slice.
void peers_init(PeerCheck *check, const Polling *polling, int port) {
    *check = (PeerCheck){.polling = polling, .port = port};
    Error ignored;
    check->listed =
        hostlist_from_environment(&check->workers, &ignored) || !metadata_is_there(sampler_root(polling->options));
}

static void on_workers(void *context, Reply *reply) {
    PeerCheck *check = context;
    Error ignored;
    check->unanswered = 0;
    if (reply->health != HEALTH_OK)
        return;
    // A VM that is no part of a slice has no list of workers.
    if (reply->status == 404)
        check->listed = true;
    else if (reply->status == 200)
        check->listed = hostlist_add_workers(&check->workers, text_trim(buf_string(&reply->body)), &ignored);
    // The first round then starts with the next tick.
    if (check->listed)
        check->asked_ms = 0;
}

void peers_ask_for_list(PeerCheck *check) {
    if (check->listed)
        return;
    if (!check->metadata)
        check->metadata = metadata_link(check->polling->http);
    check->unanswered = 1;
    metadata_get(check->metadata, METADATA_WORKERS, on_workers, check);
}

static void on_runtime(void *context, Reply *reply) {
    PeerCheck *check = context;
    check->unanswered--;
    // A runtime that hangs or gives an error may still be working, so only a refusal shows that there is no job.
    if (reply->health != HEALTH_REFUSED)
        check->any_alive = true;
    if (check->unanswered && !check->any_alive)
        return;
    check->state = check->any_alive ? PEERS_ALIVE : PEERS_REFUSE;
    check->checked_ms = check->asked_ms;
}

static void ask_workers(PeerCheck *check) {
    while (check->link_count < check->workers.count) {
        char url[HOST_NAME_SIZE + 16];
        Address address;
        address_parse(check->workers.names[check->link_count], check->port, &address);
        address_url(&address, url, sizeof url);
        *APPEND(check->links, check->link_count) = http_link(check->polling->http, url, false);
    }
    check->any_alive = false;
    check->unanswered = check->link_count;
    for (int i = 0; i < check->link_count; i++)
        runtime_probe(check->links[i], on_runtime, check);
}

void peers_tick(PeerCheck *check, bool in_slice, bool urgent) {
    int64_t now_ms = check->polling->tick_ms;
    bool is_due = urgent ? now_ms > check->asked_ms : now_ms - check->asked_ms >= ROUTINE_MS;
    if (check->unanswered || !is_due)
        return;
    check->asked_ms = now_ms;
    if (!check->listed) {
        peers_ask_for_list(check);
    } else if (check->workers.count > 1) {
        ask_workers(check);
    } else {
        check->state = in_slice ? PEERS_UNKNOWN : PEERS_NONE;
        check->checked_ms = now_ms;
    }
}

void peers_free(PeerCheck *check) {
    hostlist_free(&check->workers);
    free(check->links);
}
