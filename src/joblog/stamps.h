// Finds the time that a line states, and works out the year or the day where its stamp leaves them out.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// A timing must span this many ticks, so that a coarse clock makes it wrong by a tenth at most.
#define TICKS_OF_A_TIMING 10
// The arrival time of a batch of lines may be off by this much.
#define ARRIVAL_TICK_S 0.1

typedef struct {
    double seconds;  // on a clock that is good for differences, or NaN if the line has no stamp
    double tick_s;   // what its last digit is worth
    int64_t wall_ms; // 0 if its day or its year is not known
} LineStamp;

// Remembers what is needed to complete the next stamp. Zeroed memory knows nothing.
typedef struct {
    int64_t now_ms;              // no stamp is much later than this
    struct tm today;             // the same, as a date
    int64_t hour_key, hour_s;    // the last hour that was converted, and its start
    int year, month;             // of the last stamp
    int first_part, second_part; // of the last date that had no name or year before them
    bool day_first;              // in such dates
    bool year_known;             // if not, the year is made up, and stamps give no wall time
    double past_days_s;          // the whole days that stamps without a date have run through
    double last_of_day_s;        // the last such stamp
} Calendar;

void calendar_set_now(Calendar *calendar, int64_t wall_ms);
// Reads seconds or milliseconds since 1970, as JSON lines have them. Any other number is no stamp.
LineStamp stamp_of_unix_time(double number);
// Reads the first stamp in the text.
LineStamp stamp_find(Calendar *calendar, const char *text);
