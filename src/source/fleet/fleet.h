// A Prometheus server or Cloud Monitoring as the source of every host.
#pragma once

#include "fleet_hosts.h"

typedef struct {
    int64_t spacing_ms; // between a series' samples
    int64_t fresh_ms;   // how old a sample can be when nothing is wrong
} ScrapeTiming;

// The arrays have an element for each dialect.
typedef struct {
    PromAnswers answers[DIALECT_COUNT];
    ScrapeTiming timings[DIALECT_COUNT];
    FleetHosts hosts;
    Source source;
} FleetData;

// fleet_fill.c: sets a sample's hosts to what the answers say of a moment.
void fleet_fill(const FleetData *data, int64_t wall_ms, int64_t at_ms, bool past, Sample *sample);
// The median gap between a series' last two samples, or 0 when none has two.
int64_t fleet_spacing_ms(const PromAnswers *answers);
