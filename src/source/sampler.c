#include "source/sampler.h"

#include "base/file.h"
#include "base/mem.h"
#include "launch.h"
#include "net/address.h"
#include "shared/backend.h"
#include "shared/polling.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define URL_LIMIT_BYTES 2016
#define PROJECT_ID_LIMIT_BYTES 99
// These are enough for a connection to each of a host's sources, a watch on its nodes and a walk through /proc.
#define DESCRIPTORS_NEEDED 6

struct Sampler {
    const Backend *backend;
    void *self; // the backend's own state
    WrappedCommand command;
};

// Without a few spare descriptors, chips and owners would seem not to be there.
static bool check_descriptors(Error *error) {
    int spare[DESCRIPTORS_NEEDED];
    int count = 0;
    for (; count < DESCRIPTORS_NEEDED; count++) {
        spare[count] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        if (spare[count] < 0)
            break;
    }
    for (int i = 0; i < count; i++)
        close(spare[i]);
    if (count < DESCRIPTORS_NEEDED)
        return FAIL(error, "too many open files: the limit of %d is too low; raise ulimit -n", file_raise_limit(0));
    return true;
}

static const Backend *choose_backend(const SourceOptions *options) {
    if (options->demo)
        return &DEMO_BACKEND;
    if (remote_is_chosen(&options->remote))
        return &REMOTE_BACKEND;
    for (int i = 0; i < options->choice_count; i++)
        if (options->choices[i].kind == SOURCE_PROMQL || options->choices[i].kind == SOURCE_CLOUD)
            return &FLEET_BACKEND;
    return &HOSTS_BACKEND;
}

Sampler *sampler_open(const SourceOptions *options, Http *http, Error *error) {
    if (!options->demo && !check_descriptors(error))
        return NULL;
    // The command is looked at now, as it may be gone by the first sample.
    WrappedCommand command = {.pid = options->kernel_pid ? options->kernel_pid : options->command_pid};
    launch_go_by_name(&command, options->command_program);
    launch_look_at_command(&command);
    const Backend *backend = choose_backend(options);
    void *self = backend->open(options, http, error);
    if (!self)
        return NULL;
    Sampler *sampler = mem_alloc(sizeof *sampler);
    *sampler = (Sampler){.backend = backend, .self = self, .command = command};
    return sampler;
}

void sampler_tick(Sampler *sampler, int64_t at_ms, Wants wants) {
    sampler->backend->tick(sampler->self, at_ms, wants);
}

int64_t sampler_calm_until(const Sampler *sampler) {
    return sampler->backend->calm_until ? sampler->backend->calm_until(sampler->self) : 0;
}

int64_t sampler_step(Sampler *sampler) {
    return sampler->backend->step ? sampler->backend->step(sampler->self) : NEVER_MS;
}

Readiness sampler_readiness(const Sampler *sampler) {
    return sampler->backend->readiness ? sampler->backend->readiness(sampler->self) : READINESS_SETTLED;
}

bool sampler_backfill(Sampler *sampler, int64_t now_ms, Sample *sample) {
    return sampler->backend->backfill && sampler->backend->backfill(sampler->self, now_ms, sample);
}

void sampler_fill(Sampler *sampler, Sample *sample) {
    sampler->backend->fill(sampler->self, sample);
    launch_describe(&sampler->command, sample);
}

void sampler_lines(Sampler *sampler, OutputRequest request, OutputLines *lines) {
    output_lines_reset(lines, LINES_UNKNOWN);
    if (sampler->backend->lines)
        sampler->backend->lines(sampler->self, request, lines);
}

uint32_t sampler_slice_key(const Sampler *sampler) {
    return sampler->backend->slice_key ? sampler->backend->slice_key(sampler->self) : 0;
}

bool sampler_finish(Sampler *sampler, bool command_ended) {
    sampler->command.ended = command_ended;
    return sampler->backend->finish && sampler->backend->finish(sampler->self, command_ended);
}

void sampler_close(Sampler *sampler) {
    if (sampler)
        sampler->backend->close(sampler->self);
    free(sampler);
}

static bool check_grpc_address(const char *address, Error *error) {
    Address parsed;
    if (!address_parse(address, RUNTIME_PORT, &parsed))
        return FAIL(error, "\"%.80s\" is not HOST:PORT or unix:///PATH", address);
    return true;
}

static bool check_project_id(const char *id, Error *error) {
    size_t length = strlen(id);
    bool has_right_length = length > 0 && length <= PROJECT_ID_LIMIT_BYTES;
    bool has_right_characters = strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-.:") == length && *id != '.';
    if (!has_right_length || !has_right_characters)
        return FAIL(error, "\"%.80s\" is not a Google Cloud project id", id);
    return true;
}

// The address may hold a password, so the errors do not repeat it.
static bool check_url(SourceKind kind, const char *address, Error *error) {
    if (strlen(address) > URL_LIMIT_BYTES)
        return FAIL(error, "the %s address is longer than the limit of %d bytes", SOURCE_KINDS[kind], URL_LIMIT_BYTES);
    char url[2048];
    if (!address_to_url(address, PLUGIN_PORT, "", url, sizeof url))
        return FAIL(error, "the %s address is not an http or https URL", SOURCE_KINDS[kind]);
    return true;
}

bool sampler_check_choice(SourceKind kind, const char *address, Error *error) {
    if (kind == SOURCE_RUNTIME || kind == SOURCE_AGENT)
        return check_grpc_address(address, error);
    if (kind == SOURCE_CLOUD)
        return check_project_id(address, error);
    return check_url(kind, address, error);
}
