// HTTP and gRPC calls on one curl multi handle. Each has a deadline, and none blocks, not even on a name lookup.
#pragma once

#include "base/buf.h"
#include "model/sample.h"

#define HTTP_DEADLINE_MS 2000
#define HTTP_REPLY_LIMIT_BYTES (4 << 20)

typedef struct Http Http;
// The way to one server. It carries one call at a time.
typedef struct Link Link;

typedef struct {
    Health health; // HEALTH_OK once any whole HTTP reply has come
    long status;
    int grpc_status; // -1 where the reply had none
    bool too_large, sized, new_connection;
    long retry_after_s;
    const char *url; // the link's
    Buf body;
    char error[200]; // for a gRPC error, its message
} Reply;

// Appends what the server says in the body of a refusal, with the URL's user, password and query blanked out.
void http_words(Reply *reply, Buf *out);
// Blanks out of `text` every part of each URL in `source`, for URLs whose host or path may be the secret.
void http_blank_urls(char *text, const char *source);
// Why a plain HTTP call is of no use: what went wrong on the way, else its status and these words, which may be NULL.
const char *http_cause(Reply *reply, const char *words);
// Whether the server's status says to try again later.
bool http_may_pass(const Reply *reply);

typedef void ReplyHandler(void *context, Reply *reply);

typedef struct {
    const char *path; // added to the link's URL
    const void *body; // makes it a POST
    size_t body_bytes;
    const char *header;
    bool grpc;
    bool last;          // close the connection afterwards
    int deadline_ms;    // 0 for the usual
    size_t limit_bytes; // 0 for the usual
    // Takes the body as it comes, in place of the reply, with the handler's context. False ends the call.
    bool (*sink)(void *context, const char *bytes, size_t length);
} Request;

Http *http_new(void);
// Runs calls and their handlers until something has happened, `wake_fd` is readable, or the steady clock reads
// `until_ms`. `wake_fd` may be -1, and must stay open until a wait is given another.
void http_wait(Http *http, int64_t until_ms, int wake_fd);
// From now on, whatever is written to this descriptor ends a wait too. It is not read.
void http_wake_on(Http *http, int fd);
// Drops every call without running its handler, and frees every link.
void http_free(Http *http);

// `url` may be unix:///path. Proxy variables count only with `proxied`, and never for loopback.
Link *http_link(Http *http, const char *url, bool proxied);
// Points a link that has no call at another server.
void http_relink(Link *link, const char *url);
bool http_busy(const Link *link);
// The numeric addresses of a link's server, by index, and then NULL. None while its name has not been looked up.
const char *http_server_address(const Link *link, unsigned index);
// The handler runs later, from http_wait, and may start the link's next call.
void http_call(Link *link, const Request *request, ReplyHandler *handler, void *context);

// Whether it is an http or https URL with a host.
bool http_valid_url(const char *url);
// Whether the URL's host is `domain` or lies under it.
bool http_url_in_domain(const char *url, const char *domain);
// A URL without its user, password and query, which may be secrets.
void http_public_url(const char *url, char *out, size_t size);
