// Finds the TPU pods of the workload that --kube names, and the arguments of `kubectl exec` for each.
#pragma once

#include "source/workers.h"

bool kube_find_routes(const RemoteOptions *options, WorkerRoutes *routes, Error *error);
