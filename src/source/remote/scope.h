// Tells a pod from a fleet. Only hosts that can be the workers of one job may be summed as one attempt.
#pragma once

#include "model/sample.h"

// Whether the job that holds this host's chips runs on no other host. `in_one_slice` says that a cloud or a cluster has
// listed the host among others.
bool scope_host_stands_alone(const Host *host, bool in_one_slice);
// Whether what the hosts say of themselves shows that they are not all of one job's slices.
bool scope_hosts_are_unrelated(const Sample *sample);
