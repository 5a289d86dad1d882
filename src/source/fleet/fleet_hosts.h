// Groups the series of each dialect by host, and finds which of those hosts are one machine under different labels.
#pragma once

#include "promql.h"

// The ways to name a machine, as bits. Two machines can be told apart only if they are named in the same way.
enum { BY_INSTANCE = 1, BY_NAME = 2, BY_ADDRESS = 4 };
// The number of combinations of those bits.
#define NAMING_SETS 8

// The series that one dialect has of one host.
typedef struct {
    const PromSeries *series;
    int series_count;
    int dialect;
    bool name_shared; // with another host of the dialect, as the workers of different TPUs have the same numbers
    int machine;      // the index of the first entry that is of the same machine, which may be this one
    unsigned namings; // the ways in which any dialect names that machine
} HostSeries;

typedef struct {
    HostSeries *items; // in the order of the dialects
    int count;
} FleetHosts;

// Takes sorted answers, one for each dialect. The result points into their series. Fails on too many hosts or devices.
bool fleet_hosts_find(const PromAnswers *answers, FleetHosts *out, Error *error);
void fleet_hosts_free(FleetHosts *hosts);
