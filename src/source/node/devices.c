#include "devices.h"

#include "base/mem.h"
#include "pollers.h"

const Chips *node_chips(const Node *node) {
    return node->local && node->local->chips.device_count ? &node->local->chips : NULL;
}

// A host keeps its devices when its job ends. Where PCI shows none, they are those that a source has reported.
void node_count_devices(Node *node) {
    const Chips *chips = node_chips(node);
    const Scrape *plugin = node_plugin(node);
    int reported = plugin ? readings_device_count(&plugin->readings) : 0, of_strangers = 0;
    for (int i = 0; i < node->runtime_count; i++) {
        reported = MAX(reported, readings_device_count(&node->runtimes[i]->readings));
        if (node->local && !chips && node->local->ports[i].tie == TIE_HIDDEN)
            of_strangers += node->runtimes[i]->device_count;
    }
    reported = CLAMP(of_strangers, reported, HOST_DEVICE_LIMIT);
    if (node->agent && !reported)
        reported = readings_device_count(&node->agent->readings);
    if (!chips || reported % chips->device_count == 0)
        node->device_count = MAX(node->device_count, reported);
}

int node_holder_devices(const Node *node, const Holding *holding) {
    const Chips *chips = &node->local->chips;
    int count = 0;
    for (int i = 0; i < chips->device_count; i++)
        count += chips->devices[i].pid == holding->process.pid;
    return count ? count * node->device_count / chips->device_count : 0;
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
    // On v2 and v3 only the memories are listed by core.
    bool by_chip = node->generation && node->generation->duty_per_chip && lists[FIGURE_DUTY].count &&
                   !lists[FIGURE_HBM_USED].count && !lists[FIGURE_HBM_TOTAL].count;
    return by_chip ? MIN(2 * runtime->device_count, MAX(node->device_count, runtime->device_count))
                   : runtime->device_count;
}

bool node_port_is_holders_own(const Node *node, int slot) {
    const RuntimePort *port = &node->local->ports[slot];
    int devices = node_port_devices(node, slot);
    return port->tie == TIE_SOCKET && devices &&
           devices <= node_holder_devices(node, holdings_find(&node->local->holdings, port->holder));
}

bool node_has_room(const Node *node, int devices, int slot) {
    const Chips *chips = &node->local->chips;
    if (!chips->device_count)
        return true;
    int room = 0;
    for (int i = 0; i < chips->device_count; i++)
        room += !chips->devices[i].pid && !chips->devices[i].unowned;
    room = room * node->device_count / chips->device_count;
    for (int i = 0; i < slot; i++)
        if (node->local->ports[i].tie == TIE_HIDDEN)
            room -= MIN(node_port_devices(node, i), node->device_count);
    return room >= CLAMP(devices, 1, node->device_count);
}
