#include "net/grpc.h"

#include <arpa/inet.h>
#include <string.h>

// A message is sent after a prefix: one byte that says whether it is compressed, and its length in four, the highest
// first.
void grpc_call(Link *link, const Request *request, ReplyHandler *handler, void *context) {
    uint8_t prefix[GRPC_PREFIX_BYTES] = {0};
    uint32_t length = htonl((uint32_t)request->body_bytes);
    memcpy(prefix + 1, &length, sizeof length);
    Buf body = {0};
    buf_add(&body, prefix, sizeof prefix);
    buf_add(&body, request->body, request->body_bytes);
    Request framed = *request;
    framed.body = body.data;
    framed.body_bytes = body.length;
    framed.grpc = true;
    http_call(link, &framed, handler, context);
    buf_free(&body);
}

bool grpc_succeeded(Reply *reply) {
    if (reply->health != HEALTH_OK) {
        reply->grpc_status = -1;
        return false;
    }
    if (reply->status == 200 && reply->grpc_status == GRPC_OK)
        return true;
    char message[sizeof reply->error];
    memcpy(message, reply->error, sizeof message);
    reply->health = HEALTH_ERROR;
    if (reply->grpc_status <= GRPC_OK)
        TEXT_FORMAT(reply->error, "not a gRPC reply (HTTP %ld)", reply->status);
    else if (*message)
        TEXT_FORMAT(reply->error, "%s (gRPC status %d)", message, reply->grpc_status);
    else
        TEXT_FORMAT(reply->error, "gRPC status %d", reply->grpc_status);
    return false;
}

int64_t grpc_message_bytes(const uint8_t prefix[GRPC_PREFIX_BYTES]) {
    if (prefix[0])
        return -1;
    uint32_t length;
    memcpy(&length, prefix + 1, sizeof length);
    return ntohl(length);
}
