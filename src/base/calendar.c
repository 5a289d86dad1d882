#include "base/calendar.h"

#include "base/mem.h"
#include "base/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

// strptime skips a zone's name without reading it. CST and IST each name several zones, so only TZ can settle them.
static const struct {
    const char *name;
    double hours;
} ZONES[] = {
    {"Z", 0},    {"UT", 0},     {"UTC", 0},   {"GMT", 0},     {"WET", 0},   {"CET", 1},   {"WEST", 1},  {"WAT", 1},
    {"BST", 1},  {"CEST", 2},   {"EET", 2},   {"SAST", 2},    {"CAT", 2},   {"EEST", 3},  {"MSK", 3},   {"EAT", 3},
    {"IDT", 3},  {"PKT", 5},    {"WIB", 7},   {"ICT", 7},     {"HKT", 8},   {"SGT", 8},   {"AWST", 8},  {"JST", 9},
    {"KST", 9},  {"ACST", 9.5}, {"AEST", 10}, {"ACDT", 10.5}, {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}, {"ADT", -3},
    {"BRT", -3}, {"EDT", -4},   {"AST", -4},  {"EST", -5},    {"CDT", -5},  {"MDT", -6},  {"MST", -7},  {"PDT", -7},
    {"PST", -8}, {"AKDT", -8},  {"AKST", -9}, {"HST", -10},
};

bool calendar_matches(const char *text, const char *format, struct tm *parts) {
    *parts = (struct tm){0};
    const char *end = strptime(text, format, parts);
    return end && !*end;
}

// Tries each format in turn. Only the first of them has seconds.
static const char *read_clock_by(const char *text, const char *const *formats, int count, ClockReading *clock) {
    for (int i = 0; i < count; i++) {
        struct tm parts = {0};
        const char *rest = strptime(text, formats[i], &parts);
        if (!rest)
            continue;
        *clock = (ClockReading){
            .hour = parts.tm_hour, .minute = parts.tm_min, .second = parts.tm_sec, .has_seconds = i == 0};
        return rest;
    }
    return NULL;
}

const char *calendar_read_clock(const char *text, ClockReading *clock) {
    static const char *const FORMATS[] = {"%H:%M:%S", "%H:%M"};
    return read_clock_by(text, FORMATS, COUNT_OF(FORMATS), clock);
}

const char *calendar_read_12_hour_clock(const char *text, ClockReading *clock) {
    static const char *const FORMATS[] = {"%I:%M:%S %p", "%I:%M %p", "%I %p"};
    return read_clock_by(text, FORMATS, COUNT_OF(FORMATS), clock);
}

const char *calendar_read_fraction(const char *digits, int digit_limit, double *fraction_s) {
    int count = (int)strspn(digits, "0123456789");
    text_to_number(text_short("0.%.*s", MIN(count, digit_limit), digits).text, fraction_s);
    return digits + count;
}

int calendar_seconds_of_day(ClockReading clock) {
    return clock.hour * HOUR_S + clock.minute * MINUTE_S + clock.second;
}

bool calendar_read_offset(const char *text, double *offset_s) {
    struct tm parts;
    if (!calendar_matches(text, "%z", &parts))
        return false;
    *offset_s = (double)parts.tm_gmtoff;
    return true;
}

bool calendar_read_zone_name(const char *name, double *offset_s) {
    for (int i = 0; i < COUNT_OF(ZONES); i++) {
        if (strcasecmp(ZONES[i].name, name) == 0) {
            *offset_s = ZONES[i].hours * HOUR_S;
            return true;
        }
    }
    return false;
}

const char *calendar_local_zone_named(const char *name) {
    tzset();
    for (int i = 0; i < COUNT_OF(tzname); i++)
        if (strcasecmp(name, tzname[i]) == 0)
            return tzname[i];
    return NULL;
}

double calendar_midnight(const struct tm *day) {
    struct tm parts = {.tm_year = day->tm_year, .tm_mon = day->tm_mon, .tm_mday = day->tm_mday};
    time_t seconds = timegm(&parts);
    // timegm moves a day that does not exist into the next month.
    bool exists = parts.tm_mday == day->tm_mday;
    return exists && seconds >= 0 ? (double)seconds : NAN;
}

static struct tm local_parts(double seconds) {
    time_t whole = (time_t)floor(seconds);
    struct tm parts = {.tm_zone = ""};
    localtime_r(&whole, &parts);
    return parts;
}

static double local_offset_s(double seconds) {
    return (double)local_parts(seconds).tm_gmtoff;
}

const char *calendar_local_zone_at(double seconds) {
    return local_parts(seconds).tm_zone;
}

LocalMoments calendar_local_moments(double shown) {
    double offset_before = local_offset_s(shown - DAY_S);
    double offset_after = local_offset_s(shown + DAY_S);
    double by_before = shown - offset_before;
    double by_after = shown - offset_after;
    if (offset_before == offset_after)
        return (LocalMoments){.first = by_before, .last = by_before};
    // The clocks changed within a day, so an offset counts only if it was in force at the moment that it gives.
    if (local_offset_s(by_before) != offset_before)
        by_before = NAN;
    if (local_offset_s(by_after) != offset_after)
        by_after = NAN;
    return (LocalMoments){.first = fmin(by_before, by_after), .last = fmax(by_before, by_after)};
}

double calendar_local_moment_in(double shown, const char *zone_name) {
    LocalMoments moments = calendar_local_moments(shown);
    if (isnan(moments.first))
        return NAN;
    if (strcasecmp(calendar_local_zone_at(moments.first), zone_name) == 0)
        return moments.first;
    if (strcasecmp(calendar_local_zone_at(moments.last), zone_name) == 0)
        return moments.last;
    return NAN;
}
