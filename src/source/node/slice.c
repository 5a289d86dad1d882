#include "slice.h"

#include "../host/place.h"
#include "base/mem.h"
#include "node.h"
#include "pollers.h"

static const char *own_variable(const void *unused, const char *name) {
    (void)unused;
    return text_env(name);
}

// A job that is told to use one host of a slice alone does not make the slice smaller.
static void learn(LocalHost *local, SliceRole role) {
    bool is_of_smaller_job = role.workers && role.workers < local->slice.workers;
    if (is_of_smaller_job)
        return;
    local->slice.workers = MAX(local->slice.workers, role.workers);
    if (value_good(role.worker))
        local->slice.worker = role.worker;
    if (!local->slice.key)
        local->slice.key = role.key;
    local->slice.spans_slices |= role.spans_slices;
    local->slice_worker |= local->slice.workers > 1;
}

void node_open_slice(Node *node) {
    LocalHost *local = node->local;
    peers_init(&local->peers, node->polling, node_runtime_port(node->polling->options));
    local->slice.worker = place_worker(local->root);
    local->slice.key = place_slice_key(local->root);
    local->slice_worker = value_or_nan(local->slice.worker) > 0;
    // Nothing on a VM of the TPU API tells worker 0 of a slice from a TPU of one host.
    if (value_good(local->slice.worker) && local->chips.device_count)
        peers_ask_for_list(&local->peers);
    learn(local, slice_role_read(own_variable, NULL));
    learn(local, (SliceRole){.workers = local->peers.workers.count});
}

bool node_slice_pending(const Node *node) {
    const PeerCheck *peers = &node->local->peers;
    return !peers->listed && peers->unanswered && !peers->asked_ms;
}

uint32_t node_slice_key(const Node *node) {
    const SliceRole *slice = &node->local->slice;
    return slice->spans_slices ? 0 : slice->key;
}

// Ids beyond this host's own devices are numbered across a slice.
static bool has_ids_of_slice(const Host *host) {
    for (int i = 0; i < host->device_count; i++)
        if (value_or_nan(host->devices[i].runtime_id) >= MAX(host->device_count, HOST_DEVICE_IDS))
            return true;
    return false;
}

static bool a_job_counts_more_devices(const Host *host) {
    for (int i = 0; i < host->device_count; i++) {
        const Job *job = host_job(host, host->devices[i].job);
        if (job && value_or_nan(job->figures[JOB_DEVICES]) > host->device_count)
            return true;
    }
    return false;
}

void node_fill_slice(Node *node, Host *host) {
    LocalHost *local = node->local;
    learn(local, (SliceRole){.workers = local->peers.workers.count});
    for (int i = 0; i < local->holdings.count; i++)
        learn(local, local->holdings.items[i].slice);
    local->slice_worker |= host->slice_worker || has_ids_of_slice(host) || a_job_counts_more_devices(host);
    host->slice_worker = local->slice_worker;
    // A list of one worker is wrong where anything else shows more.
    bool size_is_wrong = local->slice_worker && local->slice.workers == 1;
    host->slice_size = size_is_wrong ? 0 : local->slice.workers;
    if (local->slice_worker)
        host->worker = local->slice.worker;
}
