#include "net/address.h"

#include "base/mem.h"
#include "net/http.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define UNIX_PATH_LIMIT 107
#define HIGHEST_PORT 65535
// The most that making a URL of an address adds to it: the scheme, a port and the default path.
#define URL_EXTRA_BYTES 32

static bool is_port(int64_t number) {
    return number >= 1 && number <= HIGHEST_PORT;
}

static bool is_ipv6(const char *text, size_t length) {
    struct in6_addr parsed;
    return length < INET6_ADDRSTRLEN && inet_pton(AF_INET6, text_short("%.*s", (int)length, text).text, &parsed) == 1;
}

// No resolver knows localhost or an IPv4 address with a trailing dot. On any other name the dot stays, since it says
// not to try the search domains.
static void drop_needless_dot(char *host) {
    if (!text_ends(host, "."))
        return;
    bool is_numeric = *host != '.' && strspn(host, "0123456789.") == strlen(host);
    if (is_numeric || strcasecmp(host, "localhost.") == 0)
        host[strlen(host) - 1] = '\0';
}

// Finds the length of the name, or of the IPv6 address in brackets, that the text starts with. It is 0 where the text
// starts with neither. Returns false if what stands there cannot be a host.
static bool measure_host(const char *text, size_t *length) {
    if (*text == '[') {
        const char *bracket = strchr(text, ']');
        if (!bracket)
            return false;
        *length = (size_t)(bracket + 1 - text);
        return is_ipv6(text + 1, *length - strlen("[]"));
    }
    int64_t port;
    *length = text_to_integer(text, &port) ? 0 : strspn(text, NAME_CHARACTERS);
    return *text != '\0' && *text != '-';
}

// Reads what follows the host, and leaves the port as it is if none is given. After a host a port needs a colon.
static bool parse_port(const char *rest, bool follows_host, int64_t *port) {
    if (!*rest || text_equal(rest, "/"))
        return true;
    if (*rest == ':')
        return text_to_integer(rest + 1, port);
    return !follows_host && text_to_integer(rest, port);
}

bool address_parse(const char *text, int default_port, Address *address) {
    *address = (Address){.port = default_port};
    if (text_starts(text, "unix:")) {
        address->port = 0;
        TEXT_SET(address->host, text);
        return strchr(text, '/') && strlen(text) <= UNIX_PATH_LIMIT;
    }
    if (text_starts(text, "http://"))
        text += strlen("http://");
    if (is_ipv6(text, strlen(text))) {
        TEXT_FORMAT(address->host, "[%s]", text);
        return true;
    }
    size_t length;
    if (!measure_host(text, &length) || length >= sizeof address->host)
        return false;
    if (length)
        TEXT_FORMAT(address->host, "%.*s", (int)length, text);
    else
        TEXT_SET(address->host, "localhost");
    drop_needless_dot(address->host);
    int64_t port = default_port;
    if (!parse_port(text + length, length > 0, &port) || !is_port(port))
        return false;
    address->port = (int)port;
    return true;
}

int address_port_at(const char *text) {
    long port = text ? strtol(text, NULL, 10) : 0;
    return is_port(port) ? (int)port : 0;
}

bool address_is_localhost(const Address *address) {
    return text_equal(address->host, "localhost") || text_equal(address->host, "127.0.0.1") ||
           text_equal(address->host, "[::1]");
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
    if (strlen(text) + URL_EXTRA_BYTES > size)
        return false;
    const char *scheme_end = strstr(text, "://");
    if (scheme_end) {
        bool has_path = strpbrk(scheme_end + strlen("://"), "/?") != NULL;
        text_format(out, size, "%s%s", text, has_path ? "" : default_path);
        return http_valid_url(out);
    }
    const char *path = text + strcspn(text, "/");
    char host_and_port[HOST_NAME_SIZE];
    TEXT_FORMAT(host_and_port, "%.*s", (int)(path - text), text);
    Address address;
    if (!address_parse(host_and_port, default_port, &address) || !address.port)
        return false;
    text_format(out, size, "http://%s:%d%s", address.host, address.port, *path ? path : default_path);
    return http_valid_url(out);
}
