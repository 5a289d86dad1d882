// The time that a line states.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TICKS_OF_A_TIMING 10 // so that a coarse clock is wrong by a tenth at most
#define ARRIVAL_TICK_S 0.1   // how far the time of a batch of lines may be off

typedef struct {
    double seconds;  // on a clock that is good for differences, or NaN
    double tick_s;   // its resolution
    int64_t wall_ms; // or 0
} LineStamp;

// What stamps leave out. Zeroed memory knows nothing.
typedef struct {
    int64_t now_ms;            // no stamp is much later than this
    int64_t hour_key, hour_s;  // the last hour that was converted, and its start
    int year, month;           // of the last stamp
    bool year_known;           // else it is made up, and stamps give no wall time
    double day_s, last_bare_s; // for stamps without a date
} Calendar;

void calendar_set_now(Calendar *calendar, int64_t wall_ms);
// Seconds or milliseconds since 1970, as JSON lines have them. Any other number is no stamp.
LineStamp stamp_of_unix_time(double number);
// The first stamp in the text.
LineStamp stamp_find(Calendar *calendar, const char *text);
