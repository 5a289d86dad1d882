// Which port may be called, how much may be traced, and what the user is told first.
#include "source/capture.h"

#include "../host/holdings.h"
#include "base/mem.h"
#include "base/units.h"
#include "capturing.h"

#include <stdlib.h>
#include <string.h>

#define JAX_PORT 9999
#define TORCH_XLA_PORT 9012
#define LONG_MS (10 * SECOND_MS)

// How a job's arguments name the port, as in --jax_profiler_port=N.
static const char *const PORT_ARGUMENTS[] = {"profiler_port", "profiler-port"};
// A usual port that one of these names is where the job's peers meet, and a stray call there can end it.
static const char *const PEER_VARIABLES[] = {"MASTER_PORT", "JAX_COORDINATOR_PORT", "JAX_COORDINATOR_ADDRESS",
                                             "MEGASCALE_PORT", "MEGASCALE_COORDINATOR_ADDRESS"};

static int named_port(const Buf *environment, const char *command) {
    for (int i = 0; i < COUNT_OF(PORT_ARGUMENTS); i++) {
        const char *at = strstr(command, PORT_ARGUMENTS[i]);
        at = at ? at + strlen(PORT_ARGUMENTS[i]) : "";
        if ((*at == '=' || *at == ' ') && address_port_at(at + 1))
            return address_port_at(at + 1);
    }
    return address_port_at(procfs_variable(environment, "JAX_PROFILER_SERVER_PORT"));
}

// A number among the arguments that no profiler's option stands before is some other service's.
static bool has_other_use(int port, const Buf *environment, const char *command) {
    for (int i = 0; i < COUNT_OF(PEER_VARIABLES); i++) {
        const char *value = procfs_variable(environment, PEER_VARIABLES[i]),
                   *colon = value ? strrchr(value, ':') : NULL;
        if (address_port_at(colon ? colon + 1 : value) == port)
            return true;
    }
    static const char *const leads[] = {":", "port=", "port ", "listen "};
    for (int i = 0; i < COUNT_OF(leads); i++) {
        const char *at = strstr(command, text_short("%s%d", leads[i], port).text);
        if (at && address_port_at(at + strlen(leads[i])) == port)
            return true;
    }
    return false;
}

// 0 unless the process alone listens on a port that is known to be a profiler's. Sets `shared` to one that it shares.
static int find_port(const JobProcess *subject, const char *root, bool *hidden, int *shared) {
    Buf environment = {0}, words = {0};
    procfs_environment(root, subject->pid, &environment);
    procfs_command(root, subject->pid, &words);
    const char *command = command_from_words(&words);
    bool torch = strstr(subject_libraries(subject, root).framework, "Torch");
    int ports[] = {named_port(&environment, command), torch ? TORCH_XLA_PORT : JAX_PORT,
                   torch ? JAX_PORT : TORCH_XLA_PORT};
    int found = 0;
    for (int i = 0; i < COUNT_OF(ports) && !found; i++) {
        if (!ports[i] || (i && has_other_use(ports[i], &environment, command)))
            continue;
        if (subject_listens(subject, root, ports[i], hidden))
            found = ports[i];
        else if (listeners_shared_by(root, subject->pid, ports[i]))
            *shared = ports[i];
    }
    buf_free(&environment);
    buf_free(&words);
    return found;
}

// No framework can keep its server to this host, so whoever is told to start one is told of that too.
#define OPEN_PORT "The server has no login and listens on every address, so keep its port behind a firewall. "
// Starting the server starts JAX's back end, after which the workers of a slice can no longer join.
#define JAX_LINE "after any jax.distributed.initialize(), and run it again: jax.profiler.start_server(9999)"
#define TORCH_XLA_LINE "import torch_xla.debug.profiler as xp; server = xp.start_server(9012)"

const char *capture_line_to_add(const char *framework, const char *command) {
    if (strcasestr(command, "vllm"))
        return OPEN_PORT "Start vLLM with: USE_JAX_PROFILER_SERVER=True";
    if (text_equal(framework, "JAX"))
        return OPEN_PORT "Add this line near the job's start, " JAX_LINE;
    if (text_equal(framework, "PyTorch/XLA"))
        return OPEN_PORT
            "Add this line near the job's start, keep the variable alive, and run it again: " TORCH_XLA_LINE;
    if (text_equal(framework, "TensorFlow"))
        return OPEN_PORT
            "Add this line near the job's start, and run it again: tf.profiler.experimental.server.start(9999)";
    return OPEN_PORT "Add a line near the job's start. In PyTorch/XLA that is `" TORCH_XLA_LINE
                     "`. In JAX put it " JAX_LINE;
}

static bool find_server(CapturePlan *plan, JobProcesses *subjects, const char *root, Error *error) {
    if (!subjects_keep_one_job(subjects, error)) {
        TEXT_APPEND(error->text, ", or a profiler with --source profiler=HOST:PORT");
        return false;
    }
    bool hidden = false;
    int shared = 0;
    for (int i = 0; i < subjects->count; i++) {
        int port = find_port(&subjects->items[i], root, &hidden, &shared);
        if (port) {
            plan->subject = subjects->items[i];
            return address_parse("localhost", port, &plan->address);
        }
    }
    const JobProcess *job = subjects->items;
    if (shared)
        return FAIL(error,
                    "several processes share the profiler's port %d, and any of them may answer. Start the server in "
                    "only one, or give each a port of its own and name it with --source profiler=HOST:PORT",
                    shared);
    if (hidden)
        return FAIL(error,
                    "the ports of process %d cannot be seen by this user: use sudo, or name its profiler with --source "
                    "profiler=HOST:PORT",
                    job->pid);
    return FAIL(error,
                "process %d (%.60s) has no profiler server on a known port (--source profiler=HOST:PORT names "
                "another). %s",
                job->pid, job->command, capture_line_to_add(subject_libraries(job, root).framework, job->command));
}

bool capture_is_local(const Address *address) {
    return text_equal(address->host, "localhost") || text_equal(address->host, "127.0.0.1") ||
           text_equal(address->host, "[::1]");
}

// A local port can be a tunnel to anywhere, so only the process that listens there says whose it is.
static void find_owner(CapturePlan *plan, const JobProcesses *subjects, const char *root) {
    bool hidden = false;
    for (int i = 0; capture_is_local(&plan->address) && i < subjects->count; i++)
        if (subject_listens(&subjects->items[i], root, plan->address.port, &hidden))
            plan->subject = subjects->items[i];
}

// Before 0.9, tracing the host has crashed or hung the job. A nightly of 0.9.0 comes before it.
static bool is_safe_jaxlib(const char *version) {
    char *rest;
    long major = strtol(version, &rest, 10), minor = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
    return major > 0 || minor > 9 || (minor == 9 && !text_starts(rest, ".0.dev") && !text_starts(rest, ".0rc"));
}

static void state_terms(CapturePlan *plan, const Libraries *libraries) {
    char address[HOST_NAME_SIZE];
    address_spell(&plan->address, address, sizeof address);
    error_set(&plan->question, "Capture %g s from ", (double)plan->request.duration_ms / 1000);
    if (plan->subject.pid)
        TEXT_APPEND(plan->question.text, "process %d (%.60s) at ", plan->subject.pid, plan->subject.command);
    TEXT_APPEND(plan->question.text, "%s?", address);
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
    return text_equal(text, "off") || address_parse(text, JAX_PORT, &address) ||
           FAIL(error, "\"%.80s\" is not HOST:PORT", text);
}

bool capture_plan(const CaptureRequest *request, CapturePlan *plan, Error *error) {
    const char *root = request->root;
    *plan = (CapturePlan){.request = *request};
    if (text_equal(request->profiler, "off"))
        return FAIL(error, "capturing is turned off, by --source profiler=off or the config file");
    JobProcesses subjects;
    bool ok = subjects_find(&subjects, root, request->pid, error);
    if (ok && *request->profiler && address_parse(request->profiler, JAX_PORT, &plan->address))
        find_owner(plan, &subjects, root);
    else if (ok)
        ok = find_server(plan, &subjects, root, error);
    free(subjects.items);
    if (!ok)
        return false;
    if (plan->subject.suspended)
        return FAIL(error, "process %d is suspended, and cannot answer. Let it go on: kill -CONT %d", plan->subject.pid,
                    plan->subject.pid);
    Libraries libraries = plan->subject.pid ? subject_libraries(&plan->subject, root) : (Libraries){.framework = ""};
    plan->host_tracing = text_equal(libraries.framework, "JAX") && is_safe_jaxlib(libraries.jaxlib);
    state_terms(plan, &libraries);
    return true;
}
