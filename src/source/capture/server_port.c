#include "server_port.h"

#include "../host/command.h"
#include "../host/listeners.h"
#include "base/mem.h"
#include "net/address.h"

#include <string.h>

// A job's arguments name the port with one of these, as in --jax_profiler_port=N.
static const char *const PORT_ARGUMENTS[] = {"profiler_port", "profiler-port"};
// A usual port that one of these names is where the job's peers meet.
static const char *const PEER_VARIABLES[] = {"MASTER_PORT", "JAX_COORDINATOR_PORT", "JAX_COORDINATOR_ADDRESS",
                                             "MEGASCALE_PORT", "MEGASCALE_COORDINATOR_ADDRESS"};
// A number that follows one of these in a command is a port.
static const char *const PORT_LEADS[] = {":", "port=", "port ", "listen "};

// The profiler's port as the job's arguments or variables name it, or 0.
static int named_port(const Buf *environment, const char *command) {
    for (int i = 0; i < COUNT_OF(PORT_ARGUMENTS); i++) {
        const char *argument = strstr(command, PORT_ARGUMENTS[i]);
        if (!argument)
            continue;
        const char *separator = argument + strlen(PORT_ARGUMENTS[i]);
        int port = *separator == '=' || *separator == ' ' ? address_port_at(separator + 1) : 0;
        if (port)
            return port;
    }
    return address_port_at(procfs_variable(environment, "JAX_PROFILER_SERVER_PORT"));
}

// The port in a variable that holds PORT or HOST:PORT, or 0.
static int port_in_variable(const Buf *environment, const char *name) {
    const char *value = procfs_variable(environment, name);
    if (!value)
        return 0;
    const char *colon = strrchr(value, ':');
    return address_port_at(colon ? colon + 1 : value);
}

// A port that the job names, and not as its profiler's, is some other service's.
static bool has_other_use(int port, const Buf *environment, const char *command) {
    for (int i = 0; i < COUNT_OF(PEER_VARIABLES); i++)
        if (port_in_variable(environment, PEER_VARIABLES[i]) == port)
            return true;
    for (int i = 0; i < COUNT_OF(PORT_LEADS); i++) {
        const char *at = strstr(command, text_short("%s%d", PORT_LEADS[i], port).text);
        if (at && address_port_at(at + strlen(PORT_LEADS[i])) == port)
            return true;
    }
    return false;
}

static bool listens_alone(const JobProcess *subject, const char *root, int port, PortSearchFailure *failure) {
    if (subject_listens(subject, root, port, &failure->hidden))
        return true;
    if (listeners_shared_by(root, subject->pid, port))
        failure->shared_port = port;
    return false;
}

// Tries the port that the job names, then its framework's usual one, and then the other usual one.
static int choose_port(const JobProcess *subject, const char *root, const Buf *environment, const char *command,
                       PortSearchFailure *failure) {
    int named = named_port(environment, command);
    if (named && listens_alone(subject, root, named, failure))
        return named;
    static const int TORCH_FIRST[] = {TORCH_XLA_PORT, JAX_PORT};
    static const int JAX_FIRST[] = {JAX_PORT, TORCH_XLA_PORT};
    const int *usual = strstr(subject_libraries(subject, root).framework, "Torch") ? TORCH_FIRST : JAX_FIRST;
    for (int i = 0; i < COUNT_OF(JAX_FIRST); i++)
        if (!has_other_use(usual[i], environment, command) && listens_alone(subject, root, usual[i], failure))
            return usual[i];
    return 0;
}

int capture_find_port(const JobProcess *subject, const char *root, PortSearchFailure *failure) {
    Buf environment = {0}, words = {0};
    procfs_environment(root, subject->pid, &environment);
    procfs_command(root, subject->pid, &words);
    int port = choose_port(subject, root, &environment, command_from_words(&words), failure);
    buf_free(&environment);
    buf_free(&words);
    return port;
}
