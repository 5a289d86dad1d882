// libtpu names a host by its number within the writer's own slice, whereas a verdict counts on through the slices.
#pragma once

#include "model/cause.h"

// Renumbers the hosts that a log names, given the number of the first worker of the writer's slice.
void failure_count_hosts_from(LogFailure *log, int first_of_slice);
