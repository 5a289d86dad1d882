// Looks in a log's rows, in order of time, for signs that several loggers wrote under one device's name. That happens
// when the logs of several hosts are joined without a host column.
#pragma once

#include "log.h"

// The most loggers whose turns are noticed.
#define TURN_LIMIT 4

// What is remembered of one device's rows so far. A poll is its row, or its rows, of one time.
typedef struct {
    LogRow latest;             // with the figures of the other rows of its poll
    double duties[TURN_LIMIT]; // of that poll and those before it
    long poll_count;
    int64_t gap_ms;       // between the latest two polls
    int64_t burst_gap_ms; // the latest long gap that followed two close polls
    bool differed;        // the latest two polls had different figures
} RecentPolls;

// How many pairs of rows show some sign, and the lines of the first such pair.
typedef struct {
    long count;
    uint32_t lines[2];
} RowPairs;

// The signs in all the devices' rows. A step is from one of a device's polls to its next.
typedef struct {
    long steps;
    long repeats;           // rows that repeat the time and the figures of another
    RowPairs conflicts;     // rows of one time with different figures
    long crossed_conflicts; // those of them that come from different stretches of the file
    RowPairs bursts;        // different figures at nearly one time, between long gaps that keep a steady pace
    RowPairs switches;      // steps from one stretch of the file to another
    long uneven_switches;   // those of them whose gap is unlike the gap before
    // These add up changes in duty. The first two are at the switches, since the poll before and the one before that.
    double near_change, far_change;
    double changes[TURN_LIMIT]; // at every step, since each of the polls before
} DuplicateSigns;

// Returns the seconds since the device's poll before, or 0 where the row is its first or belongs to that poll.
double duplicates_take_row(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms);
// Refuses a log that surely has several loggers, and adds a note to one that may.
bool duplicates_judge(const DuplicateSigns *signs, Log *log, int interval_ms);
