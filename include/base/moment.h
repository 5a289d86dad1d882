// A moment of a recording as people name it, and where that is on the recording's own clock.
#pragma once

#include "base/calendar.h"
#include "base/clock.h"

#include <stdbool.h>
#include <time.h>

typedef enum {
    MOMENT_NONE,
    MOMENT_OFFSET,     // "10m"
    MOMENT_BEFORE_END, // "-8h"
    MOMENT_DAILY,      // "03:00", "Fri 03:00" or "Dec 25 03:00"
    MOMENT_DATED,      // "2026-12-24 22:00", "yesterday 22:00" or "8h ago"
} MomentKind;

// Zeroed memory is a moment that was not given.
typedef struct {
    MomentKind kind;
    const char *text;
    int64_t ms;      // the duration, or the fraction of a clock time's second
    int64_t span_ms; // how much time a clock time names: "03:00" names a whole minute
    struct tm day;
    bool of_weekday, of_month_day; // only that much of `day` was given
    ClockReading clock;
    bool has_offset;        // without one, the clock time is local
    double offset_s;        // ahead of UTC
    const char *local_zone; // the name of the local winter or summer time, if that was given
} Moment;

// A part of a recording in which the wall clock does not jump.
typedef struct {
    int64_t first_ms, last_ms, first_wall_ms;
} ClockSpan;

// The text must outlive the moment.
bool moment_parse(const char *text, Moment *moment);
// Finds a clock time's latest occurrence before `before_ms`. One that the wall clock jumped over is at the jump.
bool moment_locate(const Moment *moment, const ClockSpan *clock_spans, int clock_span_count, int64_t before_ms,
                   int64_t *at_ms);
// Gives the earliest and the latest time that the wall clock showed.
void moment_wall_range(const ClockSpan *clock_spans, int clock_span_count, int64_t *earliest_ms, int64_t *latest_ms);
