// Every host that a run has had. Hosts come and go in a fleet, so their places in a sample move; their ids here do not.
#pragma once

#include "model/sample.h"
#include "model/timeline.h"

// Past this many, a host has no id, and is listed only while it is there.
#define ROSTER_LIMIT 100000
#define NO_HOST_ID (-1)

// A device's sums over the whole run.
typedef struct {
    Mean duty, mxu;
    double idle_s, known_s; // its idle time, and the time for which that was measured
    double idle_most_s;     // the highest that `idle_s` has been, for a counter that must never fall
    double hbm_peak_bytes;  // or NaN
} DeviceTotals;

// A host's sums over the whole run.
typedef struct {
    int64_t first_ms, last_ms;
    double covered_s, chip_s;
    double guessed_chip_s;                   // in which each device was taken for a chip
    double unpriced_chip_s, unpriced_idle_s; // billed once a price is known
    double price_usd;                        // the latest known, or NaN
    Mean signals[SIGNAL_COUNT];
    double signal_peaks[SIGNAL_COUNT];
} HostTotals;

// A host of the run. Its totals are as of when it last left the sample; summary_roster brings them up to date.
typedef struct {
    char name[HOST_NAME_SIZE];
    int index; // in the latest sample, or -1
    HostTotals totals;
    DeviceTotals *devices;
    int device_count;
} RosterHost;

// Zeroed memory is empty.
typedef struct {
    RosterHost *members; // by id
    int *by_name;        // the ids, sorted by their hosts' names
    int count, sorted_count;
    uint64_t stamp; // equal in rosters that are equal
} Roster;

// Returns the id of a member with this name, and adds one if there is none. It passes over the ids that are true in
// `taken`, since two hosts may have the same name.
int roster_enrol(Roster *roster, const char *name, const bool *taken);
// Returns a member that the caller may change, and marks the roster as changed.
RosterHost *roster_edit(Roster *roster, int id);
// A member's name, or NULL for NO_HOST_ID.
const char *roster_name(const Roster *roster, int id);
void roster_copy(Roster *to, const Roster *from);
void roster_free(Roster *roster);
