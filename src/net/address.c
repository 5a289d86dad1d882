#include "net/address.h"

#include "base/mem.h"
#include "net/http.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define UNIX_PATH_LIMIT 107

static bool is_ipv6(const char *text, size_t length) {
    struct in6_addr parsed;
    return length < 60 && inet_pton(AF_INET6, text_short("%.*s", (int)length, text).text, &parsed) == 1;
}

// No resolver knows these with a trailing dot. On any other name it says not to try the search domains.
static void drop_needless_dot(char *host) {
    if (strcasecmp(host, "localhost.") == 0 ||
        (*host != '.' && text_ends(host, ".") && !host[strspn(host, "0123456789.")]))
        host[strlen(host) - 1] = '\0';
}

bool address_parse(const char *text, int default_port, Address *address) {
    *address = (Address){.port = default_port};
    if (text_starts(text, "unix:")) {
        address->port = 0;
        TEXT_SET(address->host, text);
        return strchr(text, '/') && strlen(text) <= UNIX_PATH_LIMIT;
    }
    text += text_starts(text, "http://") ? strlen("http://") : 0;
    if (is_ipv6(text, strlen(text))) {
        TEXT_FORMAT(address->host, "[%s]", text);
        return true;
    }
    int64_t port = default_port;
    size_t length = text_to_integer(text, &port) ? 0
                    : *text == '['               ? strcspn(text, "]") + 1
                                                 : strspn(text, NAME_CHARACTERS);
    if (!*text || *text == '-' || length >= sizeof address->host || length > strlen(text) ||
        (*text == '[' && !is_ipv6(text + 1, length - 2)))
        return false;
    TEXT_FORMAT(address->host, "%.*s", (int)(length ? length : strlen("localhost")), length ? text : "localhost");
    drop_needless_dot(address->host);
    const char *rest = text + length;
    if (!*rest || text_equal(rest, "/"))
        port = default_port;
    else if ((length && *rest != ':') || !text_to_integer(rest + (*rest == ':'), &port))
        return false;
    address->port = (int)CLAMP(port, 0, 65536);
    return port >= 1 && port <= 65535;
}

int address_port_at(const char *text) {
    long port = text ? strtol(text, NULL, 10) : 0;
    return port > 0 && port <= 65535 ? (int)port : 0;
}

void address_spell(const Address *address, char *out, size_t size) {
    text_copy(out, size, address->host);
    if (address->port)
        text_append(out, size, ":%d", address->port);
}

void address_url(const Address *address, char *out, size_t size) {
    if (address->port)
        text_format(out, size, "http://%s:%d", address->host, address->port);
    else
        text_copy(out, size, address->host);
}

bool address_to_url(const char *text, int default_port, const char *default_path, char *out, size_t size) {
    const char *scheme = strstr(text, "://");
    if (strlen(text) + 32 > size)
        return false;
    if (scheme) {
        text_format(out, size, "%s%s", text, strpbrk(scheme + 3, "/?") ? "" : default_path);
        return http_valid_url(out);
    }
    char front[HOST_NAME_SIZE];
    const char *path = text + strcspn(text, "/");
    Address address;
    TEXT_FORMAT(front, "%.*s", (int)(path - text), text);
    if (!address_parse(front, default_port, &address) || !address.port)
        return false;
    text_format(out, size, "http://%s:%d%s", address.host, address.port, *path ? path : default_path);
    return http_valid_url(out);
}
