// Calls Google Compute Engine's metadata server. Only --pod, the cloud source and the check of a slice's other workers
// may contact it.
#pragma once

#include "net/http.h"

// The path of the list of this slice's workers.
#define METADATA_WORKERS "instance/attributes/worker-network-endpoints"

// A link to the usual server, or to the one that GCE_METADATA_HOST names.
Link *metadata_link(Http *http);
// `path` is what follows /computeMetadata/v1/.
void metadata_get(Link *link, const char *path, ReplyHandler *handler, void *context);
