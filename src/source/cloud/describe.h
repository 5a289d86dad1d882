// Turns the resources of Google Cloud into the rows of an inventory.
#pragma once

#include "model/inventory.h"

#include <json-c/json_types.h>

ListedTpu node_describe(json_object *node);
// Describes instances that have the same zone and slice name as one TPU.
ListedTpu instances_describe(json_object *const *instances, int count);
ListedRequest request_describe(json_object *request);
