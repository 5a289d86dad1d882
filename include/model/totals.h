// Sums of time, chip time and cost, over a whole run or over one job.
#pragma once

#include "model/timeline.h"

#define IDLE_BINS 10
#define SPELL_BINS 10
#define LONGEST_SPELLS 8

// Bin 0 holds the idle time inside working windows. Any other bin i holds the spells that last at least SPELL_BIN_S[i].
extern const int SPELL_BIN_S[SPELL_BINS];

// What chip time went on.
typedef enum {
    USE_BUSY,
    USE_WAITING, // idle within working time
    USE_STOPPED,
    USE_STARTING,
    USE_UNUSED,
    USE_UNKNOWN, // the rest, which only a summary fills in
    USE_COUNT
} TimeUse;
extern const char *const USE_NAMES[USE_COUNT];

// A span in which one or more devices did nothing.
typedef struct {
    int64_t from_ms, to_ms;
    int host_id, device, device_count; // the first of them, and how many
} IdleSpell;

typedef struct {
    double covered_s;                     // without holes
    double duty_covered_s, mxu_covered_s; // with a reading from any device
    int holes, most_chips, most_devices, failed_commands;
    Mean duty, mxu, working_duty, hlo_us;
    double chip_s, idle_chip_s, usd, idle_usd, unpriced_chip_s;
    double guessed_chip_s; // in which each device was taken for a chip
    double known_chip_s;   // for which idle time is known
    double use_chip_s[USE_COUNT];
    double idle_bins_s[IDLE_BINS], spell_bins_s[SPELL_BINS];
    IdleSpell longest[LONGEST_SPELLS]; // of those that have ended, longest first
} Totals;

// A use's share of the cost, or NaN. The totals must come from one of the functions in summary.h.
static inline double totals_use_usd(const Totals *totals, TimeUse use) {
    return totals->chip_s > 0 ? totals->usd * totals->use_chip_s[use] / totals->chip_s : totals->usd;
}
