// Makes HTTP and gRPC calls on one curl multi handle. Each has a deadline, and none blocks, not even on a name look-up.
#pragma once

#include "base/buf.h"
#include "model/sample.h"

#define HTTP_DEADLINE_MS 2000
#define ETAG_SIZE 64
#define HTTP_REPLY_LIMIT_BYTES (4 << 20)

// All the calls of one thread.
typedef struct Http Http;
// The way to one server. It carries one call at a time.
typedef struct Link Link;

typedef struct {
    const char *path; // added to the link's URL, or NULL
    const void *body; // A body makes it a POST.
    size_t body_bytes;
    const char *header; // one more line of header, or NULL
    bool grpc, is_json; // what the body is
    bool last;          // The connection is closed afterwards.
    int deadline_ms;    // 0 for HTTP_DEADLINE_MS
    size_t limit_bytes; // 0 for HTTP_REPLY_LIMIT_BYTES
    // If set, it takes the body as it comes, in place of the reply. It gets the handler's context, and ends the call by
    // returning false.
    bool (*sink)(void *context, const char *bytes, size_t length);
} Request;

typedef struct {
    Health health; // HEALTH_OK once any whole HTTP reply has come, whatever its status
    long status;
    int grpc_status;     // -1 where the reply had none
    bool too_large;      // It is past the request's limit.
    bool sized;          // It has a length or chunks, so a body that is cut off would be noticed.
    bool new_connection; // One was opened for this call.
    long retry_after_s;  // as the server asks, or 0
    const char *url;     // the link's
    char etag[ETAG_SIZE];
    Buf body;
    char error[200]; // what went wrong on the way, or the message of a gRPC error
} Reply;

// The reply is freed when the handler returns.
typedef void ReplyHandler(void *context, Reply *reply);

Http *http_new(void);
// Runs calls and their handlers until something has happened, `wake_fd` is readable, or the steady clock reads
// `until_ms`. `wake_fd` may be -1, and must stay open until a wait is given another.
void http_wait(Http *http, int64_t until_ms, int wake_fd);
// From now on, whatever is written to this descriptor ends a wait too. It is not read.
void http_wake_on(Http *http, int fd);
// Drops every call without running its handler, and frees every link.
void http_free(Http *http);

// `url` may be unix:///path. The proxy variables count only with `proxied`, and never for loopback.
Link *http_link(Http *http, const char *url, bool proxied);
// Points a link that has no call at another server.
void http_relink(Link *link, const char *url);
// Whether the link has a call that has not ended.
bool http_busy(const Link *link);
// One of the numeric addresses of a link's server, or NULL after the last. It has none until its name is looked up.
const char *http_server_address(const Link *link, unsigned index);
// The handler runs later, from http_wait, and may start the link's next call.
void http_call(Link *link, const Request *request, ReplyHandler *handler, void *context);

// Appends what the server says in the body of a refusal, with the URL's user, password and query blanked out.
void http_refusal_text(Reply *reply, Buf *out);
// Says why a plain HTTP call is of no use: what went wrong on the way, or else its status and these words, which may be
// NULL. The text is kept in the reply.
const char *http_cause(Reply *reply, const char *words);
// Whether the server's status says to try again later.
bool http_is_transient(const Reply *reply);
// Blanks out of `text` every part of each URL in `source`, for URLs whose host or path may be the secret.
void http_blank_urls(char *text, const char *source);

// Whether it is an http or https URL with a host.
bool http_valid_url(const char *url);
// Whether the URL's host is `domain` or lies under it.
bool http_url_in_domain(const char *url, const char *domain);
// Writes a URL without its user, password and query, which may be secrets.
void http_public_url(const char *url, char *out, size_t size);
