#include "search.h"

#include "base/mem.h"
#include "describe.h"
#include "resource.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

// Whether a node belongs to what the name stands for. The ways are tried in the order of NODE_MATCHES.
typedef bool NodeMatch(json_object *node, const char *name);

static bool has_name(json_object *node, const char *name) {
    return text_equal(resource_name(node), name);
}

static bool is_of_request(json_object *node, const char *name) {
    return text_equal(node_request(node), name);
}

// The slices of a multislice are NAME-0, NAME-1 and so on. Separate TPUs with such names are not one pod.
static bool is_slice_of(json_object *node, const char *name) {
    const char *own = resource_name(node);
    if (!text_starts(own, name) || own[strlen(name)] != '-')
        return false;
    const char *number = own + strlen(name) + 1;
    bool is_number = *number && strspn(number, "0123456789") == strlen(number);
    if (!is_number)
        return false;
    return node_describe(node).is_multislice || *node_request(node);
}

static NodeMatch *const NODE_MATCHES[] = {has_name, is_of_request, is_slice_of};

static bool are_of_one_request(const ResourceList *nodes) {
    for (int i = 1; i < nodes->count; i++)
        if (!text_equal(node_request(nodes->items[i]), node_request(nodes->items[0])))
            return false;
    return true;
}

static void find_nodes(const Listing *listing, const char *name, FoundTpu *found) {
    for (int way = 0; way < COUNT_OF(NODE_MATCHES) && !found->members.count; way++) {
        for (int i = 0; i < listing->nodes.count; i++) {
            json_object *node = listing->nodes.items[i];
            if (NODE_MATCHES[way](node, name) && text_equal(resource_zone(node).text, found->zone.text))
                resource_list_add(&found->members, node);
        }
    }
    if (!are_of_one_request(&found->members))
        resource_list_free(&found->members);
    resource_list_sort(&found->members);
}

static bool instance_matches(json_object *instance, const char *name) {
    return text_equal(instance_slice_name(instance), name) || has_name(instance, name);
}

static void find_instances(const Listing *listing, const char *name, FoundTpu *found) {
    found->api = API_COMPUTE;
    for (int i = 0; i < listing->instances.count; i++) {
        json_object *instance = listing->instances.items[i];
        if (instance_matches(instance, name) && text_equal(resource_zone(instance).text, found->zone.text))
            resource_list_add(&found->members, instance);
    }
}

// The zones in which the name may stand for something.
typedef struct {
    ShortText *items;
    int count;
    ShortText chosen;
    bool has_preferred;
} CandidateZones;

static void add_zone(CandidateZones *zones, json_object *resource, const char *preferred) {
    ShortText zone = resource_zone(resource);
    for (int i = 0; i < zones->count; i++)
        if (text_equal(zones->items[i].text, zone.text))
            return;
    *APPEND(zones->items, zones->count) = zone;
    if (!zones->has_preferred)
        zones->chosen = zone;
    if (text_equal(zone.text, preferred))
        zones->has_preferred = true;
}

static bool ask_for_zone(const CandidateZones *zones, const char *name, Error *error) {
    char names[400] = "";
    for (int i = 0; i < zones->count; i++)
        TEXT_APPEND(names, "%s%s", i ? ", " : "", zones->items[i].text);
    return FAIL(error, "there is a TPU named %s in each of %s: choose one with --zone", name, names);
}

static CandidateZones zones_with(const Listing *listing, const char *name, const char *preferred) {
    CandidateZones zones = {0};
    for (int i = 0; i < listing->nodes.count; i++)
        for (int way = 0; way < COUNT_OF(NODE_MATCHES); way++)
            if (NODE_MATCHES[way](listing->nodes.items[i], name))
                add_zone(&zones, listing->nodes.items[i], preferred);
    for (int i = 0; i < listing->instances.count; i++)
        if (instance_matches(listing->instances.items[i], name))
            add_zone(&zones, listing->instances.items[i], preferred);
    return zones;
}

static bool explain_absence(const CloudApi *api, const Listing *listing, const char *name, const char *zone,
                            Error *error) {
    for (int i = 0; i < listing->requests.count; i++) {
        ListedRequest request = request_describe(listing->requests.items[i]);
        if (!text_equal(request.name, name))
            continue;
        const char *outlook =
            inventory_request_is_leftover(&request) ? "it will never have one" : "try again when it is ACTIVE";
        return FAIL(error, "the queued resource %s in %s is %s and has no TPU: %s", name, request.zone, request.state,
                    outlook);
    }
    const Notes *doubts = listing->faults.count ? &listing->faults : &listing->switched_off;
    if (!listing->any_answered)
        return FAIL(error, "%s", doubts->lines[0].text);
    if (doubts->count)
        return FAIL(error, "found no TPU named %s in %s, but %s", name, api->project, doubts->lines[0].text);
    return FAIL(error, "there is no TPU named %s in %s%s%s: tputop list shows those that there are", name, api->project,
                zone ? ", zone " : "", zone ? zone : "");
}

static bool search_lists(CloudApi *api, const char *name, const char *zone, bool only_compute, FoundTpu *found,
                         Error *error) {
    Listing listing;
    listing_read(api, zone, &listing);
    if (only_compute) {
        resource_list_free(&listing.nodes);
        resource_list_free(&listing.requests);
    }
    CandidateZones zones = zones_with(&listing, name, cloud_setting(api, "compute", "zone"));
    found->zone = zones.chosen;
    find_nodes(&listing, name, found);
    if (!found->members.count)
        find_instances(&listing, name, found);
    bool ok = true;
    if (zones.count > 1 && !zones.has_preferred)
        ok = ask_for_zone(&zones, name, error);
    else if (!found->members.count)
        ok = explain_absence(api, &listing, name, zone, error);
    free(zones.items);
    listing_free(&listing);
    return ok;
}

// One call is enough for the commonest case, and needs no right to list.
static bool get_node(CloudApi *api, const char *name, const char *zone, FoundTpu *found) {
    if (!zone || !inventory_is_plain_name(zone))
        return false;
    CloudCall call = {.service = SERVICE_TPU};
    TEXT_FORMAT(call.path, "v2/projects/%s/locations/%s/nodes/%s", api->project, zone, name);
    cloud_run(api, &call, 1);
    if (has_name(call.answer, name)) {
        found->zone = text_short("%s", zone);
        resource_list_add(&found->members, call.answer);
    }
    json_object_put(call.answer);
    return found->members.count > 0;
}

static bool check_node(const CloudApi *api, json_object *node, Error *error) {
    ListedTpu tpu = node_describe(node);
    Error removal;
    if (inventory_tpu_removal(api->project, &tpu, &removal))
        return FAIL(error, "%s in %s is %s, and cannot run again. To remove it: %s", tpu.name, tpu.zone, tpu.state,
                    removal.text);
    if (text_equal(tpu.state, "STOPPED"))
        return FAIL(error, "%s is STOPPED. To start it: gcloud compute tpus tpu-vm start %s --zone %s --project %s",
                    tpu.name, tpu.name, tpu.zone, api->project);
    bool is_going = text_equal(tpu.state, "STOPPING") || text_equal(tpu.state, "DELETING");
    if (is_going || inventory_state_is_off(tpu.state) || !tpu.workers)
        return FAIL(error, "%s in %s is %s, and has no worker to log in to", tpu.name, tpu.zone, tpu.state);
    if (text_equal(resource_text(node, "apiVersion"), "V1"))
        return FAIL(error, "%s is a TPU Node of the old kind, which has no VM to log in to", tpu.name);
    return true;
}

static bool check_instances(const ResourceList *instances, Error *error) {
    ListedTpu tpu = instances_describe(instances->items, instances->count);
    if (tpu.is_in_gke)
        return FAIL(error, "%s belongs to GKE: watch its workload with --kube", tpu.name);
    if (inventory_state_is_off(tpu.state))
        return FAIL(error, "%s in %s is %s: it was stopped%s", tpu.name, tpu.zone, tpu.state,
                    tpu.tier == TIER_SPOT ? " or preempted" : "");
    return true;
}

static bool check_members(const CloudApi *api, const FoundTpu *found, Error *error) {
    // The names go into URLs, and into commands that ssh or the user runs.
    for (int i = 0; i < found->members.count; i++) {
        const char *name = resource_name(found->members.items[i]);
        if (!inventory_is_plain_name(name) || !inventory_is_plain_name(found->zone.text))
            return FAIL(error, "the name or the zone of \"%.80s\" has characters that tputop passes to no command",
                        name);
        if (found->api == API_TPU && !check_node(api, found->members.items[i], error))
            return false;
    }
    return found->api == API_TPU || check_instances(&found->members, error);
}

bool search_tpu(CloudApi *api, const char *name, const char *zone, FoundTpu *found, Error *error) {
    *found = (FoundTpu){.api = API_TPU};
    bool only_compute = text_starts(name, COMPUTE_PREFIX);
    if (only_compute)
        name += strlen(COMPUTE_PREFIX);
    const char *likely_zone = zone ? zone : cloud_setting(api, "compute", "zone");
    bool is_node = !only_compute && get_node(api, name, likely_zone, found);
    if (!is_node && !search_lists(api, name, zone, only_compute, found, error))
        return false;
    return check_members(api, found, error);
}

int search_slice_count(const FoundTpu *found) {
    return found->api == API_TPU ? found->members.count : MIN(found->members.count, 1);
}

ListedTpu search_describe_slice(const FoundTpu *found, int slice) {
    if (found->api == API_TPU)
        return node_describe(found->members.items[slice]);
    return instances_describe(found->members.items, found->members.count);
}
