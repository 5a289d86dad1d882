#include "base/units.h"

#include "base/clock.h"
#include "base/mem.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static double unit_ms(const char *name, size_t length) {
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ms", 1},      {"s", 1e3},       {"sec", 1e3},    {"second", 1e3},   {"m", 60e3},
                 {"min", 60e3},  {"minute", 60e3}, {"h", 3600e3},   {"hr", 3600e3},    {"hour", 3600e3},
                 {"d", 86400e3}, {"day", 86400e3}, {"w", 604800e3}, {"week", 604800e3}};
    // A word may be in the plural.
    length -= length > 2 && strncasecmp(name + length - 1, "s", 1) == 0 && strncasecmp(name, "ms", 2) != 0;
    for (int i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
            return units[i].ms;
    return NAN;
}

bool units_parse_duration(const char *text, int64_t *duration_ms) {
    const double ten_years_ms = 3650 * 86400e3;
    double total_ms = 0;
    for (bool first = true; first || *text; first = false) {
        size_t digits = strspn(text, "0123456789.");
        double number;
        if (digits > 20 || !text_to_number(text_short("%.*s", (int)digits, text).text, &number))
            return false;
        text += digits + strspn(text + digits, " ");
        size_t letters = strcspn(text, "0123456789. ");
        total_ms += number * (first && !*text ? 1000 : unit_ms(text, letters));
        text += letters + strspn(text + letters, " ");
    }
    if (!(total_ms <= ten_years_ms))
        return false;
    *duration_ms = llround(total_ms);
    return true;
}

ShortText units_duration(double seconds) {
    long whole = lround(fmax(seconds, 0));
    if (whole < 60)
        return text_short("%lds", whole);
    if (whole < 3600)
        return whole % 60 ? text_short("%ldm %02lds", whole / 60, whole % 60) : text_short("%ldm", whole / 60);
    if (whole < 86400)
        return text_short("%ldh %02ldm", whole / 3600, whole / 60 % 60);
    return text_short("%ldd %02ldh", whole / 86400, whole / 3600 % 24);
}

ShortText units_age(double seconds) {
    seconds = fmax(seconds, 0);
    if (seconds < 99.5)
        return text_short("%.0fs", seconds);
    if (seconds < 99.5 * 60)
        return text_short("%.0fm", seconds / 60);
    return seconds < 48 * 3600 ? text_short("%.0fh", seconds / 3600) : text_short("%.0fd", seconds / 86400);
}

ShortText units_percent(double percent) {
    if (isnan(percent))
        return text_short("--");
    if (percent > 0 && percent < 1)
        return text_short("<1%%");
    return text_short("%ld%%", percent > 99 && percent < 100 ? 99 : lround(percent));
}

ShortText units_bytes(double bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; fabs(bytes) >= 1000 && unit < COUNT_OF(names) - 1; unit++)
        bytes /= 1024;
    return text_short("%.*f %s", unit && fabs(bytes) < 100 ? 1 : 0, bytes, names[unit]);
}

ShortText units_count(double number) {
    static const char *const suffixes[] = {"k", "M", "G", "T"};
    double size = fabs(number);
    if (size >= 1e15 || (size > 0 && size < 0.01))
        return text_short("%.2g", number);
    if (size < 1e5)
        return text_short("%.*f", size >= 100 || number == floor(number) ? 0 : size >= 10 ? 1 : 2, number);
    int suffix = 0;
    for (number /= 1000; fabs(number) >= 999.5 && suffix < COUNT_OF(suffixes) - 1; suffix++)
        number /= 1000;
    return text_short("%.3g%s", number, suffixes[suffix]);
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
    double scale = isnormal(number) ? pow(10, fmin(digits - 1 - floor(log10(fabs(number))), 15)) : 1;
    return scale >= 1 ? round(number * scale) / scale : round(number);
}
