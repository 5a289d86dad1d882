// The time that a line states.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TICKS_OF_A_TIMING 10 // so that a coarse clock is wrong by a tenth at most
#define ARRIVAL_TICK_S 1     // as often as a log is looked at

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
// The first stamp in the text.
LineStamp stamp_find(Calendar *calendar, const char *text);
