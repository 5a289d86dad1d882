#include "base/units.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/mem.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DURATION_LIMIT_MS (3650 * DAY_MS)
#define DURATION_DIGIT_LIMIT 20

static bool is_plural(const char *name, size_t length) {
    return length > 2 && strncasecmp(name + length - 1, "s", 1) == 0 && strncasecmp(name, "ms", 2) != 0;
}

// The length of a unit of time, or NaN for a name that is none.
static double unit_ms(const char *name, size_t length) {
    static const struct {
        const char *name;
        int64_t ms;
    } UNITS[] = {{"ms", 1},         {"s", SECOND_MS},    {"sec", SECOND_MS},    {"second", SECOND_MS},
                 {"m", MINUTE_MS},  {"min", MINUTE_MS},  {"minute", MINUTE_MS}, {"h", HOUR_MS},
                 {"hr", HOUR_MS},   {"hour", HOUR_MS},   {"d", DAY_MS},         {"day", DAY_MS},
                 {"w", 7 * DAY_MS}, {"week", 7 * DAY_MS}};
    if (is_plural(name, length))
        length--;
    for (int i = 0; i < COUNT_OF(UNITS); i++)
        if (strlen(UNITS[i].name) == length && strncasecmp(UNITS[i].name, name, length) == 0)
            return (double)UNITS[i].ms;
    return NAN;
}

bool units_parse_duration(const char *text, int64_t *duration_ms) {
    double total_ms = 0;
    const char *at = text;
    do {
        bool is_first = at == text;
        size_t digits = strspn(at, "0123456789.");
        double number;
        if (digits > DURATION_DIGIT_LIMIT || !text_to_number(text_short("%.*s", (int)digits, at).text, &number))
            return false;
        at += digits + strspn(at + digits, " ");
        size_t letters = strcspn(at, "0123456789. ");
        bool is_bare_number = is_first && !*at;
        total_ms += number * (is_bare_number ? SECOND_MS : unit_ms(at, letters));
        at += letters + strspn(at + letters, " ");
    } while (*at);
    if (isnan(total_ms) || total_ms > DURATION_LIMIT_MS)
        return false;
    *duration_ms = llround(total_ms);
    return true;
}

ShortText units_duration(double seconds) {
    long whole = lround(fmax(seconds, 0));
    long minutes = whole / MINUTE_S;
    long hours = whole / HOUR_S;
    if (whole < MINUTE_S)
        return text_short("%lds", whole);
    if (whole < HOUR_S && whole % MINUTE_S == 0)
        return text_short("%ldm", minutes);
    if (whole < HOUR_S)
        return text_short("%ldm %02lds", minutes, whole % MINUTE_S);
    if (whole < DAY_S)
        return text_short("%ldh %02ldm", hours, minutes % 60);
    return text_short("%ldd %02ldh", whole / DAY_S, hours % 24);
}

ShortText units_age(double seconds) {
    // From 99.5 up, a number would be rounded to three digits.
    seconds = fmax(seconds, 0);
    if (seconds < 99.5)
        return text_short("%.0fs", seconds);
    if (seconds < 99.5 * MINUTE_S)
        return text_short("%.0fm", seconds / MINUTE_S);
    if (seconds < 2 * DAY_S)
        return text_short("%.0fh", seconds / HOUR_S);
    return text_short("%.0fd", seconds / DAY_S);
}

ShortText units_percent(double percent) {
    if (isnan(percent))
        return text_short("--");
    if (percent > 0 && percent < 1)
        return text_short("<1%%");
    if (percent > 99 && percent < 100)
        return text_short("99%%");
    return text_short("%ld%%", lround(percent));
}

ShortText units_bytes(double bytes) {
    static const char *const NAMES[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    while (fabs(bytes) >= 1000 && unit < COUNT_OF(NAMES) - 1) {
        bytes /= 1024;
        unit++;
    }
    int decimals = unit > 0 && fabs(bytes) < 100 ? 1 : 0;
    return text_short("%.*f %s", decimals, bytes, NAMES[unit]);
}

// How many decimals give a number three digits. A whole number gets none.
static int decimals_for(double size) {
    if (size >= 100 || size == floor(size))
        return 0;
    return size >= 10 ? 1 : 2;
}

ShortText units_count(double number) {
    static const char *const SUFFIXES[] = {"k", "M", "G", "T"};
    double size = fabs(number);
    bool is_tiny = size > 0 && size < 0.01;
    if (is_tiny || size >= 1e15)
        return text_short("%.2g", number);
    if (size < 1e5)
        return text_short("%.*f", decimals_for(size), number);
    int suffix = 0;
    number /= 1000;
    while (fabs(number) >= 999.5 && suffix < COUNT_OF(SUFFIXES) - 1) {
        number /= 1000;
        suffix++;
    }
    return text_short("%.3g%s", number, SUFFIXES[suffix]);
}

ShortText units_microseconds(double microseconds) {
    if (microseconds < 1e3)
        return text_short("%s us", units_count(microseconds).text);
    if (microseconds < 1e6)
        return text_short("%s ms", units_count(microseconds / 1e3).text);
    return text_short("%s s", units_count(microseconds / 1e6).text);
}

ShortText units_usd(double usd) {
    if (usd > 0 && usd < 0.005)
        return text_short("<$0.01");
    return text_short("$%.*f", usd < 100 ? 2 : 0, usd);
}

ShortText units_iso_time(int64_t wall_ms) {
    time_t seconds = (time_t)(MAX(wall_ms, 0) / SECOND_MS);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    return text_short("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                      parts.tm_hour, parts.tm_min, parts.tm_sec, (int)(MAX(wall_ms, 0) % SECOND_MS));
}

ShortText units_local_time(int64_t wall_ms, bool with_date) {
    time_t seconds = (time_t)(wall_ms / SECOND_MS);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    ShortText clock = text_short("%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
    if (!with_date)
        return clock;
    return text_short("%04d-%02d-%02d %s", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, clock.text);
}

double units_significant(double number, int digits) {
    if (!isnormal(number))
        return round(number);
    double whole_digits = floor(log10(fabs(number))) + 1;
    double decimals = fmin(digits - whole_digits, 15);
    if (decimals < 0)
        return round(number);
    double scale = pow(10, decimals);
    return round(number * scale) / scale;
}
