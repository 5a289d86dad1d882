// Plans a capture: which port may be called, how much may be traced, and what the user is told first.
#include "source/capture.h"

#include "server_hint.h"
#include "server_port.h"
#include "trace_file.h"

#include <stdlib.h>

// A longer trace can overflow the profiler's buffers.
#define LONG_MS (10 * SECOND_MS)
// From jaxlib 0.9 on, tracing the host is safe.
#define SAFE_JAXLIB_MINOR 9

static bool explain_no_server(const JobProcess *job, const char *root, PortSearchFailure failure, Error *error) {
    if (failure.shared_port)
        return FAIL(error,
                    "several processes share the profiler's port %d, and any of them may answer. Start the server in "
                    "only one, or give each a port of its own and name it with --source profiler=HOST:PORT",
                    failure.shared_port);
    if (failure.hidden)
        return FAIL(error,
                    "the ports of process %d cannot be seen by this user: use sudo, or name its profiler with --source "
                    "profiler=HOST:PORT",
                    job->pid);
    return FAIL(error,
                "process %d (%.60s) has no profiler server on a known port (--source profiler=HOST:PORT names "
                "another). %s",
                job->pid, job->command, capture_line_to_add(subject_libraries(job, root).framework, job->command));
}

// Sets the plan's address and subject to the profiler server of the one job that can be meant.
static bool find_server(CapturePlan *plan, JobProcesses *subjects, Error *error) {
    const char *root = plan->request.root;
    if (!subjects_keep_one_job(subjects, error)) {
        TEXT_APPEND(error->text, ", or a profiler with --source profiler=HOST:PORT");
        return false;
    }
    PortSearchFailure failure = {0};
    for (int i = 0; i < subjects->count; i++) {
        int port = capture_find_port(&subjects->items[i], root, &failure);
        if (port) {
            plan->subject = subjects->items[i];
            plan->address = (Address){.host = "localhost", .port = port};
            return true;
        }
    }
    return explain_no_server(&subjects->items[0], root, failure, error);
}

// Sets the subject of an address that the user has named. A local port can be a tunnel to anywhere, so only the process
// that listens there says whose it is.
static void find_listener(CapturePlan *plan, const JobProcesses *subjects) {
    if (!address_is_localhost(&plan->address))
        return;
    bool hidden = false;
    for (int i = 0; i < subjects->count; i++)
        if (subject_listens(&subjects->items[i], plan->request.root, plan->address.port, &hidden))
            plan->subject = subjects->items[i];
}

static bool choose_server(CapturePlan *plan, JobProcesses *subjects, Error *error) {
    const char *named = plan->request.profiler;
    if (!*named || !address_parse(named, JAX_PORT, &plan->address))
        return find_server(plan, subjects, error);
    find_listener(plan, subjects);
    return true;
}

// Before 0.9, tracing the host has crashed or hung the job. A nightly or a release candidate of 0.9.0 comes before it.
static bool is_safe_jaxlib(const char *version) {
    char *rest;
    long major = strtol(version, &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
    if (major > 0 || minor > SAFE_JAXLIB_MINOR)
        return true;
    bool is_prerelease = text_starts(rest, ".0.dev") || text_starts(rest, ".0rc");
    return minor == SAFE_JAXLIB_MINOR && !is_prerelease;
}

static void write_question(CapturePlan *plan) {
    char address[HOST_NAME_SIZE];
    address_spell(&plan->address, address, sizeof address);
    error_set(&plan->target, "%g s from ", (double)plan->request.duration_ms / SECOND_MS);
    if (plan->subject.pid)
        TEXT_APPEND(plan->target.text, "process %d (%.60s) at ", plan->subject.pid, plan->subject.command);
    TEXT_APPEND(plan->target.text, "%s", address);
    error_set(&plan->question, "Capture %s?", plan->target.text);
}

static void write_terms(CapturePlan *plan, const Libraries *libraries) {
    Notes *terms = &plan->terms;
    notes_add(terms,
              "Cost: steps slow down meanwhile, and the job holds the trace in memory. A large trace, up to 2 GB, "
              "can stall it for 20 s or more.");
    notes_add(terms,
              "Risk: if the job starts a trace of its own meanwhile, that call raises an error, which can end it.");
    if (plan->request.duration_ms > LONG_MS)
        notes_add(terms, "Risk: so long a trace can overflow, and lose its TPU ops. A few steps are enough.");
    if (plan->host_tracing)
        notes_add(terms, "The host is traced too, which is known to be safe with its jaxlib %s.", libraries->jaxlib);
    else if (text_equal(libraries->framework, "JAX") && *libraries->jaxlib)
        notes_add(terms,
                  "The host is not traced, so gaps get no cause. Tracing it can crash a jaxlib before 0.9, and the job "
                  "has %s.",
                  libraries->jaxlib);
    else
        notes_add(terms, "The host is not traced, so gaps get no cause. Tracing it can crash a job, and is done only "
                         "where that is known to run jaxlib 0.9 or later.");
    notes_add(terms, "The trace is saved under ./" CAPTURE_FOLDER ". Capturing has not been tried on a real TPU.");
}

bool capture_check_address(const char *text, Error *error) {
    Address address;
    if (text_equal(text, "off") || address_parse(text, JAX_PORT, &address))
        return true;
    return FAIL(error, "\"%.80s\" is not HOST:PORT", text);
}

bool capture_plan(const CaptureRequest *request, CapturePlan *plan, Error *error) {
    const char *root = request->root;
    *plan = (CapturePlan){.request = *request};
    if (text_equal(request->profiler, "off"))
        return FAIL(error, "capturing is turned off, by --source profiler=off or the config file");
    JobProcesses subjects;
    bool found = subjects_find(&subjects, root, request->pid, error) && choose_server(plan, &subjects, error);
    free(subjects.items);
    if (!found)
        return false;
    if (plan->subject.suspended)
        return FAIL(error, "process %d is suspended, and cannot answer. Let it go on: kill -CONT %d", plan->subject.pid,
                    plan->subject.pid);
    Libraries libraries = plan->subject.pid ? subject_libraries(&plan->subject, root) : (Libraries){.framework = ""};
    plan->host_tracing = text_equal(libraries.framework, "JAX") && is_safe_jaxlib(libraries.jaxlib);
    write_question(plan);
    write_terms(plan, &libraries);
    return true;
}
