#include "hostlist_repeats.h"

#include "base/mem.h"
#include "model/sample.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THIS_MACHINE "127.0.0.1"

typedef struct {
    char host[HOST_NAME_SIZE];
    int port;
    int index; // of the first entry that has it
} HostEndpoint;

static int by_endpoint(const void *left, const void *right) {
    const HostEndpoint *a = left, *b = right;
    return a->port != b->port ? a->port - b->port : strcasecmp(a->host, b->host);
}

// Writes a host without brackets or a trailing dot, and an IPv6 address in its shortest form.
static void spell_plainly(const char *host, char *out, size_t size) {
    int length = (int)strlen(host);
    if (text_ends(host, "."))
        length--;
    if (*host == '[') {
        host++;
        length -= (int)strlen("[]");
    }
    text_format(out, size, "%.*s", length, host);
    struct in6_addr address;
    if (inet_pton(AF_INET6, out, &address) != 1)
        return;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        inet_ntop(AF_INET, address.s6_addr + sizeof address - sizeof(struct in_addr), out, (socklen_t)size);
    else
        inet_ntop(AF_INET6, &address, out, (socklen_t)size);
}

static bool spell_interface(const struct ifaddrs *interface, ShortText *out) {
    return getnameinfo(interface->ifa_addr, sizeof(struct sockaddr_in6), out->text, sizeof out->text, NULL, 0,
                       NI_NUMERICHOST) == 0;
}

void repeats_init(HostRepeats *repeats) {
    *repeats = (HostRepeats){0};
    *APPEND(repeats->own, repeats->own_count) = text_short("::1");
    *APPEND(repeats->own, repeats->own_count) = text_short(THIS_MACHINE);
    ShortText name = {""};
    if (gethostname(name.text, sizeof name.text - 1) == 0)
        *APPEND(repeats->own, repeats->own_count) = name;
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        bool has_outer_address = each->ifa_addr && !(each->ifa_flags & IFF_LOOPBACK);
        ShortText address;
        if (has_outer_address && spell_interface(each, &address))
            *APPEND(repeats->own, repeats->own_count) = address;
    }
    freeifaddrs(interfaces);
}

bool repeats_is_own(const HostRepeats *repeats, const char *host) {
    char plain[HOST_NAME_SIZE];
    spell_plainly(host, plain, sizeof plain);
    for (int i = 0; i < repeats->own_count; i++)
        if (strcasecmp(plain, repeats->own[i].text) == 0)
            return true;
    return false;
}

int repeats_claim(HostRepeats *repeats, const char *host, int port, int index) {
    HostEndpoint *endpoint = mem_alloc(sizeof *endpoint);
    *endpoint = (HostEndpoint){.port = port, .index = index};
    spell_plainly(host, endpoint->host, sizeof endpoint->host);
    if (repeats_is_own(repeats, host))
        TEXT_SET(endpoint->host, THIS_MACHINE);
    // tsearch adds the endpoint, unless the tree has an equal one, and gives the one that is in the tree.
    HostEndpoint **found = (HostEndpoint **)tsearch(endpoint, &repeats->endpoints, by_endpoint);
    if (found && *found == endpoint)
        return -1; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
    free(endpoint);
    if (!found || (*found)->index == index)
        return -1;
    int later = MAX((*found)->index, index);
    (*found)->index = MIN((*found)->index, index);
    return later;
}

void repeats_free(HostRepeats *repeats) {
    tdestroy(repeats->endpoints, free);
    free(repeats->own);
}
