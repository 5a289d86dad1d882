// Name lookups as errands. libcurl's resolver blocks its caller when a slow lookup is given up.
#pragma once

#include "base/background_call.h"
#include "base/text.h"

typedef struct {
    char name[300];         // longer than DNS allows, so a name that is cut is still no host's
    ShortText addresses[4]; // IPv4 first, and IPv6 in brackets
    unsigned count;
} Lookup;

// Its result is a Lookup. NULL when too many errands are under way.
BackgroundCall *lookup_start(const char *name);
