// Asks the user's own kubectl for pods. It only reads, and it blocks.
#pragma once

#include "base/error.h"

#include <json-c/json_types.h>

// Both are empty where kubectl has no context, as inside a cluster.
typedef struct {
    char namespace[256];
    char context[512]; // as an option
} Cluster;

// Gives the context and, for NULL, the namespace that were current at the first call. So a long watch stays with its
// cluster, even if the user switches to another.
Cluster kubectl_cluster(const char *namespace);
// Gives the list of the pods that an option such as --selector=a=b chooses, which the caller releases, or NULL.
// A pod's description may hold secrets.
json_object *kubectl_get_pods(const Cluster *cluster, const char *choice, Error *error);
