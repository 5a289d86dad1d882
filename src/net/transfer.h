// One call as libcurl sees it. http.c decides when it runs.
#pragma once

#include "link.h"

#include <curl/curl.h>

struct Call {
    Link *link;
    Call *next; // in the queue of calls that wait to start
    Request request;
    Buf url, body; // copies, since the request's own need not outlive http_call
    struct curl_slist *headers;
    ReplyHandler *handler;
    void *context;
    int64_t asked_ms; // on the steady clock

    CURL *easy; // NULL until it starts
    struct curl_slist *connect_to;
    bool reusing;        // It is a gRPC call on the link's live connection, and may not open another.
    int socket_errno;    // why no socket could be made, or 0
    size_t header_bytes; // of the reply, so far
    Reply reply;
};

// Makes the call's easy handle.
void transfer_prepare(Call *call);
// Fills in the reply from libcurl's result.
void transfer_conclude(Call *call, CURLcode result);
// Frees the easy handle and what has come so far, after which the call can be prepared again.
void transfer_discard(Call *call);
