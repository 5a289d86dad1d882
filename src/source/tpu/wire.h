// gRPC messages to and from the model's families. Readers take a whole reply body, with its 5-byte prefix.
#pragma once

#include "faults.h"
#include "net/grpc.h"

#include <protobuf-c/protobuf-c.h>

#define AGENT_MXU "agent.tensorcore_utilization"
#define AGENT_BANDWIDTH "agent.hbm_bandwidth_utilization"

// Starts a call whose request is a metric's name, or nothing for NULL, or the flag that asks for HLO information.
void wire_call(Link *link, const char *path, const char *name, bool flag, bool last, ReplyHandler *handler,
               void *context);
// Marks a reply as failed, unless `fault` is NULL.
void wire_reject(Reply *reply, const char *fault);

typedef struct {
    const char *folder, *session, *host; // a job that writes the trace itself writes FOLDER/SESSION/HOST.xplane.pb
    int64_t duration_ms;
    bool host_tracing;
} ProfileOrder;
// `request` gives the sink and the limits.
void wire_call_profile(Link *link, const ProfileOrder *order, Request request, ReplyHandler *handler, void *context);
void wire_call_terminate(Link *link, const char *session, ReplyHandler *handler, void *context);

// NULL for a malformed reply. One with too many points keeps one more than the limit.
Family *wire_read_metric(const Buf *body, const char *name);
// These add to `out` and give NULL, or else give the reply's fault.
const char *wire_read_names(const Buf *body, SeriesList *out);
const char *wire_read_status(const Buf *body, int64_t read_ms, SeriesList *out);
// A family for each type of figure, with a point for each entry in order of id.
const char *wire_read_agent(const Buf *body, int64_t read_ms, SeriesList *out);

// For the files that read messages. Unpacked messages live in an arena, which has a budget.
typedef struct {
    void **blocks;
    int count;
    size_t bytes;
} WireArena;

void *wire_unpack(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes, size_t length);
void *wire_unpack_reply(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const Buf *body);
void wire_free(WireArena *arena);
// Appends bytes in lower-case hex.
void wire_hex(Buf *out, ProtobufCBinaryData bytes);
