// Tells which entries of a list are one host. A host can be listed under several spellings, and would otherwise be
// counted and billed for each.
#pragma once

#include "base/text.h"

typedef struct {
    void *endpoints; // a tsearch tree of every host and port so far
    ShortText *own;  // this machine's name and addresses, which all count as one
    int own_count;
} HostRepeats;

void repeats_init(HostRepeats *repeats);
// Notes a name or an address of the entry at `index`. If another entry has it too, with the same port, it returns the
// index of the later of the two, and otherwise -1.
int repeats_claim(HostRepeats *repeats, const char *host, int port, int index);
// Whether a name or an address is this machine's own.
bool repeats_is_own(const HostRepeats *repeats, const char *host);
void repeats_free(HostRepeats *repeats);
