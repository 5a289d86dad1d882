// Numbers and times as people and their tools spell them.
#pragma once

#include "base/calendar.h"
#include "import/input.h"

#define DIGITS "0123456789"
#define NOT_A_TIME "is not a time: use seconds since 1970, or 2026-12-25 14:02:11"
enum { TIME_TEXT_SIZE = 160 };
// No log is dated this many seconds after 1970. A count from ten times as much up is in milliseconds or a finer unit.
#define TIME_LIMIT_S 1e10
#define LEAST_FINE_COUNT 1e11

// Whether a list such as " am pm " has the word, in any case.
bool words_have(const char *list, const char *word);

// An ambiguous cell has two readings, as 1,234 and 03/04/2026 do.
typedef enum { CELL_OK, CELL_EMPTY, CELL_AMBIGUOUS, CELL_BAD } CellStatus;

#define PERCENT_SIGN (-1.0)
// `decimal` is '.' or ',', or 0 when not known. `proves` is set to the decimal mark that this cell proves, if it does.
// `unit` is set to the size of a unit that follows the number, if one does, or to PERCENT_SIGN.
CellStatus numbers_read(const char *text, char decimal, char *proves, double *number, double *unit);
// The size of a unit such as "mib", or 0.
double numbers_byte_unit(const char *word);
// The number that ends a name such as "/dev/accel3", or NaN.
double numbers_at_end(const char *text);

typedef struct {
    double seconds; // since 1970 or since midnight, as if in UTC where there is no zone
    bool dated, zoned;
    bool of_clock;     // it was read off a calendar or a clock, and is no count
    int clock_parts;   // 2 for "14:02", 3 for "14:02:11", and 0 without a clock
    DateOrder proves;  // the order of day and month that this date proves, if it does
    bool unknown_zone; // it was refused for a word that looks like a zone's name
} LogTime;

// Reads a date, a time of day, or both.
CellStatus times_read(const char *text, DateOrder order, LogTime *time);
// Reads a stopwatch's "02:30", "26:02:30", "1-02:02:30" or "1 day, 2:02:30". Two parts are minutes and seconds.
bool times_read_elapsed(const char *text, LogTime *time);
// Reads seconds, or smaller units, since 1970.
bool times_read_epoch(const char *text, double *seconds);
// Finds the longest run of words that is a time, as in "=== DATE ===" or "Last update: DATE", and copies it to `out`,
// which is as long as the line. Returns where it starts in the line, or NULL.
const char *times_find_in_line(const char *line, char *out);
// Tells the reader that times without a zone were taken as local, and which zone that was at this moment.
void times_note_local(Notes *notes, double seconds);
