// A way to make samples. sampler.c picks one, and passes each call of sampler.h on to it.
#pragma once

#include "source/sampler.h"

typedef struct {
    void *(*open)(const SourceOptions *options, Http *http, Error *error);
    void (*tick)(void *self, int64_t at_ms, Wants wants);
    int64_t (*step)(void *self);                                  // or NULL
    Readiness (*readiness)(const void *self);                     // or NULL when it never waits
    bool (*backfill)(void *self, int64_t now_ms, Sample *sample); // or NULL
    void (*fill)(void *self, Sample *sample);
    void (*close)(void *self);
    bool (*finish)(void *self, bool command_ended); // or NULL
    int64_t (*calm_until)(const void *self);        // or NULL
} Backend;

extern const Backend HOSTS_BACKEND, FLEET_BACKEND, DEMO_BACKEND;
