// What every gRPC call shares: the prefix of a message, and the status of a reply.
#pragma once

#include "net/http.h"

#define GRPC_PREFIX_BYTES 5

enum { GRPC_OK = 0, GRPC_NOT_FOUND = 5, GRPC_UNIMPLEMENTED = 12, GRPC_UNAVAILABLE = 14 };

// It is like http_call, for a request whose body is one packed message.
void grpc_call(Link *link, const Request *request, ReplyHandler *handler, void *context);
// Whether the reply is a gRPC success. If not, its health and error say why.
bool grpc_succeeded(Reply *reply);
// The length of the message after this prefix, or -1 for a compressed one.
int64_t grpc_message_bytes(const uint8_t prefix[GRPC_PREFIX_BYTES]);
