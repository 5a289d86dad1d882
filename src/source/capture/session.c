// One session of a profiler server, from the request to the file.
#include "capturing.h"

#include "../host/local.h"
#include "../tpu/wire.h"
#include "base/file.h"
#include "base/mem.h"

#include <string.h>
#include <sys/stat.h>

// A job has taken 25 s to collect a trace.
#define SILENCE_MS (3 * MINUTE_MS)
#define REPLY_LIMIT_BYTES ((size_t)UINT32_MAX + GRPC_PREFIX_BYTES)

typedef struct {
    const CapturePlan *plan;
    CaptureControl *control;
    char address[HOST_NAME_SIZE];
    TraceFile file;
    ReplyReader reader;
    int64_t give_up_ms;
    bool answered, succeeded;
    Reply reply; // without its body
} CaptureSession;

void capture_stop(CaptureControl *control) {
    control->stops++;
    file_wake(control->wake_fd);
}

static bool on_bytes(void *context, const char *bytes, size_t length) {
    CaptureSession *session = context;
    session->give_up_ms = clock_steady_ms() + SILENCE_MS;
    session->control->received_bytes += (int64_t)length;
    return reply_read(&session->reader, bytes, length, &session->file);
}

static void on_reply(void *context, Reply *reply) {
    CaptureSession *session = context;
    session->answered = true;
    session->succeeded = grpc_succeeded(reply) && reply_is_whole(&session->reader);
    session->reply = *reply;
    session->reply.body = (Buf){0};
}

// If it fails, the session runs its course.
static void on_terminated(void *context, Reply *reply) {
    (void)context;
    (void)reply;
}

static void call_profiler(CaptureSession *session) {
    const CapturePlan *plan = session->plan;
    char url[HOST_NAME_SIZE + 16];
    address_url(&plan->address, url, sizeof url);
    Http *http = http_new();
    ProfileOrder order = {session->file.root, session->file.session, session->file.host, plan->request.duration_ms,
                          plan->host_tracing};
    Request request = {.sink = on_bytes, .deadline_ms = (int)DAY_MS, .limit_bytes = REPLY_LIMIT_BYTES};
    session->give_up_ms = clock_steady_ms() + plan->request.duration_ms + SILENCE_MS;
    wire_call_profile(http_link(http, url, false), &order, request, on_reply, session);
    for (bool terminated = false;
         !session->answered && session->control->stops < 2 && clock_steady_ms() < session->give_up_ms;) {
        if (session->control->stops && !terminated) {
            terminated = true;
            wire_call_terminate(http_link(http, url, false), order.session, on_terminated, NULL);
        }
        http_wait(http, session->give_up_ms, session->control->wake_fd);
    }
    // Hanging up ends a session too.
    http_free(http);
}

static bool explain_failure(const CaptureSession *session, Error *error) {
    const Reply *reply = &session->reply;
    const char *address = session->address;
    if (!session->answered && session->control->stops > 1)
        return FAIL(error, "the capture was given up before the job had sent its trace");
    if (!session->answered)
        return FAIL(error, "the profiler at %s sent nothing for %d minutes, so the capture was given up", address,
                    (int)(SILENCE_MS / MINUTE_MS));
    if (session->file.cut)
        return FAIL(error, "the trace could not be saved: %s", strerror(session->file.first_errno));
    if (reply->health == HEALTH_REFUSED)
        return FAIL(error, "nothing listens at %s. A job has no profiler server unless it starts one. %s", address,
                    capture_line_to_add("", ""));
    if (reply->health == HEALTH_UNREACHABLE || reply->health == HEALTH_TIMEOUT)
        return FAIL(error, "cannot reach %s: %s", address, reply->error);
    if (reply->grpc_status == GRPC_UNIMPLEMENTED)
        return FAIL(error, "%s is a gRPC server, but no profiler; name that with --source profiler=HOST:PORT", address);
    if (strstr(reply->error, "Another profiling session"))
        return FAIL(error,
                    "the job is being profiled already, by its own code or from elsewhere; try again afterwards");
    if (reply->grpc_status > GRPC_OK && (strstr(reply->error, session->file.root) || strstr(reply->error, "denied") ||
                                         strstr(reply->error, "Read-only") || strstr(reply->error, "No such file")))
        return FAIL(error,
                    "the job's jaxlib is one that writes the trace itself, and it could not: %s. Run tputop on its "
                    "host, in a folder that its user can write to",
                    reply->error);
    if (reply->grpc_status > GRPC_OK)
        return FAIL(error, "the profiler at %s failed: %s", address, reply->error);
    if (session->reader.malformed || reply->health == HEALTH_OK)
        return FAIL(error, "what answers at %s is no profiler: its reply is malformed", address);
    return FAIL(error, "no trace came from %s: %s. The job has ended, or that is not its profiler", address,
                reply->error);
}

// An old jaxlib sends nothing, and writes the file. In a container it does so in its own tree.
static bool find_jobs_file(const CaptureSession *session, CaptureResult *captured, Error *error) {
    const TraceFile *file = &session->file;
    const CapturePlan *plan = session->plan;
    const char *name = file->path + strlen(CAPTURE_FOLDER);
    Path inside = procfs_path(plan->request.root, "/proc/%d/root%s%s", plan->subject.pid, file->root, name);
    struct stat status;
    const char *path = stat(file->path, &status) == 0    ? file->path
                       : stat(inside.text, &status) == 0 ? inside.text
                                                         : NULL;
    if (!path && session->reader.empty_trace)
        return FAIL(error, "the job recorded nothing: no op began and ended within the capture. If it is at work, "
                           "try a longer --duration; else see where it waits: tputop stacks");
    if (!path)
        return FAIL(error,
                    "the job sent no trace. A jaxlib before 0.7 writes it on its own host instead: copy %s%s from "
                    "there, and open it with tputop profile",
                    file->root, name);
    if (!status.st_size)
        return FAIL(error, "the job wrote an empty trace, as it does when one overflows; try a shorter --duration");
    TEXT_SET(captured->path, path);
    if (path == inside.text)
        notes_add(&captured->notes, "the job wrote the trace inside its container: copy it out before the job ends");
    return true;
}

// The answer may have taken long, and the port may be another process's by now.
static bool still_holds(const CapturePlan *plan, Error *error) {
    CapturePlan now;
    CaptureRequest request = plan->request;
    request.pid = plan->subject.pid;
    return !request.pid ||
           (capture_plan(&request, &now, error) && now.subject.pid == request.pid &&
            now.subject.started_s == plan->subject.started_s && now.address.port == plan->address.port) ||
           FAIL(error, "nothing was captured: process %d has ended, paused or closed its profiler meanwhile",
                request.pid);
}

static bool conclude(CaptureSession *session, CaptureResult *captured, Error *error) {
    if (!trace_file_finish(&session->file, captured))
        return session->succeeded ? find_jobs_file(session, captured, error) : explain_failure(session, error);
    if (!session->succeeded && !session->file.cut && !reply_is_whole(&session->reader))
        notes_add(&captured->notes, "the reply broke off, so this is only the start of the trace");
    return true;
}

bool capture_run(const CapturePlan *plan, CaptureControl *control, CaptureResult *captured, Error *error) {
    CaptureSession session = {.plan = plan, .control = control};
    *captured = (CaptureResult){0};
    address_spell(&plan->address, session.address, sizeof session.address);
    if (!still_holds(plan, error))
        return false;
    bool ok = trace_file_open(&session.file, plan, error) && (!control->stops || FAIL(error, "nothing was captured"));
    if (ok) {
        call_profiler(&session);
        ok = conclude(&session, captured, error);
    }
    trace_file_close(&session.file);
    return ok;
}
