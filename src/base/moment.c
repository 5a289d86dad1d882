#include "base/moment.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>

static const char *read_clock(const char *text, Moment *moment) {
    static const struct {
        const char *format;
        int64_t span_ms;
    } forms[] = {{"%I:%M:%S %p", SECOND_MS},
                 {"%I:%M %p", MINUTE_MS},
                 {"%I %p", MINUTE_MS},
                 {"%H:%M:%S", SECOND_MS},
                 {"%H:%M", MINUTE_MS}};
    text += strspn(text, " ");
    if (strncasecmp(text, "midnight", 8) == 0 || strncasecmp(text, "noon", 4) == 0) {
        moment->parts.tm_hour = tolower((unsigned char)*text) == 'n' ? 12 : 0;
        moment->span_ms = MINUTE_MS;
        return text + strlen(moment->parts.tm_hour ? "noon" : "midnight");
    }
    for (int i = 0; i < COUNT_OF(forms); i++) {
        struct tm clock = {0};
        const char *rest = strptime(text, forms[i].format, &clock);
        if (!rest)
            continue;
        moment->parts.tm_hour = clock.tm_hour;
        moment->parts.tm_min = clock.tm_min;
        moment->parts.tm_sec = MIN(clock.tm_sec, 59);
        moment->span_ms = forms[i].span_ms;
        if (moment->span_ms == SECOND_MS && *rest == '.')
            for (int unit = 100; isdigit((unsigned char)*++rest); unit /= 10)
                moment->ms += unit * (*rest - '0');
        return rest;
    }
    return NULL;
}

static bool is_universal(const char *zone) {
    return strcasecmp(zone, "UTC") == 0 || strcasecmp(zone, "GMT") == 0;
}

static bool read_zone(const char *text, Moment *moment) {
    text += strspn(text, " ");
    tzset();
    if (*text && (strcasecmp(text, tzname[0]) == 0 || strcasecmp(text, tzname[1]) == 0) && !is_universal(text)) {
        for (int summer = 0; summer <= 1; summer++)
            moment->not_in[summer] = strcasecmp(text, tzname[summer]) != 0;
        return true;
    }
    moment->zoned = *text != '\0';
    if (moment->zoned && !is_universal(text))
        text = strptime(text, "%z", &moment->parts);
    else
        text = "";
    return text && !*text;
}

static bool is_a_date(struct tm parts) {
    int day = parts.tm_mday;
    return timegm(&parts) >= 0 && parts.tm_mday == day;
}

// "8h ago" counts from the present, whenever the recording ends.
static bool read_ago(const char *text, Moment *moment) {
    int64_t ago_ms;
    if (!text_ends(text, " ago") ||
        !units_parse_duration(text_short("%.*s", (int)strlen(text) - 4, text).text, &ago_ms))
        return false;
    gmtime_r(&(time_t){(clock_wall_ms() - ago_ms) / SECOND_MS}, &moment->parts);
    moment->kind = MOMENT_DATED;
    moment->zoned = true;
    moment->span_ms = SECOND_MS;
    return true;
}

static const char *read_near_day(const char *text, struct tm *day) {
    int back = strncasecmp(text, "yesterday", 9) == 0;
    if (!back && strncasecmp(text, "today", 5) != 0)
        return NULL;
    struct tm now;
    localtime_r(&(time_t){clock_wall_ms() / SECOND_MS}, &now);
    *day = (struct tm){.tm_year = now.tm_year, .tm_mon = now.tm_mon, .tm_mday = now.tm_mday - back};
    timegm(day);
    return text + (back ? 9 : 5);
}

// A date, or a day as reports print it. Returns what follows, or NULL where there is no day.
static const char *read_day(const char *text, Moment *moment) {
    static const struct {
        const char *format;
        bool of_weekday, of_month_day;
    } forms[] = {{"%Y-%m-%d", false, false},
                 {"%Y/%m/%d", false, false},
                 {"%b %d", false, true},
                 {"%d %b", false, true},
                 {"%a", true, false}};
    const char *rest = read_near_day(text, &moment->parts);
    for (int i = 0; !rest && i < COUNT_OF(forms); i++) {
        // A leap year, so that Feb 29 is a date.
        struct tm day = {.tm_year = 100, .tm_mday = 1};
        if (!(rest = strptime(text, forms[i].format, &day)))
            continue;
        moment->parts = day;
        moment->of_weekday = forms[i].of_weekday;
        moment->of_month_day = forms[i].of_month_day;
    }
    return rest;
}

bool moment_parse(const char *text, Moment *moment) {
    bool now = strcasecmp(text, "now") == 0;
    *moment = (Moment){.kind = *text == '-' || now ? MOMENT_BEFORE_END : MOMENT_OFFSET, .text = text};
    if (now || units_parse_duration(text + (*text == '-'), &moment->ms) || read_ago(text, moment))
        return true;
    const char *clock = read_day(text, moment);
    moment->kind = clock && !moment->of_weekday && !moment->of_month_day ? MOMENT_DATED : MOMENT_DAILY;
    moment->span_ms = DAY_MS;
    if (clock && !is_a_date(moment->parts))
        return false;
    if (clock && !*clock)
        return true;
    const char *zone = read_clock(clock ? clock + (*clock == 'T' || *clock == ',') : text, moment);
    return zone && read_zone(zone, moment);
}

static int64_t last_wall_ms(const ClockSpan *clock_span) {
    return clock_span->first_wall_ms + clock_span->last_ms - clock_span->first_ms;
}

void moment_wall_range(const ClockSpan *clock_spans, int clock_span_count, int64_t *earliest_ms, int64_t *latest_ms) {
    *earliest_ms = NEVER_MS;
    *latest_ms = 0;
    for (int i = 0; i < clock_span_count; i++) {
        *earliest_ms = MIN(*earliest_ms, clock_spans[i].first_wall_ms);
        *latest_ms = MAX(*latest_ms, last_wall_ms(&clock_spans[i]));
    }
}

typedef struct {
    const Moment *moment;
    const ClockSpan *clock_spans;
    int clock_span_count;
    int64_t before_ms;
} MomentSearch;

// Gives 0 for a time that is outside the recording. A time that was recorded goes before one in a gap.
static int64_t place(const MomentSearch *search, int64_t wall_ms) {
    for (int with_gaps = 0; with_gaps <= 1; with_gaps++)
        for (int i = search->clock_span_count - 1; i >= 0; i--) {
            const ClockSpan *clock_span = &search->clock_spans[i],
                            *next = with_gaps && i + 1 < search->clock_span_count ? clock_span + 1 : NULL;
            int64_t lead_ms = with_gaps ? search->moment->span_ms - 1 : 0;
            int64_t at_ms = clock_span->first_ms + MAX(wall_ms - clock_span->first_wall_ms, 0);
            at_ms = next ? MIN(at_ms, next->first_ms) : at_ms;
            if (wall_ms + lead_ms >= clock_span->first_wall_ms && at_ms < search->before_ms &&
                wall_ms <= MAX(last_wall_ms(clock_span), next ? next->first_wall_ms : 0))
                return at_ms;
        }
    return 0;
}

// As summer time ends an hour comes twice, and as it starts one does not come.
static int64_t place_on_day(const MomentSearch *search, const struct tm *day) {
    const Moment *moment = search->moment;
    int64_t at_ms = 0;
    if ((moment->of_weekday && day->tm_wday != moment->parts.tm_wday) ||
        (moment->of_month_day && (day->tm_mon != moment->parts.tm_mon || day->tm_mday != moment->parts.tm_mday)))
        return 0;
    for (int summer = 0; summer <= 1; summer++) {
        struct tm parts = moment->parts;
        parts.tm_year = day->tm_year;
        parts.tm_mon = day->tm_mon;
        parts.tm_mday = day->tm_mday;
        parts.tm_isdst = summer;
        int64_t seconds = moment->zoned ? timegm(&parts) - moment->parts.tm_gmtoff : mktime(&parts);
        bool exists =
            !moment->not_in[summer] && parts.tm_hour == moment->parts.tm_hour && parts.tm_min == moment->parts.tm_min;
        int64_t placed_ms = exists ? place(search, seconds * SECOND_MS + moment->ms) : 0;
        at_ms = MAX(at_ms, placed_ms);
    }
    return at_ms;
}

bool moment_locate(const Moment *moment, const ClockSpan *clock_spans, int clock_span_count, int64_t before_ms,
                   int64_t *at_ms) {
    MomentSearch search = {moment, clock_spans, clock_span_count, before_ms};
    *at_ms = moment->kind == MOMENT_DATED ? place_on_day(&search, &moment->parts) : 0;
    int64_t earliest_ms, latest_ms;
    moment_wall_range(clock_spans, clock_span_count, &earliest_ms, &latest_ms);
    // A day's margin on each side covers every zone.
    for (int64_t day_ms = latest_ms + DAY_MS;
         moment->kind == MOMENT_DAILY && !*at_ms && day_ms + 2 * DAY_MS >= earliest_ms; day_ms -= DAY_MS) {
        struct tm day;
        *at_ms = place_on_day(&search, gmtime_r(&(time_t){day_ms / SECOND_MS}, &day));
    }
    return *at_ms != 0;
}
