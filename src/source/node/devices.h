// Counts devices: a host's, and on this machine a holder's, a job's and a runtime's. The sources may report more
// devices than the PCI bus shows, so all these counts are in the sources' terms.
#pragma once

#include "state.h"

// The chips on this machine's PCI bus. NULL for a remote host, and where the bus shows none.
const Chips *node_chips(const Node *node);
// Raises `node->device_count` to what the sources report.
void node_count_devices(Node *node);

int node_holder_devices(const Node *node, const Holding *holding);
// The devices of all the job's holders.
int node_job_devices(const Node *node, const LiveJob *job);
// How many devices the runtime in this slot reports on, or 0.
int node_port_devices(const Node *node, int slot);
// Whether the runtime reports only on the holder that has its socket, and not on the rest of that holder's job.
bool node_port_is_holders_own(const Node *node, int slot);
// Whether a hidden job could have so many devices, beside the hidden jobs whose ports come before this slot.
bool node_has_room(const Node *node, int devices, int slot);
