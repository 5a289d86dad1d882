#include "link.h"

#include "base/clock.h"
#include "base/mem.h"
#include "url.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

// After a failure, a name whose addresses are older than this is looked up again, since it may have moved.
#define LOOKUP_KEPT_MS (30 * SECOND_MS)

void link_hang_up(Link *link) {
    if (link->fd >= 0)
        shutdown(link->fd, SHUT_RDWR);
    link->fd = -1;
}

void link_clear(Link *link) {
    link_hang_up(link);
    background_call_release(link->lookup);
    free(link->url);
    free(link->unix_path);
    free(link->name);
    *link = (Link){.http = link->http, .proxied = link->proxied, .fd = -1};
}

// These are the variables that libcurl reads. It does not read HTTP_PROXY in capitals.
static bool proxy_is_set(const char *url) {
    if (text_env("all_proxy") || text_env("ALL_PROXY"))
        return true;
    if (text_starts(url, "https"))
        return text_env("https_proxy") || text_env("HTTPS_PROXY");
    return text_env("http_proxy") != NULL;
}

static void set_host(Link *link, const char *host) {
    struct in_addr address;
    bool is_numeric = *host == '[' || inet_pton(AF_INET, host, &address) == 1;
    if (is_numeric)
        TEXT_SET(link->numeric.text, host);
    else if (strcasecmp(host, "localhost") == 0)
        TEXT_SET(link->numeric.text, "127.0.0.1");
    bool is_loopback = text_starts(link->numeric.text, "127.") || text_equal(link->numeric.text, "[::1]");
    link->proxied = link->proxied && !is_loopback && proxy_is_set(link->url);
    if (!*link->numeric.text && !link->proxied)
        link->name = mem_strdup(host);
}

void http_relink(Link *link, const char *url) {
    link_clear(link);
    if (text_starts(url, "unix:")) {
        const char *scheme = text_starts(url, "unix://") ? "unix://" : "unix:";
        link->unix_path = mem_strdup(url + strlen(scheme));
        url = "http://localhost";
    }
    link->url = mem_strdup(url);
    char *host = url_host(url);
    if (host)
        set_host(link, host);
    curl_free(host);
}

const char *http_server_address(const Link *link, unsigned index) {
    if (!link->name)
        return index == 0 && *link->numeric.text ? link->numeric.text : NULL;
    const Lookup *found = background_call_result(link->lookup);
    return found && index < found->count ? found->addresses[index].text : NULL;
}

bool http_busy(const Link *link) {
    return link->call != NULL;
}

Health link_resolve(Link *link, int64_t now_ms) {
    if (!link->name)
        return HEALTH_OK;
    if (!link->lookup) {
        link->lookup = lookup_start(link->name);
        link->lookup_ms = now_ms;
    }
    const Lookup *found = background_call_result(link->lookup);
    if (!found)
        return HEALTH_WAITING;
    return found->count ? HEALTH_OK : HEALTH_UNREACHABLE;
}

void link_note_failure(Link *link) {
    link_hang_up(link);
    link->failures++;
    if (background_call_result(link->lookup) && clock_steady_ms() - link->lookup_ms > LOOKUP_KEPT_MS) {
        background_call_release(link->lookup);
        link->lookup = NULL;
    }
}
