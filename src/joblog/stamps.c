#include "stamps.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "scan.h"

#include <math.h>

#define MADE_UP_YEAR 2001
// A date may seem this many days ahead of today, by its time zone and by counting 31 days to each month.
#define DAYS_AHEAD_LIMIT 4
// Only at the turn of the year can a date seem this many days behind, and it is then of the next year.
#define NEW_YEARS_EVE_DAYS 370

static const LineStamp NO_STAMP = {.seconds = NAN};

// A part that is missing is 0.
typedef struct {
    int year, month, day;
} StampDate;

typedef struct {
    int hour;
    double past_hour_s;
    double tick_s;   // what its last digit is worth
    const char *end; // the text that follows it
} TimeOfDay;

static int two_digits(const char *at) {
    return (at[0] - '0') * 10 + at[1] - '0';
}

static int four_digits(const char *at) {
    return two_digits(at) * 100 + two_digits(at + 2);
}

static int month_named(const char *at) {
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t month = 0; month < 12; month++)
        if (memcmp(at, names + 3 * month, 3) == 0)
            return (int)month + 1;
    return 0;
}

// Takes a date whose first two parts are a day and a month, in either order. The month is first, as Transformers has
// it, until a date shows otherwise: by a part past 12, by a first part that moves on alone, or by being today's.
static StampDate date_in_order(Calendar *calendar, const char *at, int year) {
    int first = two_digits(at), second = two_digits(at + 3);
    bool first_moved_on = first == calendar->first_part + 1 && second == calendar->second_part;
    bool is_today = first == calendar->today.tm_mday && second == calendar->today.tm_mon + 1 && first != second;
    if (first > 12 || second > 12)
        calendar->day_first = first > 12;
    else
        calendar->day_first |= first_moved_on || is_today || at[2] == '.';
    calendar->first_part = first;
    calendar->second_part = second;
    if (calendar->day_first)
        return (StampDate){.year = year, .month = second, .day = first};
    return (StampDate){.year = year, .month = first, .day = second};
}

// Reads the date beside a time of day that runs from `at` to `end`, with `room` characters before it.
static StampDate date_beside(Calendar *calendar, const char *at, const char *end, long room) {
    // Google's loggers write "I0813 20:01:02", where the letter is the level.
    if (room >= 6 && has_shape(at - 5, "9999 ") && strchr("iwef", at[-6]))
        return (StampDate){.month = two_digits(at - 5), .day = two_digits(at - 3)};
    if (room >= 11 && has_shape(at - 11, "9999_99_99"))
        return (StampDate){.year = four_digits(at - 11), .month = two_digits(at - 6), .day = two_digits(at - 3)};
    if (room >= 11 && has_shape(at - 11, "99_99_9999 "))
        return date_in_order(calendar, at - 11, four_digits(at - 5));
    // In "25/08/13" the order of the three parts is not known.
    if (room >= 6 && has_shape(at - 6, "99_99 ") && (room == 6 || !strchr("/.", at[-7])))
        return date_in_order(calendar, at - 6, 0);
    // Syslog and ctime write "Aug  3 20:01:02", which a year may follow.
    bool may_name_month = room >= 7 && at[-4] == ' ' && has_shape(at - 2, "9 ");
    if (!may_name_month)
        return (StampDate){0};
    StampDate date = {.month = month_named(at - 7), .day = is_digit(at[-3]) ? two_digits(at - 3) : at[-2] - '0'};
    if (has_shape(end, " 9999"))
        date.year = four_digits(end + 1);
    return date;
}

static bool is_valid_date(StampDate date) {
    bool has_month = date.month >= 1 && date.month <= 12;
    return has_month && date.day >= 1 && date.day <= 31;
}

// Any year will do for differences, as long as it turns where the months start again.
static int made_up_year(const Calendar *calendar, StampDate date) {
    if (!calendar->month)
        return MADE_UP_YEAR;
    bool has_turned = date.month < calendar->month - 6;
    return has_turned ? calendar->year + 1 : calendar->year;
}

// Picks the latest year that keeps the date out of the future, give or take a time zone.
static int year_of(Calendar *calendar, StampDate date) {
    if (date.month == calendar->month)
        return calendar->year;
    calendar->year_known = calendar->now_ms != 0;
    if (!calendar->year_known)
        return made_up_year(calendar, date);
    int this_year = calendar->today.tm_year + 1900;
    int days_ahead = (date.month - 1 - calendar->today.tm_mon) * 31 + date.day - calendar->today.tm_mday;
    if (days_ahead > DAYS_AHEAD_LIMIT)
        return this_year - 1;
    return days_ahead <= -NEW_YEARS_EVE_DAYS ? this_year + 1 : this_year;
}

// mktime is slow, so it is asked once for each hour.
static int64_t hour_start_s(Calendar *calendar, StampDate date, int hour, bool utc) {
    int64_t day_key = (date.year * INT64_C(13) + date.month) * 32 + date.day;
    int64_t key = (day_key * 24 + hour) * (utc ? -1 : 1);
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

static bool names_utc(const char *at) {
    if (starts(at, " gmt"))
        return !is_sign(at[4]);
    return (*at == 'z' && !is_letter(at[1])) || starts(at, " utc");
}

// After a space, "+0200" may as well be the line's first figure, so it must be an offset that a zone can have.
static bool is_offset_after_space(const char *at) {
    if (*at != ' ' || !is_sign(at[1]) || !has_shape(at + 2, "9999"))
        return false;
    bool is_possible = two_digits(at + 2) <= 14 && two_digits(at + 4) % 15 == 0;
    return is_possible && strchr(" ]:", at[6]);
}

// Reads the zone that follows a time, in seconds ahead of UTC. Returns NaN for local time.
static double zone_offset_s(const char *at) {
    if (names_utc(at))
        return 0;
    if (is_offset_after_space(at))
        at++;
    bool is_offset = is_sign(*at) && (has_shape(at + 1, "99:99") || has_shape(at + 1, "9999"));
    if (!is_offset)
        return NAN;
    const char *minutes = at[3] == ':' ? at + 4 : at + 3;
    int offset_s = two_digits(at + 1) * HOUR_S + two_digits(minutes) * MINUTE_S;
    return *at == '-' ? -offset_s : offset_s;
}

static LineStamp dated_stamp(Calendar *calendar, StampDate date, TimeOfDay time) {
    if (date.year)
        calendar->year_known = true;
    else
        date.year = year_of(calendar, date);
    calendar->year = date.year;
    calendar->month = date.month;
    double offset_s = zone_offset_s(time.end);
    bool has_zone = !isnan(offset_s);
    double seconds = (double)hour_start_s(calendar, date, time.hour, has_zone) + time.past_hour_s;
    if (has_zone)
        seconds -= offset_s;
    bool is_wall_time = calendar->year_known && seconds > 0;
    return (LineStamp){
        .seconds = seconds, .tick_s = time.tick_s, .wall_ms = is_wall_time ? (int64_t)(seconds * 1000 + 0.5) : 0};
}

// It may as well be a stopwatch, and nothing tells its day, so it gives no wall time.
static LineStamp undated_stamp(Calendar *calendar, TimeOfDay time) {
    double of_day_s = time.hour * HOUR_S + time.past_hour_s;
    bool passed_midnight = of_day_s < calendar->last_of_day_s - DAY_S / 2.0;
    if (passed_midnight)
        calendar->past_days_s += DAY_S;
    calendar->last_of_day_s = of_day_s;
    return (LineStamp){.seconds = calendar->past_days_s + of_day_s, .tick_s = time.tick_s};
}

// Whether no other word leads into the one at `at`, as "remaining" does in "remaining time".
static bool word_stands_alone(const char *text, const char *at) {
    if (at == text || strchr(",|[", at[-1]))
        return true;
    return at[-1] == ' ' && (at - 1 == text || !is_letter(at[-2]));
}

// A time without a date counts at the head of a line, or after "time", "info" or "elapsed". Elsewhere it is likely the
// time left.
static bool is_place_for_undated(const char *text, const char *at) {
    while (at > text && strchr(" [(=:", at[-1]))
        at--;
    long room = at - text;
    if (room < 4)
        return true;
    if (starts(at - 4, "time") || starts(at - 4, "info"))
        return word_stands_alone(text, at - 4);
    return room >= 7 && starts(at - 7, "elapsed");
}

// `at` has the shape "99:99:99", which a fraction and "am" or "pm" may follow.
static TimeOfDay read_time_of_day(const char *at) {
    TimeOfDay time = {.hour = two_digits(at),
                      .past_hour_s = two_digits(at + 3) * MINUTE_S + two_digits(at + 6),
                      .tick_s = 1,
                      .end = at + 8};
    bool has_fraction = (*time.end == '.' || *time.end == ',') && is_digit(time.end[1]);
    for (time.end += has_fraction; has_fraction && is_digit(*time.end); time.end++) {
        time.tick_s *= 0.1;
        time.past_hour_s += (*time.end - '0') * time.tick_s;
    }
    const char *word = skip_spaces(time.end);
    bool names_half_of_day = (starts(word, "am") || starts(word, "pm")) && !is_letter(word[2]);
    if (names_half_of_day && time.hour <= 12) {
        time.hour = time.hour % 12 + (*word == 'p' ? 12 : 0);
        time.end = word + 2;
    }
    return time;
}

void calendar_set_now(Calendar *calendar, int64_t wall_ms) {
    // With no last month, the next stamp has its year worked out again.
    if (wall_ms / HOUR_MS != calendar->now_ms / HOUR_MS) {
        calendar->month = 0;
        localtime_r(&(time_t){wall_ms / SECOND_MS}, &calendar->today);
    }
    calendar->now_ms = wall_ms;
}

LineStamp stamp_of_unix_time(double number) {
    double seconds = number > 1e12 ? number / 1000 : number;
    bool is_plausible = seconds > 1e9 && seconds < 1e10; // from 2001 to 2286
    if (!is_plausible)
        return NO_STAMP;
    return (LineStamp){
        .seconds = seconds, .tick_s = seconds == floor(seconds) ? 1 : 0.001, .wall_ms = llround(seconds * 1000)};
}

LineStamp stamp_find(Calendar *calendar, const char *text) {
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        if (!is_digit(colon[1]) || colon - text < 2)
            continue;
        const char *at = colon - 2;
        bool is_time_of_day = has_shape(at, "99:99:99") && !is_digit(at[8]) && two_digits(at) < 24;
        if (!is_time_of_day)
            continue;
        TimeOfDay time = read_time_of_day(at);
        StampDate date = date_beside(calendar, at, time.end, at - text);
        if (is_valid_date(date))
            return dated_stamp(calendar, date, time);
        bool is_bars_clock = *time.end == '<'; // as in tqdm's "[10:02:03<11:00:00"
        if (!is_bars_clock && is_place_for_undated(text, at))
            return undated_stamp(calendar, time);
    }
    return NO_STAMP;
}
