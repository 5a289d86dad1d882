#include "resource.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <json-c/json.h>
#include <math.h>
#include <string.h>

json_object *resource_member(json_object *resource, const char *path) {
    while (*path) {
        int length = (int)strcspn(path, ".");
        resource = json_member(resource, text_short("%.*s", length, path).text);
        path += length + (path[length] == '.');
    }
    return resource;
}

const char *resource_text(json_object *resource, const char *path) {
    json_object *value = resource_member(resource, path);
    const char *text = json_as_text(value);
    // A text with a NUL in it would pass for its first part, which may be another resource's name.
    bool is_whole = text && strlen(text) == (size_t)json_object_get_string_len(value);
    return is_whole ? text : "";
}

bool resource_is_true(json_object *resource, const char *path) {
    json_object *value = resource_member(resource, path);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

const char *resource_last_part(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

// The TPU API names a resource projects/P/locations/ZONE/KIND/NAME, and Compute Engine by NAME alone.
const char *resource_name(json_object *resource) {
    enum { PARTS_BEFORE_NAME = 5 };
    const char *name = resource_text(resource, "name");
    if (!text_starts(name, "projects/"))
        return name;
    for (int part = 0; part < PARTS_BEFORE_NAME && strchr(name, '/'); part++)
        name = strchr(name, '/') + 1;
    return name;
}

ShortText resource_zone(json_object *resource) {
    const char *location = strstr(resource_text(resource, "name"), "/locations/");
    if (!location)
        return text_short("%s", resource_last_part(resource_text(resource, "zone")));
    location += strlen("/locations/");
    return text_short("%.*s", (int)strcspn(location, "/"), location);
}

const char *resource_item(json_object *items, const char *key) {
    for (int i = 0; i < json_length(items); i++)
        if (text_equal(resource_text(json_element(items, i), "key"), key))
            return resource_text(json_element(items, i), "value");
    return NULL;
}

const char *resource_metadata(json_object *resource, const char *key) {
    json_object *metadata = json_member(resource, "metadata");
    if (!metadata)
        metadata = json_member(resource, "commonInstanceMetadata");
    // Compute Engine keeps its metadata as a list, and the TPU API as an object.
    const char *item = resource_item(json_member(metadata, "items"), key);
    return item ? item : json_as_text(json_member(metadata, key));
}

int64_t resource_time_ms(json_object *resource, const char *path) {
    struct tm parts = {0};
    const char *rest = strptime(resource_text(resource, path), "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return 0;
    double fraction_s = 0;
    if (*rest == '.')
        rest = calendar_read_fraction(rest + 1, 3, &fraction_s);
    double offset_s;
    if (!calendar_read_offset(rest, &offset_s))
        return 0;
    return llround(((double)timegm(&parts) + fraction_s - offset_s) * SECOND_MS);
}

// The APIs spell the keys in camel case, and the metadata server mostly does not.
Maintenance resource_maintenance(json_object *notice) {
    bool is_camel = !json_member(notice, "maintenance_status") && !json_member(notice, "window_start_time");
    Maintenance maintenance = {.start_ms = resource_time_ms(notice, is_camel ? "windowStartTime" : "window_start_time"),
                               .end_ms = resource_time_ms(notice, is_camel ? "windowEndTime" : "window_end_time")};
    TEXT_SET(maintenance.status, resource_text(notice, is_camel ? "maintenanceStatus" : "maintenance_status"));
    TEXT_SET(maintenance.type, resource_text(notice, "type"));
    return maintenance;
}

static int network_count(json_object *node) {
    return MAX(json_length(json_member(node, "networkConfigs")), 1);
}

json_object *node_endpoint(json_object *node, int worker) {
    return json_element(json_member(node, "networkEndpoints"), worker * network_count(node));
}

int node_worker_count(json_object *node) {
    int networks = network_count(node);
    return (json_length(json_member(node, "networkEndpoints")) + networks - 1) / networks;
}

const char *node_request(json_object *node) {
    return resource_last_part(resource_text(node, "queuedResource"));
}

const char *instance_machine_type(json_object *instance) {
    return resource_last_part(resource_text(instance, "machineType"));
}

bool instance_is_tpu(json_object *instance) {
    const char *type = instance_machine_type(instance);
    if (text_starts(type, "ct"))
        return isdigit((unsigned char)type[strlen("ct")]);
    return text_starts(type, "tpu");
}

const char *instance_slice_name(json_object *instance) {
    const char *maker = resource_metadata(instance, "created-by");
    bool is_in_group = maker && strstr(maker, "/instanceGroupManagers/");
    return is_in_group ? resource_last_part(maker) : resource_name(instance);
}
