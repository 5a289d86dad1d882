// One host can be in a list under several spellings, and would be counted and billed for each.
#include "hostlist.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define THIS_MACHINE "127.0.0.1"

typedef struct {
    char host[HOST_NAME_SIZE];
    int port, index;
} HostEndpoint;

static int by_endpoint(const void *left, const void *right) {
    const HostEndpoint *a = left, *b = right;
    return a->port != b->port ? a->port - b->port : strcasecmp(a->host, b->host);
}

// Without brackets or a trailing dot, and an address in its shortest form.
static void spell_plainly(const char *host, char *out, size_t size) {
    struct in6_addr address;
    int bracket = *host == '[';
    text_format(out, size, "%.*s", (int)strlen(host) - 2 * bracket - text_ends(host, "."), host + bracket);
    if (inet_pton(AF_INET6, out, &address) != 1)
        return;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, address.s6_addr + sizeof address - sizeof(struct in_addr), out, (socklen_t)size);
    else
        inet_ntop(AF_INET6, &address, out, (socklen_t)size);
}

void repeats_init(HostRepeats *repeats) {
    *repeats = (HostRepeats){0};
    *APPEND(repeats->own, repeats->own_count) = text_short("::1");
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        ShortText address;
        if (each->ifa_addr && !(each->ifa_flags & IFF_LOOPBACK) &&
            getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), address.text, sizeof address.text, NULL, 0,
                        NI_NUMERICHOST) == 0)
            *APPEND(repeats->own, repeats->own_count) = address;
    }
    freeifaddrs(interfaces);
}

int repeats_claim(HostRepeats *repeats, const char *host, int port, int index) {
    HostEndpoint *claim = mem_alloc(sizeof *claim);
    *claim = (HostEndpoint){.port = port, .index = index};
    spell_plainly(host, claim->host, sizeof claim->host);
    for (int i = 0; i < repeats->own_count; i++)
        if (text_equal(claim->host, repeats->own[i].text))
            TEXT_SET(claim->host, THIS_MACHINE);
    HostEndpoint **slot = (HostEndpoint **)tsearch(claim, &repeats->claims, by_endpoint);
    if (slot && *slot == claim)
        return -1; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
    free(claim);
    if (!slot || (*slot)->index == index)
        return -1;
    int later = MAX((*slot)->index, index);
    (*slot)->index = MIN((*slot)->index, index);
    return later;
}

void repeats_free(HostRepeats *repeats) {
    tdestroy(repeats->claims, free);
    free(repeats->own);
}
