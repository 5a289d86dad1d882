// Sends the requests for metrics, and unpacks replies within a limit of memory.
#include "wire.h"

#include "base/mem.h"
#include "telemetry.pb-c.h"

#include <stdlib.h>
#include <string.h>

// A reply of nothing but empty messages unpacks to fifty times its size.
#define ARENA_LIMIT_BYTES (24 << 20)
#define BLOCK_OVERHEAD_BYTES 32

void wire_call(Link *link, const char *path, const char *name, bool with_hlo, bool last, ReplyHandler *handler,
               void *context) {
    // This is a message whose field 1 is true.
    static const uint8_t HLO_REQUEST[] = {0x08, 1};
    Pb__MetricRequest request = PB__METRIC_REQUEST__INIT;
    request.name = (char *)name;
    size_t length = with_hlo ? sizeof HLO_REQUEST : pb__metric_request__get_packed_size(&request);
    uint8_t *body = mem_alloc(length + 1);
    if (with_hlo)
        memcpy(body, HLO_REQUEST, length);
    else
        pb__metric_request__pack(&request, body);
    grpc_call(link, &(Request){.path = path, .body = body, .body_bytes = length, .last = last}, handler, context);
    free(body);
}

void wire_reject(Reply *reply, const char *fault) {
    if (!fault)
        return;
    reply->health = HEALTH_ERROR;
    TEXT_SET(reply->error, fault);
}

static void *arena_alloc(void *context, size_t bytes) {
    WireArena *arena = context;
    arena->bytes += bytes + BLOCK_OVERHEAD_BYTES;
    if (arena->bytes > ARENA_LIMIT_BYTES)
        return NULL;
    void *block = mem_resize(NULL, bytes);
    *APPEND(arena->blocks, arena->count) = block;
    return block;
}

// Blocks are freed all at once, by wire_free.
static void arena_keep(void *context, void *block) {
    (void)context;
    (void)block;
}

void *wire_unpack(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes, size_t length) {
    ProtobufCAllocator allocator = {.alloc = arena_alloc, .free = arena_keep, .allocator_data = arena};
    return protobuf_c_message_unpack(descriptor, &allocator, length, bytes);
}

void *wire_unpack_reply(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const Buf *body) {
    const uint8_t *bytes = (const uint8_t *)body->data;
    if (body->length < GRPC_PREFIX_BYTES || grpc_message_bytes(bytes) != (int64_t)body->length - GRPC_PREFIX_BYTES)
        return NULL;
    return wire_unpack(arena, descriptor, bytes + GRPC_PREFIX_BYTES, body->length - GRPC_PREFIX_BYTES);
}

void wire_free(WireArena *arena) {
    for (int i = 0; i < arena->count; i++)
        free(arena->blocks[i]);
    free(arena->blocks);
}

void wire_hex(Buf *out, ProtobufCBinaryData bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        buf_char(out, "0123456789abcdef"[bytes.data[i] >> 4]);
        buf_char(out, "0123456789abcdef"[bytes.data[i] & 15]);
    }
}
