// Calls Google Compute Engine's metadata server. Only --pod, the cloud source, the check of a slice's other workers
// and the watch for this VM's notices may contact it.
#pragma once

#include "net/http.h"

// The path of the list of this slice's workers.
#define METADATA_WORKERS "instance/attributes/worker-network-endpoints"

#define METADATA_HEADER "Metadata-Flavor: Google"

// Whether this is a VM of Google's, and nothing says to leave its server alone. `root` is where /sys is.
bool metadata_is_there(const char *root);
// A link to the usual server, or to the one that GCE_METADATA_HOST names.
Link *metadata_link(Http *http);
// `path` is what follows /computeMetadata/v1/.
void metadata_get(Link *link, const char *path, ReplyHandler *handler, void *context);
