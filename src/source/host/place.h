// Tells on which platform this machine's TPU runs, which decides how to stop paying for it.
#pragma once

#include "model/sample.h"

// It goes by the environment and the host's name, and asks no server. `root` is the sysroot, or "".
Platform place_find(const char *root);
// The worker's number in the name that the TPU API has given this host, if it has.
Value place_worker(const char *root);
// The key of the slice that such a name shows, or 0.
uint32_t place_slice_key(const char *root);
