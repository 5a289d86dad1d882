#pragma once

#include "source/sampler.h"

// Adds the hosts in a text, which is changed. `origin` names it in an error.
bool hostlist_parse(HostList *list, char *text, const char *origin, Error *error);
// Adds the workers that the TPU variables list. If there are none, the error is empty unless there were too many.
bool hostlist_from_environment(HostList *list, Error *error);
// Adds the workers in a list that Google wrote: hosts, HOST:PORT or name:id:ADDRESS. False if it is no such list.
bool hostlist_add_workers(HostList *list, const char *workers, Error *error);
