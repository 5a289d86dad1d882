// Reads lists of hosts, as people type them and as Google's variables and metadata have them. source/sampler.h declares
// the functions that other folders use.
#pragma once

#include "source/sampler.h"

// Both return whether the list then has any host. If it has none, the error is empty unless there were too many.

// Adds the workers that the TPU variables list.
bool hostlist_from_environment(HostList *list, Error *error);
// Adds the workers in a list that Google wrote, whose entries are HOST, HOST:PORT or name:id:ADDRESS. If the text is no
// such list, it empties `list`.
bool hostlist_add_workers(HostList *list, const char *workers, Error *error);
