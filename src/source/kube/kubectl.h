// Asks the user's own kubectl for pods. It only reads, and it blocks.
#pragma once

#include "base/error.h"

#include <json-c/json_types.h>

typedef struct {
    const char *namespace; // or NULL for that of the context
    char context[512];     // as an option, or empty where there is none, as inside a cluster
} Cluster;

// Notes kubectl's current context, so that later calls reach the same cluster even if the user switches to another.
Cluster kubectl_cluster(const char *namespace);
// Gives the list of the pods that an option such as --selector=a=b chooses, which the caller releases, or NULL.
// A pod's description may hold secrets.
json_object *kubectl_get_pods(const Cluster *cluster, const char *choice, Error *error);
