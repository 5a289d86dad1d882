// Runs one session of a profiler server, from the request to the saved file, and explains what went wrong.
#include "source/capture.h"

#include "../host/procfs.h"
#include "../tpu/wire.h"
#include "base/file.h"
#include "base/mem.h"
#include "reply.h"
#include "server_hint.h"

#include <string.h>
#include <sys/stat.h>

// A profiler that sends nothing for so long is given up. A job has taken 25 s to collect a trace.
#define SILENCE_MS (3 * MINUTE_MS)
#define REPLY_LIMIT_BYTES ((size_t)UINT32_MAX + GRPC_PREFIX_BYTES)

typedef struct {
    const CapturePlan *plan;
    CaptureControl *control;
    char address[HOST_NAME_SIZE];
    TraceFile file;
    ReplyReader reader;
    int64_t give_up_ms; // on the steady clock
    bool answered;      // The call has ended, well or not.
    bool succeeded;     // It has ended with a whole reply.
    Reply reply;        // without its body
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

// The answer does not matter: if Terminate fails, the session runs for its whole time.
static void on_terminated(void *context, Reply *reply) {
    (void)context;
    (void)reply;
}

// The user's first stop ends the session early and keeps its trace, and the second hangs up.
static bool user_hung_up(const CaptureSession *session) {
    return session->control->stops > 1;
}

// Asks for the trace, and waits until it has come or has been given up.
static void call_profiler(CaptureSession *session) {
    const CapturePlan *plan = session->plan;
    char url[HOST_NAME_SIZE + 16];
    address_url(&plan->address, url, sizeof url);
    Http *http = http_new();
    ProfileOrder order = {.folder = session->file.root,
                          .session = session->file.session,
                          .host = session->file.host,
                          .duration_ms = plan->request.duration_ms,
                          .host_tracing = plan->host_tracing};
    Request request = {.sink = on_bytes, .deadline_ms = (int)DAY_MS, .limit_bytes = REPLY_LIMIT_BYTES};
    session->give_up_ms = clock_steady_ms() + plan->request.duration_ms + SILENCE_MS;
    wire_call_profile(http_link(http, url, false), &order, request, on_reply, session);
    bool terminated = false;
    while (!session->answered && !user_hung_up(session) && clock_steady_ms() < session->give_up_ms) {
        if (session->control->stops && !terminated) {
            terminated = true;
            wire_call_terminate(http_link(http, url, false), session->file.session, on_terminated, NULL);
        }
        http_wait(http, session->give_up_ms, session->control->wake_fd);
    }
    // Hanging up ends a session too.
    http_free(http);
}

// Whether the profiler's message says that it could not write the trace's file.
static bool tells_of_write_failure(const char *message, const TraceFile *file) {
    const char *const signs[] = {file->root, "denied", "Read-only", "No such file"};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (strstr(message, signs[i]))
            return true;
    return false;
}

static bool explain_failure(const CaptureSession *session, Error *error) {
    const Reply *reply = &session->reply;
    const char *address = session->address;
    if (!session->answered && user_hung_up(session))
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
    if (reply->grpc_status > GRPC_OK && tells_of_write_failure(reply->error, &session->file))
        return FAIL(error,
                    "the job's jaxlib writes the trace itself, and could not: %s. Run tputop on the job's host, in a "
                    "folder that its user can write to",
                    reply->error);
    if (reply->grpc_status > GRPC_OK)
        return FAIL(error, "the profiler at %s failed: %s", address, reply->error);
    if (session->reader.malformed || reply->health == HEALTH_OK)
        return FAIL(error, "what answers at %s is no profiler: its reply is malformed", address);
    return FAIL(error, "no trace came from %s: %s. The job has ended, or that is not its profiler", address,
                reply->error);
}

// An old jaxlib sends no trace, and writes the file itself. In a container it does so in its own tree.
static bool find_file_written_by_job(const CaptureSession *session, CaptureResult *captured, Error *error) {
    const TraceFile *file = &session->file;
    const CapturePlan *plan = session->plan;
    const char *name = file->path + strlen(CAPTURE_FOLDER);
    Path inside = procfs_path(plan->request.root, "/proc/%d/root%s%s", plan->subject.pid, file->root, name);
    struct stat status;
    bool is_here = stat(file->path, &status) == 0;
    bool exists = is_here || stat(inside.text, &status) == 0;
    if (!exists && session->reader.empty_trace)
        return FAIL(error, "the job recorded nothing: no op began and ended within the capture. If it is at work, "
                           "try a longer --duration; else see where it waits: tputop stacks");
    if (!exists)
        return FAIL(error,
                    "the job sent no trace. A jaxlib before 0.7 writes it on its own host instead: copy %s%s from "
                    "there, and open it with tputop profile",
                    file->root, name);
    if (!status.st_size)
        return FAIL(error, "the job wrote an empty trace, as it does when one overflows; try a shorter --duration");
    TEXT_SET(captured->path, is_here ? file->path : inside.text);
    if (!is_here)
        notes_add(&captured->notes, "the job wrote the trace inside its container: copy it out before the job ends");
    return true;
}

// The user may have taken long to say yes, and the port may be another process's by now.
static bool plan_still_holds(const CapturePlan *plan, Error *error) {
    const JobProcess *subject = &plan->subject;
    if (!subject->pid)
        return true;
    CaptureRequest request = plan->request;
    request.pid = subject->pid;
    CapturePlan now;
    if (capture_plan(&request, &now, error)) {
        bool same_process = now.subject.pid == subject->pid && now.subject.started_s == subject->started_s;
        if (same_process && now.address.port == plan->address.port)
            return true;
    }
    return FAIL(error, "nothing was captured: process %d has ended, paused or closed its profiler meanwhile",
                subject->pid);
}

// Captures into a file that is open. Whatever part of a trace has come is kept.
static bool capture_into_file(CaptureSession *session, CaptureResult *captured, Error *error) {
    if (session->control->stops)
        return FAIL(error, "nothing was captured");
    call_profiler(session);
    bool has_trace = trace_file_finish(&session->file, captured);
    if (!has_trace && session->succeeded)
        return find_file_written_by_job(session, captured, error);
    if (!has_trace)
        return explain_failure(session, error);
    if (!session->file.cut && !reply_is_whole(&session->reader))
        notes_add(&captured->notes, "the reply broke off, so this is only the start of the trace");
    return true;
}

bool capture_run(const CapturePlan *plan, CaptureControl *control, CaptureResult *captured, Error *error) {
    CaptureSession session = {.plan = plan, .control = control};
    *captured = (CaptureResult){0};
    address_spell(&plan->address, session.address, sizeof session.address);
    if (!plan_still_holds(plan, error))
        return false;
    bool ok = trace_file_open(&session.file, plan, error) && capture_into_file(&session, captured, error);
    trace_file_close(&session.file);
    return ok;
}
