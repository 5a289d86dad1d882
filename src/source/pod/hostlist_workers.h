// Finds the workers of the slice that this machine is part of.
#pragma once

#include "source/sampler.h"

// It reads the TPU variables, and if they list none it waits for the metadata server. `generation` may be set to NULL.
bool hostlist_find_workers(Http *http, HostList *workers, const Generation **generation, Error *error);
