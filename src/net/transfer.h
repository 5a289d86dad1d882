// One call as libcurl sees it. http.c decides when it runs.
#pragma once

#include "lookup.h"
#include "net/http.h"

#include <curl/curl.h>

typedef struct Call Call;

struct Link {
    Http *http;
    char *url, *unix_path;
    char *name;        // to look up, or NULL where libcurl needs no lookup or a proxy does it
    ShortText numeric; // its host, where that needs no lookup
    bool proxied;
    BackgroundCall *lookup;
    int64_t lookup_ms;
    unsigned failures;
    int fd; // of its live connection, or -1
    Call *call;
};

struct Call {
    Link *link;
    Call *next;
    Request request;
    Buf url, body;
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    bool reusing;
    int socket_errno;
    size_t header_bytes;
    int64_t asked_ms;
    Reply reply;
    ReplyHandler *handler;
    void *context;
};

// NULL unless it is an http or https URL with a host.
CURLU *http_parse_url(const char *url);

// Makes the call's easy handle.
void transfer_prepare(Call *call);
// Fills in the reply from libcurl's result.
void transfer_conclude(Call *call, CURLcode result);
// Frees the easy handle and what has come so far.
void transfer_discard(Call *call);
