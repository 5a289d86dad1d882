// Finds the hosts in the families' answers, and which of them are one machine under different labels.
#pragma once

#include "promql.h"

// The ways to name a machine, as bits. Two machines can be told apart only if they share a way.
enum { BY_INSTANCE = 1, BY_NAME = 2, BY_ADDRESS = 4, NAMING_SETS = 8 };

// The series that one family has of one host.
typedef struct {
    const PromSeries *first, *end;
    int dialect;
    bool name_shared; // with another host of the family, as workers of different TPUs have the same numbers
    int machine;      // the same for all sightings of one machine: the position of one of them
    unsigned namings; // the ways in which any family names that machine
} HostSeries;

typedef struct {
    HostSeries *items; // in the order of the dialects
    int count;
} FleetHosts;

// Takes sorted answers, one for each dialect, and points into their series. Refuses too many hosts or devices.
bool fleet_hosts_find(const PromAnswers *answers, FleetHosts *out, Error *error);
void fleet_hosts_free(FleetHosts *hosts);
