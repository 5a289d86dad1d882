// Sends the two requests of the profiler's service, which start a trace and end it early.
#include "wire.h"

#include "telemetry.pb-c.h"

#define SERVICE "/tensorflow.ProfilerService/"
#define USUAL_HOST_LEVEL 2

static void send_message(Link *link, Request request, const ProtobufCMessage *message, ReplyHandler *handler,
                         void *context) {
    Buf body = {0};
    request.body = buf_reserve(&body, protobuf_c_message_get_packed_size(message));
    request.body_bytes = protobuf_c_message_pack(message, (uint8_t *)body.data);
    request.last = true;
    grpc_call(link, &request, handler, context);
    buf_free(&body);
}

static Pb__ProfileOptions options_for(const ProfileOrder *order) {
    Pb__ProfileOptions options = PB__PROFILE_OPTIONS__INIT;
    options.has_host_tracer_level = true;
    options.host_tracer_level = order->host_tracing ? USUAL_HOST_LEVEL : 0;
    options.has_device_tracer_level = true;
    options.device_tracer_level = 1;
    // Without a version the server goes by its own defaults, and those trace the host.
    options.has_version = true;
    options.version = 1;
    options.has_duration_ms = true;
    options.duration_ms = (uint64_t)order->duration_ms;
    return options;
}

void wire_call_profile(Link *link, const ProfileOrder *order, Request request, ReplyHandler *handler, void *context) {
    Pb__ProfileOptions options = options_for(order);
    Pb__ProfileRequest message = PB__PROFILE_REQUEST__INIT;
    message.options = &options;
    message.has_duration_ms = true;
    message.duration_ms = options.duration_ms;
    // An old jaxlib sends no trace, and writes it into this folder. Without one, it leaves a hidden file in the job's.
    message.repository_root = (char *)order->folder;
    message.session_id = (char *)order->session;
    message.host_name = (char *)order->host;
    message.has_emit_xspace = true;
    message.emit_xspace = true;
    request.path = SERVICE "Profile";
    send_message(link, request, &message.base, handler, context);
}

void wire_call_terminate(Link *link, const char *session, ReplyHandler *handler, void *context) {
    Pb__TerminateRequest message = PB__TERMINATE_REQUEST__INIT;
    message.session_id = (char *)session;
    send_message(link, (Request){.path = SERVICE "Terminate", .deadline_ms = 10 * HTTP_DEADLINE_MS}, &message.base,
                 handler, context);
}
