// Looks in a log's rows, in order of time, for the marks of several loggers that write under one device's name.
#pragma once

#include "log.h"

// The most loggers whose turns are noticed.
#define TURN_LIMIT 4

// What a device's rows so far leave behind.
typedef struct {
    LogRow latest;             // with the figures of the other rows of its poll
    double duties[TURN_LIMIT]; // of that poll and those before it
    long poll_count;
    int64_t gap_ms, burst_gap_ms; // the latest, and the latest that followed a burst
    bool differed;                // the latest two polls
} RecentPolls;

// Pairs of rows that are signs of one thing, and the lines of the first pair.
typedef struct {
    long count;
    uint32_t lines[2];
} RowPairs;

typedef struct {
    RowPairs conflicts, bursts,
        switches; // other figures at one time; at nearly one time; rows of two stretches in turn
    long steps, repeats, crossed_conflicts, uneven_switches;
    double near_change, far_change; // in duty at the switches, since the row before and since the one before that
    double changes[TURN_LIMIT];     // in duty at every step, since each of the polls before
} DuplicateSigns;

// Gives the time since the device's poll before, or 0 where the row is its first or belongs to that poll.
double duplicates_take_row(DuplicateSigns *signs, RecentPolls *recent, const LogRow *row, int64_t gap_ms);
// Refuses a log that surely has several, and adds a note to one that may.
bool duplicates_judge(const DuplicateSigns *signs, Log *log, int interval_ms);
