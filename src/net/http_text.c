// Puts a server's refusal into words, and blanks out of them whatever part of the URL may be a secret.
#include "net/http.h"

#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <curl/curl.h>
#include <json-c/json.h>
#include <string.h>

// A shorter part of a URL is blanked only where it is a whole word.
#define SHORT_SECRET_BYTES 6

// These parts are in the paths of many services, and are no secret.
static const char *const PUBLIC_PARTS[] = {"api", "services", "webhooks", "v1", "spaces", "messages"};

static void blank_out(char *text, const char *secret) {
    size_t length = strlen(secret);
    if (!length)
        return;
    for (char *at = strstr(text, secret); at; at = strstr(at + length, secret)) {
        bool in_word = (at > text && isalnum((unsigned char)at[-1])) || isalnum((unsigned char)at[length]);
        if (length >= SHORT_SECRET_BYTES || !in_word)
            memset(at, '*', length);
    }
}

// A server may quote a part of a URL as it was sent, or decoded.
static void blank_part(char *text, const char *start, size_t length) {
    Buf part = {0};
    buf_add(&part, start, length);
    if (text_find(PUBLIC_PARTS, COUNT_OF(PUBLIC_PARTS), buf_string(&part)) < 0) {
        char *decoded = curl_easy_unescape(NULL, part.data, 0, NULL);
        blank_out(text, part.data);
        blank_out(text, decoded ? decoded : "");
        curl_free(decoded);
    }
    buf_free(&part);
}

// Servers quote a request whole or in part, so each part between two delimiters is blanked by itself. `start` lies
// after the URL's scheme.
static void blank_parts(char *text, const char *start, const char *end) {
    for (const char *at = start; at < end; at++) {
        size_t length = MIN(strcspn(at, "/?&=:@#"), (size_t)(end - at));
        bool is_query_key = at[length] == '=' && (at[-1] == '?' || at[-1] == '&');
        if (!is_query_key)
            blank_part(text, at, length);
        at += length;
    }
}

void http_blank_urls(char *text, const char *source) {
    for (const char *at = strstr(source, "://"); at; at = strstr(at, "://")) {
        at += strlen("://");
        blank_parts(text, at, at + strcspn(at, " \t\n"));
        // In a shell command, a quote or an operator may end the URL sooner.
        blank_parts(text, at, at + strcspn(at, " \t\n'\";|)>"));
    }
}

// Blanks the URL's user, password, query and fragment. `url` may be NULL.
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

// Google puts its words in error.message, Prometheus and ntfy in error, and Discord in message.
static const char *words_in_json(json_object *answer) {
    json_object *error = json_member(answer, "error");
    const char *const places[] = {json_as_text(json_member(error, "message")), json_as_text(error),
                                  json_as_text(json_member(answer, "message"))};
    for (int i = 0; i < COUNT_OF(places); i++)
        if (places[i])
            return places[i];
    return NULL;
}

// Of a proxy's error page only the title is worth showing.
static void add_title(const char *html, Buf *out) {
    const char *tag = strcasestr(html, "<title>");
    if (!tag)
        return;
    const char *title = tag + strlen("<title>");
    buf_add(out, title, strcspn(title, "<"));
}

void http_refusal_text(Reply *reply, Buf *out) {
    const char *body = text_trim(buf_string(&reply->body));
    if (*body == '<') {
        add_title(body, out);
    } else if (!text_equal(body, "{}")) {
        json_object *answer = json_tokener_parse(body);
        const char *words = words_in_json(answer);
        buf_text(out, words ? words : body);
        json_object_put(answer);
    }
    blank_credentials(buf_string(out), reply->url);
}

const char *http_cause(Reply *reply, const char *words) {
    if (reply->health != HEALTH_OK)
        return reply->error;
    if (words && *words)
        TEXT_FORMAT(reply->error, "HTTP %ld: %s", reply->status, words);
    else
        TEXT_FORMAT(reply->error, "HTTP %ld", reply->status);
    return reply->error;
}

bool http_is_transient(const Reply *reply) {
    enum { REQUEST_TIMEOUT = 408, TOO_MANY_REQUESTS = 429, FIRST_SERVER_ERROR = 500 };
    return reply->status == REQUEST_TIMEOUT || reply->status == TOO_MANY_REQUESTS ||
           reply->status >= FIRST_SERVER_ERROR;
}
