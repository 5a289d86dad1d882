#include "listing.h"

#include "base/json.h"
#include "base/mem.h"
#include "resource.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#define UNREACHABLE_LIMIT 1000

void resource_list_add(ResourceList *list, json_object *resource) {
    *APPEND(list->items, list->count) = json_object_get(resource);
}

void resource_list_free(ResourceList *list) {
    for (int i = 0; i < list->count; i++)
        json_object_put(list->items[i]);
    free(list->items);
    *list = (ResourceList){0};
}

static int compare_slices(json_object *a, json_object *b) {
    int order = strcmp(resource_zone(a).text, resource_zone(b).text);
    return order ? order : strverscmp(instance_slice_name(a), instance_slice_name(b));
}

static int compare_resources(const void *first, const void *second) {
    json_object *a = *(json_object *const *)first;
    json_object *b = *(json_object *const *)second;
    int order = compare_slices(a, b);
    return order ? order : strverscmp(resource_name(a), resource_name(b));
}

void resource_list_sort(ResourceList *list) {
    if (list->count)
        qsort(list->items, (size_t)list->count, sizeof(json_object *), compare_resources);
}

static void add_unreachable(Listing *listing, const char *location) {
    ShortText zone = text_short("%s", location ? resource_last_part(location) : "?");
    for (int i = 0; i < listing->unreachable_count; i++)
        if (text_equal(listing->unreachable[i].text, zone.text))
            return;
    if (listing->unreachable_count < UNREACHABLE_LIMIT)
        *APPEND(listing->unreachable, listing->unreachable_count) = zone;
}

static void add_each_unreachable(Listing *listing, json_object *locations) {
    for (int i = 0; i < json_length(locations); i++)
        add_unreachable(listing, json_as_text(json_element(locations, i)));
}

static void add_each(ResourceList *list, json_object *resources) {
    for (int i = 0; i < json_length(resources); i++)
        resource_list_add(list, json_element(resources, i));
}

static void take_nodes(void *context, json_object *page) {
    Listing *listing = context;
    add_each(&listing->nodes, json_member(page, "nodes"));
    add_each_unreachable(listing, json_member(page, "unreachable"));
}

static void take_requests(void *context, json_object *page) {
    Listing *listing = context;
    add_each(&listing->requests, json_member(page, "queuedResources"));
    add_each_unreachable(listing, json_member(page, "unreachable"));
}

// What Compute Engine says of all its VMs is filtered here, as gcloud does it.
typedef struct {
    Listing *listing;
    const char *zone; // or NULL
} InstanceFilter;

static void note_silent_scope(const InstanceFilter *filter, const char *scope) {
    if (!filter->zone || (scope && text_equal(resource_last_part(scope), filter->zone)))
        add_unreachable(filter->listing, scope);
}

static void take_instances(void *context, json_object *page) {
    const InstanceFilter *filter = context;
    json_object *silent = json_member(page, "unreachables");
    for (int i = 0; i < json_length(silent); i++)
        note_silent_scope(filter, json_as_text(json_element(silent, i)));
    json_object *scopes = json_member(page, "items");
    if (!json_object_is_type(scopes, json_type_object))
        return;
    json_object_object_foreach(scopes, name, scope) {
        if (filter->zone && !text_equal(resource_last_part(name), filter->zone))
            continue;
        if (text_equal(resource_text(scope, "warning.code"), "UNREACHABLE"))
            note_silent_scope(filter, name);
        json_object *instances = json_member(scope, "instances");
        for (int i = 0; i < json_length(instances); i++)
            if (instance_is_tpu(json_element(instances, i)))
                resource_list_add(&filter->listing->instances, json_element(instances, i));
    }
}

static void note_unreachable(Listing *listing) {
    enum { MOST_NAMED = 6 };
    char zones[400] = "";
    for (int i = 0; i < MIN(listing->unreachable_count, MOST_NAMED); i++)
        TEXT_APPEND(zones, "%s%s", i ? ", " : "", listing->unreachable[i].text);
    if (listing->unreachable_count > MOST_NAMED)
        TEXT_APPEND(zones, " and %d more zones", listing->unreachable_count - MOST_NAMED);
    if (listing->unreachable_count)
        notes_add(&listing->faults, "%s did not answer, so any TPU there is missing: try again later", zones);
}

void listing_read(CloudApi *api, const char *zone, Listing *listing) {
    enum { NODES, REQUESTS, INSTANCES };
    *listing = (Listing){0};
    InstanceFilter filter = {.listing = listing, .zone = zone};
    CloudCall calls[] = {[NODES] = {.service = SERVICE_TPU, .take_page = take_nodes, .context = listing},
                         [REQUESTS] = {.service = SERVICE_TPU, .take_page = take_requests, .context = listing},
                         [INSTANCES] = {.service = SERVICE_COMPUTE, .take_page = take_instances, .context = &filter}};
    const char *location = zone ? zone : "-";
    TEXT_FORMAT(calls[NODES].path, "v2/projects/%s/locations/%s/nodes?pageSize=1000", api->project, location);
    TEXT_FORMAT(calls[REQUESTS].path, "v2/projects/%s/locations/%s/queuedResources?pageSize=1000", api->project,
                location);
    TEXT_FORMAT(calls[INSTANCES].path, "projects/%s/aggregated/instances?maxResults=500&returnPartialSuccess=true",
                api->project);
    cloud_run(api, calls, COUNT_OF(calls));

    for (int i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].outcome == CALL_ANSWERED)
            listing->any_answered = true;
        else
            notes_add(calls[i].outcome == CALL_API_OFF ? &listing->switched_off : &listing->faults, "%s",
                      calls[i].error.text);
    }
    note_unreachable(listing);
    resource_list_sort(&listing->instances);
}

int listing_slice_size(const Listing *listing, int first) {
    json_object **instances = listing->instances.items;
    int end = first + 1;
    while (end < listing->instances.count && compare_slices(instances[first], instances[end]) == 0)
        end++;
    return end - first;
}

void listing_free(Listing *listing) {
    resource_list_free(&listing->nodes);
    resource_list_free(&listing->requests);
    resource_list_free(&listing->instances);
    free(listing->unreachable);
}
