// Takes apart the clocks, zones and dates in a text, and relates the local clocks to UTC. The times that people type
// (moment.h) and those in other tools' logs are both read with these.
#pragma once

#include <stdbool.h>
#include <time.h>

enum { MINUTE_S = 60, HOUR_S = 60 * MINUTE_S, DAY_S = 24 * HOUR_S };

// Whether the whole text fits a format of strptime. `parts` is cleared first.
bool calendar_matches(const char *text, const char *format, struct tm *parts);

typedef struct {
    int hour, minute, second;
    bool has_seconds;
} ClockReading;

// These two return the text that follows the clock, or NULL if the text does not start with one.
// The first reads "14:02" or "14:02:11", and the second "2 pm", "2:02 pm" or "2:02:11 pm".
const char *calendar_read_clock(const char *text, ClockReading *clock);
const char *calendar_read_12_hour_clock(const char *text, ClockReading *clock);
// Reads the digits after a second's decimal mark, of which the first `digit_limit` count. Returns the text that
// follows.
const char *calendar_read_fraction(const char *digits, int digit_limit, double *fraction_s);
int calendar_seconds_of_day(ClockReading clock);

// These two give how far a zone is ahead of UTC: by an offset such as "+0200" or "Z", and by a name such as "CEST".
bool calendar_read_offset(const char *text, double *offset_s);
bool calendar_read_zone_name(const char *name, double *offset_s);
// If `name` is that of the local zone's winter or summer time, in any case, returns the system's spelling of it.
// Otherwise returns NULL.
const char *calendar_local_zone_named(const char *name);

// The start of a day in UTC, in seconds since 1970. It is NaN for an earlier day, and for one such as February 30.
double calendar_midnight(const struct tm *day);

// When the local clocks showed a time, in seconds since 1970. The two differ in the hour that comes twice as summer
// time ends, and are NaN in the hour that is skipped as it starts.
typedef struct {
    double first, last;
} LocalMoments;

// In both, `shown` is the clocks' reading in seconds since 1970, as if it were in UTC.
LocalMoments calendar_local_moments(double shown);
// Picks the moment at which the local zone had that name. It is NaN if there was none.
double calendar_local_moment_in(double shown, const char *zone_name);
// The name of the local zone at a moment, such as "CEST".
const char *calendar_local_zone_at(double seconds);
