// Finds the workers of the TPU that --tpu names, and the ssh options that `gcloud ... ssh` would use for each. It asks
// the APIs itself, because even gcloud's --dry-run makes a key, and under OS Login uploads it.
#pragma once

#include "source/workers.h"

bool cloud_find_routes(const RemoteOptions *options, WorkerRoutes *routes, Error *error);
