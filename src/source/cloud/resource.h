// Reads the resources of Google Cloud: a node of the TPU API, a queued resource, and an instance of Compute Engine.
// A text that is missing reads as empty, and each lasts as long as its resource.
#pragma once

#include "model/inventory.h"

#include <json-c/json_types.h>

// These four take a path of keys with dots between them, such as "state.state".
json_object *resource_member(json_object *resource, const char *path);
const char *resource_text(json_object *resource, const char *path);
bool resource_is_true(json_object *resource, const char *path);
// Reads a time such as 2026-12-01T08:00:00.123-08:00. Returns 0 if there is none.
int64_t resource_time_ms(json_object *resource, const char *path);

// The last part of a resource's name or URL.
const char *resource_last_part(const char *name);
const char *resource_name(json_object *resource);
ShortText resource_zone(json_object *resource);
// The value that has this key in an array of {"key": ..., "value": ...}, or NULL.
const char *resource_item(json_object *items, const char *key);
// A value of the metadata of a node, an instance or a project, or NULL. It may be a secret.
const char *resource_metadata(json_object *resource, const char *key);

// Reads a notice of upcoming maintenance, which may be NULL.
Maintenance resource_maintenance(json_object *notice);

// A node with several networks has an endpoint in each for every worker. This gives a worker's first.
json_object *node_endpoint(json_object *node, int worker);
int node_worker_count(json_object *node);
// The name of the queued resource that made the node.
const char *node_request(json_object *node);

const char *instance_machine_type(json_object *instance);
bool instance_is_tpu(json_object *instance);
// The name of the instance's managed group, or else its own.
const char *instance_slice_name(json_object *instance);
