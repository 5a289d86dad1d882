// A backend is one way to make samples. sampler.c picks one, and passes each call of source/sampler.h on to it.
#pragma once

#include "source/sampler.h"

// Each member does what the sampler's function of that name does. `self` is what `open` has returned.
typedef struct {
    void *(*open)(const SourceOptions *options, Http *http, Error *error);
    void (*tick)(void *self, int64_t at_ms, Wants wants);
    void (*fill)(void *self, Sample *sample);
    void (*close)(void *self);

    // The rest may be NULL, in a backend that has nothing to do for them.
    int64_t (*step)(void *self);
    Readiness (*readiness)(const void *self);
    bool (*backfill)(void *self, int64_t now_ms, Sample *sample);
    bool (*finish)(void *self, bool command_ended);
    int64_t (*calm_until)(const void *self);
    void (*lines)(void *self, OutputRequest request, OutputLines *lines);
    uint32_t (*slice_key)(const void *self);
} Backend;

extern const Backend HOSTS_BACKEND, FLEET_BACKEND, REMOTE_BACKEND, DEMO_BACKEND;
