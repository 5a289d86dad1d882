#include "describe.h"

#include "base/json.h"
#include "base/mem.h"
#include "resource.h"

#include <stdlib.h>
#include <string.h>

#define CHIP_LIMIT 1000000

// The start of a machine type's name, and the generation that it has. The others start with "tpu" and name theirs.
static const struct {
    const char *prefix, *generation;
} MACHINE_FAMILIES[] = {{"ct3", "v3"}, {"ct4p", "v4"}, {"ct5l", "v5e"}, {"ct5p", "v5p"}, {"ct6e", "v6e"}};

static Maintenance maintenance_at(json_object *resource, const char *path) {
    return resource_maintenance(resource_member(resource, path));
}

// The product of a topology such as "2x2x4", or 0.
static int chips_in_topology(const char *topology) {
    int64_t chips = 1;
    for (;;) {
        char *end;
        long side = strtol(topology, &end, 10);
        if (side < 1 || side > CHIP_LIMIT / chips)
            return 0;
        chips *= side;
        if (!*end)
            return (int)chips;
        if (*end != 'x')
            return 0;
        topology = end + 1;
    }
}

// A node is ordered by a type such as v5p-16, or by a generation and a topology.
static ShortText node_accelerator(json_object *node) {
    const char *type = resource_text(node, "acceleratorType");
    const char *generation = resource_text(node, "acceleratorConfig.type");
    if (*type || !*generation)
        return text_short("%s", type);
    return text_short("%s %s", generation, resource_text(node, "acceleratorConfig.topology"));
}

static int node_chips(json_object *node, const Generation *generation) {
    int devices = generation_devices_in(resource_text(node, "acceleratorType"));
    if (devices && generation)
        return MAX(devices / generation->devices_per_chip, 1);
    return chips_in_topology(resource_text(node, "acceleratorConfig.topology"));
}

// `scheduling` is a node's schedulingConfig or an instance's scheduling.
static Tier tier_of(json_object *scheduling) {
    const char *model = resource_text(scheduling, "provisioningModel");
    if (resource_is_true(scheduling, "spot") || resource_is_true(scheduling, "preemptible") ||
        text_equal(model, "SPOT"))
        return TIER_SPOT;
    if (resource_is_true(scheduling, "reserved") || text_equal(model, "RESERVATION_BOUND"))
        return TIER_RESERVED;
    return text_equal(model, "FLEX_START") ? TIER_FLEX_START : TIER_ON_DEMAND;
}

static void add_chips(ListedTpu *tpu, const char *state, int chips) {
    tpu->chips += chips;
    if (inventory_state_runs(state))
        tpu->running_chips += chips;
    else if (!inventory_state_is_off(state))
        tpu->changing_chips += chips;
}

ListedTpu node_describe(json_object *node) {
    ListedTpu tpu = {.api = API_TPU,
                     .workers = node_worker_count(node),
                     .tier = tier_of(json_member(node, "schedulingConfig")),
                     .created_ms = resource_time_ms(node, "createTime"),
                     .maintenance = maintenance_at(node, "upcomingMaintenance")};
    TEXT_SET(tpu.name, resource_name(node));
    TEXT_SET(tpu.zone, resource_zone(node).text);
    TEXT_SET(tpu.accelerator, node_accelerator(node).text);
    TEXT_SET(tpu.state, resource_text(node, "state"));
    if (!text_equal(resource_text(node, "health"), "HEALTH_UNSPECIFIED"))
        TEXT_SET(tpu.health, resource_text(node, "health"));
    TEXT_SET(tpu.request, node_request(node));
    tpu.is_multislice = resource_is_true(node, "multisliceNode");
    tpu.generation = generation_by_name(tpu.accelerator);
    add_chips(&tpu, tpu.state, node_chips(node, tpu.generation));
    return tpu;
}

static const Generation *machine_generation(const char *type) {
    for (int i = 0; i < COUNT_OF(MACHINE_FAMILIES); i++)
        if (text_starts(type, MACHINE_FAMILIES[i].prefix))
            return generation_by_name(MACHINE_FAMILIES[i].generation);
    return generation_by_name(type);
}

// A machine type counts its chips in a part such as the "4t" of ct6e-standard-4t. Returns 0 if it has none.
static int machine_chips(const char *type) {
    enum { MOST_CHIPS = 64 };
    for (const char *dash = strchr(type, '-'); dash; dash = strchr(dash + 1, '-')) {
        char *end;
        long chips = strtol(dash + 1, &end, 10);
        if (*end == 't' && chips > 0 && chips <= MOST_CHIPS)
            return (int)chips;
    }
    return 0;
}

static Tier instance_tier(json_object *instance) {
    Tier tier = tier_of(json_member(instance, "scheduling"));
    bool uses_reservation =
        text_equal(resource_text(instance, "reservationAffinity.consumeReservationType"), "SPECIFIC_RESERVATION") ||
        *resource_text(instance, "resourceStatus.reservationConsumptionInfo.consumedReservation");
    return tier == TIER_ON_DEMAND && uses_reservation ? TIER_RESERVED : tier;
}

// A slice is as old as its oldest VM, and its maintenance is the first that any of them has.
static void add_instance(ListedTpu *tpu, json_object *instance) {
    const char *state = resource_text(instance, "status");
    add_chips(tpu, state, machine_chips(instance_machine_type(instance)));
    if (!text_equal(state, tpu->state))
        TEXT_SET(tpu->state, MIXED_STATE);
    if (tpu->tier == TIER_ON_DEMAND)
        tpu->tier = instance_tier(instance);
    int64_t created_ms = resource_time_ms(instance, "creationTimestamp");
    if (created_ms && (!tpu->created_ms || created_ms < tpu->created_ms))
        tpu->created_ms = created_ms;
    Maintenance coming = maintenance_at(instance, "resourceStatus.upcomingMaintenance");
    bool is_first = !maintenance_is_announced(&tpu->maintenance) || coming.start_ms < tpu->maintenance.start_ms;
    if (maintenance_is_announced(&coming) && is_first)
        tpu->maintenance = coming;
}

ListedTpu instances_describe(json_object *const *instances, int count) {
    json_object *first = instances[0];
    ListedTpu tpu = {
        .api = API_COMPUTE, .workers = count, .generation = machine_generation(instance_machine_type(first))};
    TEXT_SET(tpu.name, instance_slice_name(first));
    TEXT_SET(tpu.zone, resource_zone(first).text);
    TEXT_SET(tpu.accelerator, instance_machine_type(first));
    TEXT_SET(tpu.state, resource_text(first, "status"));
    tpu.is_in_gke =
        resource_member(first, "labels.goog-gke-node") || resource_member(first, "labels.goog-k8s-cluster-name");
    for (int i = 0; i < count; i++)
        add_instance(&tpu, instances[i]);
    return tpu;
}

ListedRequest request_describe(json_object *request) {
    ListedRequest listed = {.created_ms = resource_time_ms(request, "createTime")};
    TEXT_SET(listed.name, resource_name(request));
    TEXT_SET(listed.zone, resource_zone(request).text);
    TEXT_SET(listed.state, resource_text(request, "state.state"));
    TEXT_SET(listed.failure, resource_text(request, "state.failedData.error.message"));
    json_object *specs = resource_member(request, "tpu.nodeSpec");
    TEXT_SET(listed.accelerator, node_accelerator(json_member(json_element(specs, 0), "node")).text);
    for (int i = 0; i < json_length(specs); i++) {
        double slices = json_as_number(resource_member(json_element(specs, i), "multisliceParams.nodeCount"));
        bool has_count = slices >= 1 && slices <= HOST_LIMIT;
        listed.slices += has_count ? (int)slices : 1;
    }
    return listed;
}
