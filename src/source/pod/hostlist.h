#pragma once

#include "source/sampler.h"

// Adds the workers that the TPU variables list. If there are none, the error is empty unless there were too many.
bool hostlist_from_environment(HostList *list, Error *error);
// Adds the workers in a list that Google wrote: hosts, HOST:PORT or name:id:ADDRESS. False if it is no such list.
bool hostlist_add_workers(HostList *list, const char *workers, Error *error);

// hostlist_workers.c: asks the TPU variables, and else waits for the metadata server.
bool hostlist_find_workers(Http *http, HostList *workers, const Generation **generation, Error *error);

// hostlist_repeats.c: tells which entries of a list are one host.
typedef struct {
    void *claims;
    ShortText *own; // this machine's addresses
    int own_count;
} HostRepeats;

void repeats_init(HostRepeats *repeats);
// Notes a name or an address of the entry at `index`. If another entry has it too, gives the later of the two, else -1.
int repeats_claim(HostRepeats *repeats, const char *host, int port, int index);
void repeats_free(HostRepeats *repeats);
