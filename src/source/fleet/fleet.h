// What a Prometheus server or Cloud Monitoring has last said of a fleet of hosts, and how that becomes a sample.
#pragma once

#include "fleet_hosts.h"

// How often the server gets new samples of one dialect.
typedef struct {
    int64_t spacing_ms; // between two samples of a series
    int64_t fresh_ms;   // how old the newest sample can be when nothing is wrong
} ScrapeTiming;

// The arrays have an element for each dialect.
typedef struct {
    PromAnswers answers[DIALECT_COUNT];
    ScrapeTiming timings[DIALECT_COUNT];
    FleetHosts hosts;
    Source source;
} FleetData;

// Sets a sample's hosts to what the answers say of one moment, which is given on the wall clock and on the run's.
// `past` is true for the history that a run starts with.
void fleet_fill(const FleetData *data, int64_t wall_ms, int64_t at_ms, bool past, Sample *sample);
// The median gap between the last two samples of a series, or 0 if no series has two.
int64_t fleet_spacing_ms(const PromAnswers *answers);
