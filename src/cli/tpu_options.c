#include "tpu_options.h"

bool tpu_options_init(TpuOptions *own, const Options *options, const Inventory *inventory, const ListedTpu *tpu,
                      Error *error) {
    if (inventory_state_is_off(tpu->state))
        return FAIL(error, "%s is %s, so there is nothing to watch", tpu->name, tpu->state);
    if (tpu->is_in_gke)
        return FAIL(error, "this is a node of GKE: watch its workload with tputop --kube");
    if (!inventory_is_plain_name(tpu->name) || !inventory_is_plain_name(tpu->zone))
        return FAIL(error, "its name or zone has characters that tputop passes to no command");
    TEXT_FORMAT(own->name, "%s%s", tpu->api == API_COMPUTE ? COMPUTE_PREFIX : "", tpu->name);
    TEXT_SET(own->zone, tpu->zone);
    TEXT_SET(own->project, inventory->project);
    // The sources that the config file names are this machine's, so they are left out.
    const SourceOptions *given = &options->sources;
    own->options = *options;
    own->options.command = COMMAND_WATCH;
    own->options.sources =
        (SourceOptions){.demo = tpu->demo, .log_off = given->log_off, .mxu_interval_ms = given->mxu_interval_ms};
    if (!tpu->demo)
        own->options.sources.remote = (RemoteOptions){.tpu = own->name,
                                                      .zone = own->zone,
                                                      .project = own->project,
                                                      .reach = given->remote.reach,
                                                      .sudo = given->remote.sudo};
    return true;
}
