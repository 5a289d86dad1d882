#include "url.h"

#include "base/mem.h"
#include "net/http.h"

#include <string.h>

// Returns NULL unless it is an http or https URL with a host.
static CURLU *parse_url(const char *url) {
    if (!text_starts(url, "http://") && !text_starts(url, "https://"))
        return NULL;
    // After a third slash, libcurl would take the start of the path for the host.
    if (text_starts(strchr(url, '/'), "///"))
        return NULL;
    CURLU *parts = curl_url();
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK)
        return parts;
    curl_url_cleanup(parts);
    return NULL;
}

char *url_host(const char *url) {
    CURLU *parts = parse_url(url);
    char *host = NULL;
    if (parts)
        curl_url_get(parts, CURLUPART_HOST, &host, 0);
    curl_url_cleanup(parts);
    return host;
}

bool http_valid_url(const char *url) {
    CURLU *parts = parse_url(url);
    bool valid = parts != NULL;
    curl_url_cleanup(parts);
    return valid;
}

static bool is_in_domain(const char *host, const char *domain) {
    size_t host_length = strlen(host);
    if (text_ends(host, "."))
        host_length--;
    size_t domain_length = strlen(domain);
    if (host_length < domain_length)
        return false;
    size_t start = host_length - domain_length;
    bool starts_label = start == 0 || host[start - 1] == '.';
    return starts_label && strncasecmp(host + start, domain, domain_length) == 0;
}

bool http_url_in_domain(const char *url, const char *domain) {
    char *host = url_host(url);
    bool inside = host && is_in_domain(host, domain);
    curl_free(host);
    return inside;
}

void http_public_url(const char *url, char *out, size_t size) {
    static const CURLUPart secrets[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT};
    CURLU *parts = parse_url(url);
    char *public_url = NULL;
    if (parts) {
        for (int i = 0; i < COUNT_OF(secrets); i++)
            curl_url_set(parts, secrets[i], NULL, 0);
        curl_url_get(parts, CURLUPART_URL, &public_url, 0);
    }
    text_copy(out, size, public_url);
    curl_free(public_url);
    curl_url_cleanup(parts);
}
