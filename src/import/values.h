// Numbers and times as people and their tools spell them.
#pragma once

#include "import/input.h"

#define DIGITS "0123456789"
#define NOT_A_TIME "is not a time: use seconds since 1970, or 2026-12-25 14:02:11"
enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S, TIME_TEXT_SIZE = 160 };

// Whether a list such as " am pm " has the word, in any case.
bool words_have(const char *list, const char *word);

typedef enum { CELL_OK, CELL_EMPTY, CELL_AMBIGUOUS, CELL_BAD } CellStatus;

// `decimal` is '.' or ',', or 0 when not known. `proves` is set to the decimal mark that this cell proves, if it does.
// `unit` is set to the size of a unit that follows the number, if one does, or to PERCENT_SIGN.
#define PERCENT_SIGN (-1.0)
CellStatus numbers_read(const char *text, char decimal, char *proves, double *number, double *unit);
// The size of a unit such as "mib", or 0.
double numbers_byte_unit(const char *word);
// The number that ends a name such as "/dev/accel3", or NaN.
double numbers_at_end(const char *text);

typedef struct {
    double seconds; // since 1970 or since midnight, as if in UTC where there is no zone
    bool dated, zoned;
    bool of_clock;    // it was read off a calendar or a clock, and is no count
    int clock_parts;  // 0, 2 or 3
    DateOrder proves; // the order of day and month that this date proves, if it does
    bool unknown_zone;
} LogTime;

// A date, a time of day, or both.
CellStatus times_read(const char *text, DateOrder order, LogTime *time);
// A stopwatch's "02:30", "26:02:30", "1-02:02:30" or "1 day, 2:02:30". Two parts are minutes and seconds.
bool times_read_elapsed(const char *text, LogTime *time);

// When the local clocks showed a time, in seconds since 1970. The two differ in the hour that comes twice as summer
// time ends, and are NaN in the hour that is skipped as it starts.
typedef struct {
    double first, last;
} LocalMoments;

// `shown` is the clocks' reading, as if in UTC.
LocalMoments times_local(double shown);
// Tells the reader that times without a zone were taken as local, and which zone that was at this moment.
void times_note_local(Notes *notes, double seconds);

// Takes seconds, or smaller units, since 1970.
bool times_read_epoch(const char *text, double *seconds);
// Finds the longest run of words that is a time, as in "=== DATE ===" or "Last update: DATE", and copies it to `out`,
// which is as long as the line. NULL for none.
const char *times_find_in_line(const char *line, char *out);
