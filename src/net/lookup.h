// Looks up names in the background. libcurl's own resolver would block its caller when a slow look-up is given up.
#pragma once

#include "base/background_call.h"
#include "base/text.h"

typedef struct {
    char name[300];         // It is longer than DNS allows, so a name that is cut is still no host's.
    ShortText addresses[4]; // IPv4 first, and IPv6 in brackets
    unsigned count;
} Lookup;

// The call's result is a Lookup. It returns NULL when too many background calls are under way.
BackgroundCall *lookup_start(const char *name);
