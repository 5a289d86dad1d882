// Writes the gRPC requests to libtpu's runtime, the TPU agent and the profiler, and reads their replies into the
// model's families. The readers take a whole reply body, with its 5-byte prefix.
#pragma once

#include "faults.h"
#include "net/grpc.h"

#include <protobuf-c/protobuf-c.h>

#define AGENT_MXU "agent.tensorcore_utilization"
#define AGENT_BANDWIDTH "agent.hbm_bandwidth_utilization"

// Starts a call. Its request is a metric's name, or is empty for NULL, or with `with_hlo` asks for each core's place in
// its program. `last` closes the connection afterwards.
void wire_call(Link *link, const char *path, const char *name, bool with_hlo, bool last, ReplyHandler *handler,
               void *context);
// Marks a reply as failed, unless `fault` is NULL.
void wire_reject(Reply *reply, const char *fault);

typedef struct {
    const char *folder, *session, *host; // a job that writes the trace itself writes FOLDER/SESSION/HOST.xplane.pb
    int64_t duration_ms;
    bool host_tracing;
} ProfileOrder;

// Asks the job for a trace. `request` says where the reply goes, and gives its limits.
void wire_call_profile(Link *link, const ProfileOrder *order, Request request, ReplyHandler *handler, void *context);
// Ends a trace early.
void wire_call_terminate(Link *link, const char *session, ReplyHandler *handler, void *context);

// Returns NULL for a malformed reply. Of too many points it keeps one more than the limit, so that the caller can tell.
Family *wire_read_metric(const Buf *body, const char *name);

// The next three add to `out` and return NULL, or else return the reply's fault.

// Adds an empty family for each metric that the runtime lists.
const char *wire_read_names(const Buf *body, SeriesList *out);
// Adds the families of the cores, their sequencers and their queued programs.
const char *wire_read_status(const Buf *body, int64_t read_ms, SeriesList *out);
// Adds a family for each type of figure, with a point for each chip in the order of their ids.
const char *wire_read_agent(const Buf *body, int64_t read_ms, SeriesList *out);

// The rest is for the files that read messages.

// Random bytes now and then parse, as a message of nothing but unknown fields. So a reply that has no known field is
// believed only if it is shorter than this.
#define EMPTY_REPLY_LIMIT_BYTES 16

// Holds the memory of unpacked messages, up to a limit, until wire_free.
typedef struct {
    void **blocks;
    int count;
    size_t bytes;
} WireArena;

// These two return NULL for bytes that are malformed, or that unpack to more than the limit.
void *wire_unpack(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes, size_t length);
void *wire_unpack_reply(WireArena *arena, const ProtobufCMessageDescriptor *descriptor, const Buf *body);
void wire_free(WireArena *arena);
// Appends bytes in lower-case hex.
void wire_hex(Buf *out, ProtobufCBinaryData bytes);
