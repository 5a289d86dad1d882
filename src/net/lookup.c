#include "lookup.h"

#include "base/mem.h"

#include <netdb.h>

// Adds the addresses of one family, as far as there is room.
static void take_addresses(Lookup *lookup, const struct addrinfo *found, int family) {
    for (; found && lookup->count < COUNT_OF(lookup->addresses); found = found->ai_next) {
        if (found->ai_family != family)
            continue;
        char numeric[56];
        if (getnameinfo(found->ai_addr, found->ai_addrlen, numeric, sizeof numeric, NULL, 0, NI_NUMERICHOST) == 0)
            lookup->addresses[lookup->count++] = text_short(family == AF_INET ? "%s" : "[%s]", numeric);
    }
}

static void look_up(void *data) {
    Lookup *lookup = data;
    struct addrinfo *found;
    if (getaddrinfo(lookup->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return;
    take_addresses(lookup, found, AF_INET);
    take_addresses(lookup, found, AF_INET6);
    freeaddrinfo(found);
}

BackgroundCall *lookup_start(const char *name) {
    Lookup lookup = {0};
    TEXT_SET(lookup.name, name);
    return background_call_start(look_up, &lookup, sizeof lookup);
}
