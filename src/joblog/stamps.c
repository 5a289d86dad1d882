#include "stamps.h"

#include "base/clock.h"
#include "scan.h"

#include <math.h>
#include <time.h>

#define DAY_S 86400
#define MADE_UP_YEAR 2001

typedef struct {
    int year, month, day; // 0 where missing
} Date;

static int two(const char *at) {
    return (at[0] - '0') * 10 + at[1] - '0';
}

static int four(const char *at) {
    return two(at) * 100 + two(at + 2);
}

static int month_named(const char *at) {
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t month = 0; month < 12; month++)
        if (memcmp(at, names + 3 * month, 3) == 0)
            return (int)month + 1;
    return 0;
}

// The date beside a time of day that runs from `at` to `end`, with `room` characters before it.
static Date date_beside(const char *at, const char *end, long room) {
    if (room >= 6 && has_shape(at - 5, "9999 ") && strchr("iwef", at[-6]))
        return (Date){0, two(at - 5), two(at - 3)};
    if (room >= 11 && (has_shape(at - 11, "9999-99-99") || has_shape(at - 11, "9999/99/99")))
        return (Date){four(at - 11), two(at - 6), two(at - 3)};
    if (room >= 11 && has_shape(at - 11, "99/99/9999 "))
        return (Date){four(at - 5), two(at - 11), two(at - 8)};
    if (room >= 6 && (has_shape(at - 6, "99-99 ") || has_shape(at - 6, "99/99 ")) && (room == 6 || at[-7] != '/'))
        return (Date){0, two(at - 6), two(at - 3)};
    if (room >= 7 && at[-4] == ' ' && has_shape(at - 2, "9 "))
        return (Date){has_shape(end, " 9999") ? four(end + 1) : 0, month_named(at - 7),
                      is_digit(at[-3]) ? two(at - 3) : at[-2] - '0'};
    return (Date){0};
}

static struct tm local_now(const Calendar *calendar) {
    struct tm now = {0};
    localtime_r(&(time_t){calendar->now_ms / SECOND_MS}, &now);
    return now;
}

// The latest year that keeps the date out of the future, give or take a time zone.
static int year_of(Calendar *calendar, Date date) {
    if (date.month == calendar->month)
        return calendar->year;
    calendar->year_known = calendar->now_ms != 0;
    if (!calendar->year_known)
        return calendar->month ? calendar->year + (date.month < calendar->month - 6) : MADE_UP_YEAR;
    struct tm now = local_now(calendar);
    int days_ahead = (date.month - 1 - now.tm_mon) * 31 + date.day - now.tm_mday;
    return now.tm_year + 1900 - (days_ahead > 4) + (days_ahead <= -370);
}

// mktime is slow, so it is asked once for each hour.
static int64_t hour_start_s(Calendar *calendar, Date date, int hour, bool utc) {
    int64_t key = (((date.year * INT64_C(13) + date.month) * 32 + date.day) * 24 + hour) * 2 + utc;
    if (key != calendar->hour_key) {
        struct tm parts = {.tm_year = date.year - 1900,
                           .tm_mon = date.month - 1,
                           .tm_mday = date.day,
                           .tm_hour = hour,
                           .tm_isdst = -1};
        calendar->hour_key = key;
        calendar->hour_s = utc ? timegm(&parts) : mktime(&parts);
    }
    return calendar->hour_s;
}

// Seconds east of Greenwich, or NaN for local time.
static double zone_s(const char *at) {
    bool names_gmt = starts(at, " gmt") && at[4] != '+' && at[4] != '-';
    if ((*at == 'z' && !is_letter(at[1])) || starts(at, " utc") || names_gmt)
        return 0;
    // After a space it may as well be the line's first figure.
    if (*at == ' ' && at[1] && has_shape(at + 2, "9999") && two(at + 2) <= 14 && two(at + 4) % 15 == 0 &&
        strchr(" ]:", at[6]))
        at++;
    if ((*at != '+' && *at != '-') || !(has_shape(at + 1, "99:99") || has_shape(at + 1, "9999")))
        return NAN;
    return (*at == '-' ? -60 : 60) * (two(at + 1) * 60 + two(at + 3 + (at[3] == ':')));
}

static LineStamp dated(Calendar *calendar, Date date, int hour, double past_s, const char *end) {
    double east_s = zone_s(end);
    if (date.year)
        calendar->year_known = true;
    else
        date.year = year_of(calendar, date);
    calendar->year = date.year;
    calendar->month = date.month;
    double seconds = (double)hour_start_s(calendar, date, hour, !isnan(east_s)) + past_s - (isnan(east_s) ? 0 : east_s);
    return (LineStamp){seconds, .wall_ms = calendar->year_known && seconds > 0 ? (int64_t)(seconds * 1000 + 0.5) : 0};
}

// It may as well be a stopwatch, and nothing tells its day, so it gives no wall time.
static LineStamp bare(Calendar *calendar, double of_day_s) {
    if (of_day_s < calendar->last_bare_s - DAY_S / 2.0)
        calendar->day_s += DAY_S;
    calendar->last_bare_s = of_day_s;
    return (LineStamp){.seconds = calendar->day_s + of_day_s};
}

// A time without a date counts at the head of a line, or as "time=". Elsewhere it is likely the time left.
static bool may_be_bare(const char *text, const char *at) {
    while (at > text && strchr(" [(=:", at[-1]))
        at--;
    long room = at - text;
    if (room < 4)
        return true;
    bool own_word = room == 4 || strchr(",|[", at[-5]) || (at[-5] == ' ' && (room == 5 || !is_letter(at[-6])));
    return (own_word && (starts(at - 4, "time") || starts(at - 4, "info"))) || (room >= 7 && starts(at - 7, "elapsed"));
}

void calendar_set_now(Calendar *calendar, int64_t wall_ms) {
    if (wall_ms / HOUR_MS != calendar->now_ms / HOUR_MS)
        calendar->month = 0;
    calendar->now_ms = wall_ms;
}

LineStamp stamp_of_unix_time(double number) {
    double seconds = number > 1e12 ? number / 1000 : number;
    if (!(seconds > 1e9 && seconds < 1e10))
        return (LineStamp){.seconds = NAN};
    return (LineStamp){
        .seconds = seconds, .tick_s = seconds == floor(seconds) ? 1 : 0.001, .wall_ms = llround(seconds * 1000)};
}

LineStamp stamp_find(Calendar *calendar, const char *text) {
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
        const char *at = colon - 2, *end = colon + 6;
        if (!is_digit(colon[1]) || colon - text < 2 || !has_shape(at, "99:99:99") || is_digit(*end))
            continue;
        int hour = two(at);
        double past_s = two(at + 3) * 60 + two(at + 6), tick_s = 1;
        if ((*end == '.' || *end == ',') && is_digit(end[1]))
            for (end++; is_digit(*end); end++)
                past_s += (*end - '0') * (tick_s *= 0.1);
        Date date = date_beside(at, end, at - text);
        LineStamp stamp;
        if (hour > 23)
            continue;
        if (date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= 31)
            stamp = dated(calendar, date, hour, past_s, end);
        else if (may_be_bare(text, at) && *end != '<')
            stamp = bare(calendar, hour * 3600 + past_s);
        else
            continue;
        stamp.tick_s = tick_s;
        return stamp;
    }
    return (LineStamp){.seconds = NAN};
}
