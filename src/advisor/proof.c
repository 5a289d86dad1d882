#include "advisor/proof.h"

#include "base/mem.h"
#include "model/summary.h"

// The last look for signs of life must be younger than this.
#define FRESH_MS (3 * SECOND_MS)
// A job's CPU comes in bursts, so one calm reading says little.
#define LEAST_CALM_MS MINUTE_MS

const char *proof_obstacle(const Model *model) {
    const Host *host = model->now.hosts;
    if (!model->now.host_count || host->scan == SCAN_NONE || model->now.scope != SCOPE_HOST)
        return "that needs tputop on the TPU host itself";
    if (host->scan == SCAN_CONTAINER)
        return "a container hides the host's processes; run tputop on the host";
    if (host->scan != SCAN_COMPLETE)
        return "this user cannot see every process; run tputop with sudo";
    if (!host->watch.nodes_watched)
        return "the device nodes cannot be watched: they are missing, or inotify is at its limit";
    return NULL;
}

Proof proof_of_unused(const Model *model, int64_t wait_ms) {
    const Finding *finding = summary_finding(model, FINDING_UNUSED);
    // Of several hosts, the signs of life are not all seen.
    if (!finding || !finding->confirmed_ms || model->now.scope != SCOPE_HOST)
        return PROOF_NONE;
    const Host *host = &model->now.hosts[0];
    int64_t now_ms = model->now.at_ms;
    // Even with no job and no wait, the current sample must be without a sign of life.
    int64_t least_calm_ms = host->process_count ? LEAST_CALM_MS : 1;
    bool is_calm = now_ms - model->tracks[0].last_life_ms >= MAX(wait_ms, least_calm_ms);
    bool has_waited = now_ms - finding->confirmed_ms >= wait_ms;
    bool sees_all_signs = host->watch.nodes_watched && host->watch.peers != PEERS_UNKNOWN;
    if (!is_calm || !has_waited || !sees_all_signs)
        return PROOF_NONE;
    return now_ms - host->watch.checked_ms < FRESH_MS ? PROOF_GIVEN : PROOF_NEEDS_CHECK;
}
