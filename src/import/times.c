// A time is taken apart into its clock, its zone and its date, and strptime reads each.
#include "values.h"

#include "base/mem.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// strptime skips a zone's name without reading it. CST and IST each name several zones, so only TZ can settle them.
static const struct {
    const char *names;
    double hours;
} ZONES[] = {
    {" Z UT UTC GMT WET ", 0},
    {" CET WEST WAT BST ", 1},
    {" CEST EET SAST CAT ", 2},
    {" EEST MSK EAT IDT ", 3},
    {" PKT ", 5},
    {" WIB ICT ", 7},
    {" HKT SGT AWST ", 8},
    {" JST KST ", 9},
    {" ACST ", 9.5},
    {" AEST ", 10},
    {" ACDT ", 10.5},
    {" AEDT ", 11},
    {" NZST ", 12},
    {" NZDT ", 13},
    {" ADT BRT ", -3},
    {" EDT AST ", -4},
    {" EST CDT ", -5},
    {" MDT ", -6},
    {" MST PDT ", -7},
    {" PST AKDT ", -8},
    {" AKST ", -9},
    {" HST ", -10},
};

typedef struct {
    char date[TIME_TEXT_SIZE]; // its parts, each followed by a slash
    bool dotted;               // as in 03.04.2026
    struct tm clock;
    double fraction_s, zone_s;
    char half;            // 'a' or 'p', of a 12-hour clock
    ShortText local_zone; // the name of the local zone's winter or summer time, where it gives that
} TimeParts;

static bool matches(const char *text, const char *format, struct tm *parts) {
    *parts = (struct tm){0};
    const char *end = strptime(text, format, parts);
    return end && !*end;
}

static const char *take_clock(const char *text, TimeParts *parts, LogTime *time) {
    const char *end = strptime(text, "%H:%M:%S", &parts->clock);
    time->clock_parts = end ? 3 : 2;
    if (!end) {
        // 14:02.5 is what a spreadsheet leaves of a time: its minutes and seconds.
        end = strptime(text, "%H:%M", &parts->clock);
        return end && *end != '.' && *end != ':' ? end : NULL;
    }
    if ((*end == '.' || *end == ',') && isdigit((unsigned char)end[1])) {
        int digits = (int)strspn(++end, DIGITS);
        text_to_number(text_short("0.%.*s", digits, end).text, &parts->fraction_s);
        end += digits;
    }
    return end;
}

static const char *take_offset(const char *text, TimeParts *parts, LogTime *time) {
    int length = (int)strspn(text + 1, DIGITS ":");
    const char *padding = strspn(text + 1, DIGITS) == 1 ? "0" : "";
    struct tm zone;
    time->zoned = matches(text_short("%c%s%.*s", *text, padding, length, text + 1).text, "%z", &zone);
    parts->zone_s = (double)zone.tm_gmtoff;
    return time->zoned && fabs(parts->zone_s) < 15 * HOUR_S ? text + 1 + length : NULL;
}

static bool take_zone(const char *word, TimeParts *parts, LogTime *time) {
    int found = 0;
    while (found < COUNT_OF(ZONES) && !words_have(ZONES[found].names, word))
        found++;
    if (found == COUNT_OF(ZONES)) {
        tzset();
        if (!text_equal(word, tzname[0]) && !text_equal(word, tzname[1]))
            return false;
        TEXT_SET(parts->local_zone.text, word);
    } else if (!time->zoned) {
        parts->zone_s = ZONES[found].hours * HOUR_S;
    }
    time->zoned = true;
    return true;
}

static bool take_word(const char *word, TimeParts *parts, LogTime *time) {
    ShortText stem = text_short("%.3s", word);
    struct tm unused;
    if (words_have(" t at of st nd rd th ", word) || matches(stem.text, "%a", &unused))
        return true;
    if (words_have(" am pm ", word)) {
        parts->half = (char)tolower((unsigned char)*word);
    } else if (matches(stem.text, "%b", &unused)) {
        TEXT_APPEND(parts->date, "%s/", stem.text);
    } else if (!take_zone(word, parts, time)) {
        time->unknown_zone = time->clock_parts && text_ends(word, "T");
        return false;
    }
    return true;
}

static bool take_apart(const char *text, TimeParts *parts, LogTime *time) {
    // JavaScript spells the zone out, in brackets, after its offset.
    while (text && *text && !(*text == '(' && time->zoned)) {
        int digits = (int)strspn(text, DIGITS), letters = (int)strspn(text, LETTERS);
        if (digits && digits <= 2 && text[digits] == ':' && !time->clock_parts) {
            text = take_clock(text, parts, time);
        } else if (digits) {
            parts->dotted |= !*parts->date && text[digits] == '.';
            TEXT_APPEND(parts->date, "%.*s/", digits, text);
            text += digits;
        } else if (time->clock_parts && strchr("+-", *text) && isdigit((unsigned char)text[1])) {
            text = take_offset(text, parts, time);
        } else if (letters) {
            text = take_word(text_short("%.*s", letters, text).text, parts, time) ? text + letters : NULL;
        } else {
            text++;
        }
    }
    return text != NULL;
}

// Midnight of the date in the first of the formats that fits, or NaN.
static double midnight_by(const char *date, const char *const *formats) {
    for (struct tm parts; *formats; formats++) {
        if (!matches(date, *formats, &parts) || parts.tm_year < 70)
            continue;
        int day = parts.tm_mday;
        time_t seconds = timegm(&parts);
        return parts.tm_mday == day ? (double)seconds : NAN;
    }
    return NAN;
}

static CellStatus read_date(const TimeParts *parts, DateOrder order, LogTime *time) {
    static const char *const plain[] = {"%Y/%m/%d/", "%b/%d/%Y/", "%d/%b/%Y/", "%Y/%b/%d/",
                                        "%b/%d/%y/", "%d/%b/%y/", NULL};
    static const char *const packed[] = {"%Y%m%d/", NULL};
    static const char *const day_first[] = {"%d/%m/%Y/", "%d/%m/%y/", NULL};
    static const char *const month_first[] = {"%m/%d/%Y/", "%m/%d/%y/", NULL};
    double midnight = midnight_by(parts->date, strspn(parts->date, DIGITS) == 8 ? packed : plain);
    if (isnan(midnight)) {
        double by_day = midnight_by(parts->date, day_first), by_month = midnight_by(parts->date, month_first);
        if (isnan(by_day) != isnan(by_month))
            order = time->proves = isnan(by_day) ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
        if (!order && !parts->dotted && fabs(by_day - by_month) > 0)
            return CELL_AMBIGUOUS;
        midnight = order == DATES_MONTH_FIRST ? by_month : by_day;
    }
    time->seconds += midnight;
    return isnan(midnight) ? CELL_BAD : CELL_OK;
}

// Gives the clock of 20261225T1250 its colons.
static const char *unpack_clock(const char *text, char out[TIME_TEXT_SIZE]) {
    if (strspn(text, DIGITS) < 8)
        return text;
    const char *clock = text + 8 + (text[8] && strchr("T_- ", text[8]));
    size_t digits = strspn(clock, DIGITS);
    if (!digits || digits > 6 || digits % 2 || clock[digits] == ':')
        return text;
    text_format(out, TIME_TEXT_SIZE, "%.8s %.2s:%.2s:%.2s%s", text, clock, digits > 2 ? clock + 2 : "00",
                digits > 4 ? clock + 4 : "00", clock + digits);
    return out;
}

static struct tm local_parts(double seconds) {
    struct tm parts = {.tm_zone = ""};
    localtime_r(&(time_t){(time_t)floor(seconds)}, &parts);
    return parts;
}

LocalMoments times_local(double shown) {
    double offset_before = (double)local_parts(shown - DAY_S).tm_gmtoff;
    double offset_after = (double)local_parts(shown + DAY_S).tm_gmtoff;
    double by_before = shown - offset_before, by_after = shown - offset_after;
    if (offset_before == offset_after)
        return (LocalMoments){by_before, by_before};
    if ((double)local_parts(by_before).tm_gmtoff != offset_before)
        by_before = NAN;
    if ((double)local_parts(by_after).tm_gmtoff != offset_after)
        by_after = NAN;
    return (LocalMoments){fmin(by_before, by_after), fmax(by_before, by_after)};
}

void times_note_local(Notes *notes, double seconds) {
    notes_add(notes, "Times without a zone were read as local time, which is %s. For another zone, set TZ.",
              local_parts(seconds).tm_zone);
}

// NaN if the local clocks never showed this time under that name.
static double in_local_zone(double shown, const char *name) {
    LocalMoments moments = times_local(shown);
    if (isnan(moments.first) || text_equal(local_parts(moments.first).tm_zone, name))
        return moments.first;
    return text_equal(local_parts(moments.last).tm_zone, name) ? moments.last : NAN;
}

CellStatus times_read(const char *text, DateOrder order, LogTime *time) {
    char unpacked[TIME_TEXT_SIZE];
    TimeParts parts = {0};
    *time = (LogTime){.of_clock = true};
    if (strlen(text) >= TIME_TEXT_SIZE || !take_apart(unpack_clock(text, unpacked), &parts, time))
        return CELL_BAD;
    int hour = parts.half ? parts.clock.tm_hour % 12 + (parts.half == 'p' ? 12 : 0) : parts.clock.tm_hour;
    time->seconds = hour * HOUR_S + parts.clock.tm_min * 60 + parts.clock.tm_sec + parts.fraction_s - parts.zone_s;
    time->dated = *parts.date;
    CellStatus cell = time->dated ? read_date(&parts, order, time) : time->clock_parts ? CELL_OK : CELL_BAD;
    if (cell == CELL_OK && time->dated && *parts.local_zone.text)
        time->seconds = in_local_zone(time->seconds, parts.local_zone.text);
    // A clock without a date is in the local zone either way.
    if (!time->dated && *parts.local_zone.text)
        time->zoned = false;
    return time->seconds < 1e10 ? cell : CELL_BAD;
}

bool times_read_elapsed(const char *text, LogTime *time) {
    *time = (LogTime){0};
    double days = 0, part;
    size_t digits = strspn(text, DIGITS);
    if (digits && (text[digits] == '-' || text_starts(text + digits, " day"))) {
        days = strtod(text, NULL);
        text += digits + strcspn(text + digits, DIGITS);
    }
    for (bool more = true; more; time->clock_parts++) {
        int length = (int)strcspn(text, ":");
        if (!text_to_number(text_short("%.*s", length, text).text, &part) || part < 0)
            return false;
        time->seconds = time->seconds * 60 + part;
        more = text[length];
        text += length + more;
    }
    time->seconds += days * DAY_S;
    return time->clock_parts <= 3 && time->seconds < 1e9;
}
