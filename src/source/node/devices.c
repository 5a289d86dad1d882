#include "devices.h"

#include "base/mem.h"
#include "pollers.h"

const Chips *node_chips(const Node *node) {
    return node->local && node->local->chips.device_count ? &node->local->chips : NULL;
}

// Each hidden job numbers its devices from 0, so only their sum tells how many this machine has.
static int devices_of_hidden_jobs(const Node *node) {
    int count = 0;
    for (int slot = 0; slot < node->runtime_count; slot++)
        if (node->local->ports[slot].tie == TIE_HIDDEN)
            count += node->runtimes[slot]->device_count;
    return count;
}

// The count never falls, since a host keeps its devices when its job ends.
void node_count_devices(Node *node) {
    const Chips *chips = node_chips(node);
    const Scrape *plugin = node_plugin(node);
    int reported = plugin ? readings_device_count(&plugin->readings) : 0;
    for (int i = 0; i < node->runtime_count; i++) {
        int of_runtime = readings_device_count(&node->runtimes[i]->readings);
        reported = MAX(reported, of_runtime);
    }
    int of_hidden_jobs = node->local && !chips ? devices_of_hidden_jobs(node) : 0;
    reported = CLAMP(of_hidden_jobs, reported, HOST_DEVICE_LIMIT);
    if (node->agent && !reported)
        reported = readings_device_count(&node->agent->readings);
    bool fits_chips = !chips || reported % chips->device_count == 0;
    if (fits_chips)
        node->device_count = MAX(node->device_count, reported);
}

// Turns a count of the devices on the PCI bus, which must show some, into one of the sources' devices.
static int in_reported_devices(const Node *node, int pci_devices) {
    return pci_devices * node->device_count / node->local->chips.device_count;
}

int node_holder_devices(const Node *node, const Holding *holding) {
    const Chips *chips = &node->local->chips;
    int held = 0;
    for (int i = 0; i < chips->device_count; i++)
        if (chips->devices[i].pid == holding->process.pid)
            held++;
    return held ? in_reported_devices(node, held) : 0;
}

int node_job_devices(const Node *node, const LiveJob *job) {
    const Holdings *holdings = &node->local->holdings;
    int count = 0;
    for (int i = 0; i < holdings->count; i++)
        if (holdings->items[i].process.job == job->job.id)
            count += node_holder_devices(node, &holdings->items[i]);
    return count;
}

int node_port_devices(const Node *node, int slot) {
    const Runtime *runtime = node->runtimes[slot];
    const ReadingList *lists = runtime->readings.figures;
    // On v2 and v3 the duty cycle is listed by chip, and only the memory by each of its two devices.
    bool lists_memory = lists[FIGURE_HBM_USED].count || lists[FIGURE_HBM_TOTAL].count;
    bool counted_chips = node_has_duty_per_chip(node) && lists[FIGURE_DUTY].count && !lists_memory;
    if (!counted_chips)
        return runtime->device_count;
    return CLAMP(node->device_count, runtime->device_count, 2 * runtime->device_count);
}

bool node_port_is_holders_own(const Node *node, int slot) {
    const RuntimePort *port = &node->local->ports[slot];
    int devices = node_port_devices(node, slot);
    if (port->tie != TIE_SOCKET || !devices)
        return false;
    return devices <= node_holder_devices(node, holdings_find(&node->local->holdings, port->holder));
}

bool node_has_room(const Node *node, int devices, int slot) {
    const Chips *chips = node_chips(node);
    if (!chips)
        return true;
    int unaccounted = 0;
    for (int i = 0; i < chips->device_count; i++)
        if (!chips->devices[i].pid && !chips->devices[i].unowned)
            unaccounted++;
    int room = in_reported_devices(node, unaccounted);
    for (int earlier = 0; earlier < slot; earlier++)
        if (node->local->ports[earlier].tie == TIE_HIDDEN)
            room -= MIN(node_port_devices(node, earlier), node->device_count);
    return room >= CLAMP(devices, 1, node->device_count);
}
