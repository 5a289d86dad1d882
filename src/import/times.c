// Reads the times in other tools' logs. Their parts come in any order, so a time is walked piece by piece, and
// base/calendar.h reads each piece.
#include "values.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define OFFSET_LIMIT_S (15 * HOUR_S)
#define ELAPSED_LIMIT_S 1e9
// A packed date is one such as 20261225.
#define PACKED_DATE_DIGITS 8

typedef struct {
    char date[TIME_TEXT_SIZE]; // its parts, each followed by a slash
    bool dotted;               // as in 03.04.2026
    ClockReading clock;
    double fraction_s, zone_s;
    char half;            // 'a' or 'p', of a 12-hour clock
    ShortText local_zone; // the name of the local zone's winter or summer time, where it gives that
} TimeParts;

// This and the others that return a text give what follows their piece, or NULL if the piece is not sound.
static const char *take_clock(const char *text, TimeParts *parts, LogTime *time) {
    const char *rest = calendar_read_clock(text, &parts->clock);
    time->clock_parts = parts->clock.has_seconds ? 3 : 2;
    if (!rest)
        return NULL;
    // 14:02.5 is what a spreadsheet leaves of a time: its minutes and seconds.
    if (!parts->clock.has_seconds)
        return *rest == '.' || *rest == ':' ? NULL : rest;
    bool has_fraction = (*rest == '.' || *rest == ',') && isdigit((unsigned char)rest[1]);
    return has_fraction ? calendar_read_fraction(rest + 1, INT_MAX, &parts->fraction_s) : rest;
}

static const char *take_offset(const char *text, TimeParts *parts, LogTime *time) {
    char sign = *text;
    const char *digits = text + 1;
    int length = (int)strspn(digits, DIGITS ":");
    const char *padding = strspn(digits, DIGITS) == 1 ? "0" : "";
    ShortText offset = text_short("%c%s%.*s", sign, padding, length, digits);
    time->zoned = calendar_read_offset(offset.text, &parts->zone_s);
    return time->zoned && fabs(parts->zone_s) < OFFSET_LIMIT_S ? digits + length : NULL;
}

static bool take_zone_name(const char *word, TimeParts *parts, LogTime *time) {
    double offset_s;
    if (calendar_read_zone_name(word, &offset_s)) {
        // An offset that came before the name is the more exact of the two.
        if (!time->zoned)
            parts->zone_s = offset_s;
    } else if (text_equal(word, calendar_local_zone_named(word))) {
        TEXT_SET(parts->local_zone.text, word);
    } else {
        return false;
    }
    time->zoned = true;
    return true;
}

static bool take_word(const char *word, TimeParts *parts, LogTime *time) {
    ShortText stem = text_short("%.3s", word);
    struct tm unused;
    bool says_nothing = words_have(" t at of st nd rd th ", word) || calendar_matches(stem.text, "%a", &unused);
    if (says_nothing)
        return true;
    if (words_have(" am pm ", word)) {
        parts->half = (char)tolower((unsigned char)*word);
        return true;
    }
    bool is_month = calendar_matches(stem.text, "%b", &unused);
    if (is_month) {
        TEXT_APPEND(parts->date, "%s/", stem.text);
        return true;
    }
    if (take_zone_name(word, parts, time))
        return true;
    time->unknown_zone = time->clock_parts && text_ends(word, "T");
    return false;
}

// Takes a clock, a number of the date, an offset, a word, or one character of punctuation.
static const char *take_piece(const char *text, TimeParts *parts, LogTime *time) {
    int digits = (int)strspn(text, DIGITS);
    if (digits) {
        bool starts_clock = digits <= 2 && text[digits] == ':' && !time->clock_parts;
        if (starts_clock)
            return take_clock(text, parts, time);
        if (!*parts->date && text[digits] == '.')
            parts->dotted = true;
        TEXT_APPEND(parts->date, "%.*s/", digits, text);
        return text + digits;
    }
    bool starts_offset = time->clock_parts && strchr("+-", *text) && isdigit((unsigned char)text[1]);
    if (starts_offset)
        return take_offset(text, parts, time);
    int letters = (int)strspn(text, LETTERS);
    if (!letters)
        return text + 1;
    return take_word(text_short("%.*s", letters, text).text, parts, time) ? text + letters : NULL;
}

static bool take_apart(const char *text, TimeParts *parts, LogTime *time) {
    while (*text) {
        // JavaScript spells the zone out, in brackets, after its offset.
        if (*text == '(' && time->zoned)
            return true;
        text = take_piece(text, parts, time);
        if (!text)
            return false;
    }
    return true;
}

// Midnight of the date by the first of the formats that gives a year from 1970 on, or NaN.
static double midnight_by(const char *date, const char *const *formats) {
    for (int i = 0; formats[i]; i++) {
        struct tm day;
        if (calendar_matches(date, formats[i], &day) && day.tm_year >= 70)
            return calendar_midnight(&day);
    }
    return NAN;
}

// Adds the date's midnight to the time.
static CellStatus add_date(const TimeParts *parts, DateOrder order, LogTime *time) {
    static const char *const PLAIN[] = {"%Y/%m/%d/", "%b/%d/%Y/", "%d/%b/%Y/", "%Y/%b/%d/",
                                        "%b/%d/%y/", "%d/%b/%y/", NULL};
    static const char *const PACKED[] = {"%Y%m%d/", NULL};
    static const char *const DAY_FIRST[] = {"%d/%m/%Y/", "%d/%m/%y/", NULL};
    static const char *const MONTH_FIRST[] = {"%m/%d/%Y/", "%m/%d/%y/", NULL};
    bool is_packed = strspn(parts->date, DIGITS) == PACKED_DATE_DIGITS;
    double midnight = midnight_by(parts->date, is_packed ? PACKED : PLAIN);
    if (isnan(midnight)) {
        double by_day = midnight_by(parts->date, DAY_FIRST);
        double by_month = midnight_by(parts->date, MONTH_FIRST);
        if (isnan(by_day) != isnan(by_month)) {
            time->proves = isnan(by_day) ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
            order = time->proves;
        }
        bool has_two_readings = fabs(by_day - by_month) > 0;
        if (has_two_readings && order == DATES_UNKNOWN && !parts->dotted)
            return CELL_AMBIGUOUS;
        midnight = order == DATES_MONTH_FIRST ? by_month : by_day;
    }
    time->seconds += midnight;
    return isnan(midnight) ? CELL_BAD : CELL_OK;
}

// Gives the clock of 20261225T1250 its colons. Any other text is returned as it is.
static const char *unpack_clock(const char *text, char out[TIME_TEXT_SIZE]) {
    if (strspn(text, DIGITS) < PACKED_DATE_DIGITS)
        return text;
    const char *clock = text + PACKED_DATE_DIGITS;
    if (*clock && strchr("T_- ", *clock))
        clock++;
    size_t digits = strspn(clock, DIGITS);
    bool is_packed = digits == 2 || digits == 4 || digits == 6;
    if (!is_packed || clock[digits] == ':')
        return text;
    const char *minutes = digits > 2 ? clock + 2 : "00";
    const char *seconds = digits > 4 ? clock + 4 : "00";
    text_format(out, TIME_TEXT_SIZE, "%.8s %.2s:%.2s:%.2s%s", text, clock, minutes, seconds, clock + digits);
    return out;
}

CellStatus times_read(const char *text, DateOrder order, LogTime *time) {
    char unpacked[TIME_TEXT_SIZE];
    TimeParts parts = {0};
    *time = (LogTime){.of_clock = true};
    if (strlen(text) >= TIME_TEXT_SIZE || !take_apart(unpack_clock(text, unpacked), &parts, time))
        return CELL_BAD;
    if (parts.half)
        parts.clock.hour = parts.clock.hour % 12 + (parts.half == 'p' ? 12 : 0);
    time->seconds = calendar_seconds_of_day(parts.clock) + parts.fraction_s - parts.zone_s;
    time->dated = *parts.date != '\0';
    const char *local_zone = parts.local_zone.text;
    if (!time->dated) {
        // A clock without a date is in the local zone either way.
        if (*local_zone)
            time->zoned = false;
        return time->clock_parts ? CELL_OK : CELL_BAD;
    }
    CellStatus status = add_date(&parts, order, time);
    if (status == CELL_OK && *local_zone)
        time->seconds = calendar_local_moment_in(time->seconds, local_zone);
    return time->seconds < TIME_LIMIT_S ? status : CELL_BAD;
}

bool times_read_elapsed(const char *text, LogTime *time) {
    *time = (LogTime){0};
    double days = 0;
    size_t digits = strspn(text, DIGITS);
    bool has_days = digits && (text[digits] == '-' || text_starts(text + digits, " day"));
    if (has_days) {
        days = strtod(text, NULL);
        text += digits + strcspn(text + digits, DIGITS);
    }
    for (;;) {
        int length = (int)strcspn(text, ":");
        double part;
        if (!text_to_number(text_short("%.*s", length, text).text, &part) || part < 0)
            return false;
        time->seconds = time->seconds * 60 + part;
        time->clock_parts++;
        if (!text[length])
            break;
        text += length + 1;
    }
    time->seconds += days * DAY_S;
    return time->clock_parts <= 3 && time->seconds < ELAPSED_LIMIT_S;
}

bool times_read_epoch(const char *text, double *seconds) {
    // From 2001 to 2033 the seconds have ten digits and start with 1. Each finer unit has three digits more.
    size_t digits = strspn(text, DIGITS);
    bool has_shape = *text == '1' && digits >= 10 && digits % 3 == 1;
    if (!has_shape || !text_to_number(text, seconds))
        return false;
    while (*seconds >= LEAST_FINE_COUNT)
        *seconds /= 1000;
    return true;
}

static bool is_time(const char *text, bool may_be_clock_alone) {
    LogTime time;
    double seconds;
    if (times_read(text, DATES_UNKNOWN, &time) == CELL_BAD)
        return time.unknown_zone || times_read_epoch(text, &seconds);
    return time.clock_parts && (time.dated || may_be_clock_alone);
}

static bool starts_word(const char *line, const char *at) {
    return isalnum((unsigned char)*at) && (at == line || strchr(" [=#(", at[-1]));
}

static bool ends_word(const char *after) {
    return isalnum((unsigned char)after[-1]) && strchr(" ])=", *after);
}

const char *times_find_in_line(const char *line, char *out) {
    const char *end = line + strlen(line);
    for (const char *from = line; from < end; from++) {
        if (!starts_word(line, from))
            continue;
        for (const char *to = end; to > from; to--) {
            if (!ends_word(to))
                continue;
            memcpy(out, from, (size_t)(to - from));
            out[to - from] = '\0';
            bool has_every_digit = strpbrk(line, DIGITS) == from && !strpbrk(to, DIGITS);
            if (is_time(out, has_every_digit))
                return from;
        }
    }
    return NULL;
}

void times_note_local(Notes *notes, double seconds) {
    notes_add(notes, "Times without a zone were read as local time, which is %s. For another zone, set TZ.",
              calendar_local_zone_at(seconds));
}
