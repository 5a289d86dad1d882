#include "shared/backend.h"

#include "base/file.h"
#include "base/mem.h"
#include "launch.h"
#include "net/address.h"
#include "shared/polling.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define URL_LIMIT_BYTES 2016
// For a connection to each of a host's sources, a watch on its nodes and a walk through /proc.
#define DESCRIPTORS_NEEDED 6

struct Sampler {
    const Backend *backend;
    void *self;
    WrappedCommand command;
};

// Without them chips and owners would seem not to be there.
static bool check_descriptors(Error *error) {
    int spare[DESCRIPTORS_NEEDED], count = 0;
    while (count < DESCRIPTORS_NEEDED && (spare[count] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(spare[i]);
    return count == DESCRIPTORS_NEEDED ||
           FAIL(error, "too many open files: the limit of %d is too low; raise ulimit -n", file_raise_limit(0));
}

Sampler *sampler_open(const SourceOptions *options, Http *http, Error *error) {
    if (!options->demo && !check_descriptors(error))
        return NULL;
    // The command may be gone by the first sample.
    WrappedCommand command = {.pid = options->kernel_pid ? options->kernel_pid : options->command_pid};
    launch_describe(&command, &(Sample){0});
    const Backend *backend = options->demo ? &DEMO_BACKEND : &HOSTS_BACKEND;
    for (int i = 0; !options->demo && i < options->choice_count; i++)
        if (options->choices[i].kind == SOURCE_PROMQL || options->choices[i].kind == SOURCE_CLOUD)
            backend = &FLEET_BACKEND;
    void *self = backend->open(options, http, error);
    if (!self)
        return NULL;
    Sampler *sampler = mem_alloc(sizeof *sampler);
    *sampler = (Sampler){backend, self, command};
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

bool sampler_finish(Sampler *sampler, bool command_ended) {
    sampler->command.ended = command_ended;
    return sampler->backend->finish && sampler->backend->finish(sampler->self, command_ended);
}

void sampler_close(Sampler *sampler) {
    if (sampler)
        sampler->backend->close(sampler->self);
    free(sampler);
}

bool sampler_check_choice(SourceKind kind, const char *address, Error *error) {
    Address parsed;
    char url[2048];
    if (kind == SOURCE_RUNTIME || kind == SOURCE_AGENT)
        return address_parse(address, RUNTIME_PORT, &parsed) ||
               FAIL(error, "\"%.80s\" is not HOST:PORT or unix:///PATH", address);
    if (kind == SOURCE_CLOUD)
        return (*address && strlen(address) < 100 && *address != '.' &&
                !address[strspn(address, "abcdefghijklmnopqrstuvwxyz0123456789-.:")]) ||
               FAIL(error, "\"%.80s\" is not a Google Cloud project id", address);
    // The address may hold a password, so it is not repeated.
    if (strlen(address) > URL_LIMIT_BYTES)
        return FAIL(error, "the %s address is longer than the limit of %d bytes", SOURCE_KINDS[kind], URL_LIMIT_BYTES);
    return address_to_url(address, PLUGIN_PORT, "", url, sizeof url) ||
           FAIL(error, "the %s address is not an http or https URL", SOURCE_KINDS[kind]);
}
