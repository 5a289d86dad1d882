// The text in URLs and in servers' refusals.
#include "transfer.h"

#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <json-c/json.h>
#include <string.h>

// A shorter part of a URL is blanked only where it is a whole word.
#define SHORT_SECRET_BYTES 6

CURLU *http_parse_url(const char *url) {
    CURLU *parts = curl_url();
    if ((text_starts(url, "http://") || text_starts(url, "https://")) && !text_starts(strchr(url, '/'), "///") &&
        curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK)
        return parts;
    curl_url_cleanup(parts);
    return NULL;
}

bool http_valid_url(const char *url) {
    CURLU *parts = http_parse_url(url);
    curl_url_cleanup(parts);
    return parts != NULL;
}

bool http_url_in_domain(const char *url, const char *domain) {
    CURLU *parts = http_parse_url(url);
    char *host = NULL;
    bool inside = false;
    if (parts && curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK) {
        const char *end = host + strlen(host) - text_ends(host, ".");
        size_t length = strlen(domain);
        inside = (size_t)(end - host) >= length && strncasecmp(end - length, domain, length) == 0 &&
                 (end - length == host || *(end - length - 1) == '.');
    }
    curl_free(host);
    curl_url_cleanup(parts);
    return inside;
}

void http_public_url(const char *url, char *out, size_t size) {
    static const CURLUPart secrets[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT};
    CURLU *parts = http_parse_url(url);
    char *public = NULL;
    for (int i = 0; parts && i < COUNT_OF(secrets); i++)
        curl_url_set(parts, secrets[i], NULL, 0);
    if (parts)
        curl_url_get(parts, CURLUPART_URL, &public, 0);
    text_copy(out, size, public);
    curl_free(public);
    curl_url_cleanup(parts);
}

static void blank_out(char *text, const char *secret) {
    size_t length = strlen(secret);
    for (char *at = text; length && (at = strstr(at, secret)); at += length) {
        bool in_word = (at > text && isalnum((unsigned char)at[-1])) || isalnum((unsigned char)at[length]);
        if (length >= SHORT_SECRET_BYTES || !in_word)
            memset(at, '*', length);
    }
}

// Servers quote a request as it was sent or decoded, and whole or in part. `start` lies after the URL's scheme.
static void blank_parts(char *text, const char *start, const char *end) {
    static const char *const public_parts[] = {"api", "services", "webhooks", "v1", "spaces", "messages"};
    for (const char *at = start; at < end; at++) {
        size_t length = MIN(strcspn(at, "/?&=:@#"), (size_t)(end - at));
        Buf part = {0};
        buf_add(&part, at, length);
        bool is_query_key = at[length] == '=' && (at[-1] == '?' || at[-1] == '&');
        if (!is_query_key && text_find(public_parts, COUNT_OF(public_parts), buf_string(&part)) < 0) {
            char *decoded = curl_easy_unescape(NULL, part.data, 0, NULL);
            blank_out(text, part.data);
            blank_out(text, decoded ? decoded : "");
            curl_free(decoded);
        }
        buf_free(&part);
        at += length;
    }
}

void http_blank_urls(char *text, const char *source) {
    for (const char *at = source; (at = strstr(at, "://"));) {
        at += strlen("://");
        blank_parts(text, at, at + strcspn(at, " \t\n"));
        // In a shell command, a quote or an operator may end it sooner.
        blank_parts(text, at, at + strcspn(at, " \t\n'\";|)>"));
    }
}

static void blank_credentials(char *text, const char *url) {
    const char *scheme_end = url ? strstr(url, "://") : NULL;
    if (!scheme_end)
        return;
    const char *authority = scheme_end + strlen("://");
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?#"));
    if (at_sign)
        blank_parts(text, authority, at_sign);
    blank_parts(text, authority + strcspn(authority, "?#"), authority + strlen(authority));
}

// Google puts them in error.message, Prometheus and ntfy in error, and Discord in message.
static const char *words_in_json(json_object *answer) {
    json_object *error = json_member(answer, "error");
    const char *const places[] = {json_as_text(json_member(error, "message")), json_as_text(error),
                                  json_as_text(json_member(answer, "message"))};
    for (int i = 0; i < COUNT_OF(places); i++)
        if (places[i])
            return places[i];
    return NULL;
}

void http_words(Reply *reply, Buf *out) {
    const char *body = text_trim(buf_string(&reply->body));
    json_object *answer = json_tokener_parse(body);
    const char *words = words_in_json(answer), *title = *body == '<' ? strcasestr(body, "<title>") : NULL;
    if (title) // of a proxy's error page
        buf_add(out, title + strlen("<title>"), strcspn(title + strlen("<title>"), "<"));
    else if (*body != '<' && !text_equal(body, "{}"))
        buf_text(out, words ? words : body);
    json_object_put(answer);
    blank_credentials(buf_string(out), reply->url);
}

const char *http_cause(Reply *reply, const char *words) {
    if (reply->health == HEALTH_OK)
        TEXT_FORMAT(reply->error, "HTTP %ld%s%s", reply->status, words && *words ? ": " : "", words ? words : "");
    return reply->error;
}

bool http_may_pass(const Reply *reply) {
    return reply->status == 408 || reply->status == 429 || reply->status >= 500;
}
