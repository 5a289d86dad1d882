#include "base/moment.h"

#include "base/mem.h"
#include "base/units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

// If the text starts with the word, in any case, returns what follows it. Otherwise returns NULL.
static const char *after_word(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 ? text + length : NULL;
}

static const char *read_named_hour(const char *text, ClockReading *clock) {
    const char *rest = after_word(text, "noon");
    *clock = (ClockReading){.hour = rest ? 12 : 0};
    return rest ? rest : after_word(text, "midnight");
}

// Returns the text that follows the time of day, or NULL if there is none.
static const char *read_clock(const char *text, Moment *moment) {
    ClockReading *clock = &moment->clock;
    text += strspn(text, " ");
    const char *rest = read_named_hour(text, clock);
    if (!rest)
        rest = calendar_read_12_hour_clock(text, clock);
    if (!rest)
        rest = calendar_read_clock(text, clock);
    if (!rest)
        return NULL;
    // The system's clock has no leap seconds.
    clock->second = MIN(clock->second, 59);
    moment->span_ms = clock->has_seconds ? SECOND_MS : MINUTE_MS;
    if (clock->has_seconds && *rest == '.') {
        double fraction_s = 0;
        rest = calendar_read_fraction(rest + 1, 3, &fraction_s);
        moment->ms = llround(fraction_s * SECOND_MS);
    }
    return rest;
}

// Takes the whole text as nothing, UTC, a name of the local zone, or an offset.
static bool read_zone(const char *text, Moment *moment) {
    text += strspn(text, " ");
    if (!*text)
        return true;
    bool is_utc = strcasecmp(text, "UTC") == 0 || strcasecmp(text, "GMT") == 0;
    if (!is_utc && calendar_local_zone_named(text)) {
        moment->local_zone = text;
        return true;
    }
    moment->has_offset = true;
    return is_utc || calendar_read_offset(text, &moment->offset_s);
}

// "8h ago" counts from the present, whenever the recording ends.
static bool read_ago(const char *text, Moment *moment) {
    if (!text_ends(text, " ago"))
        return false;
    ShortText duration = text_short("%.*s", (int)(strlen(text) - strlen(" ago")), text);
    int64_t ago_ms;
    if (!units_parse_duration(duration.text, &ago_ms))
        return false;
    time_t seconds = (clock_wall_ms() - ago_ms) / SECOND_MS;
    const struct tm *then = gmtime_r(&seconds, &moment->day);
    moment->clock = (ClockReading){.hour = then->tm_hour, .minute = then->tm_min, .second = then->tm_sec};
    moment->kind = MOMENT_DATED;
    moment->has_offset = true;
    moment->span_ms = SECOND_MS;
    return true;
}

static const char *read_today_or_yesterday(const char *text, struct tm *day) {
    const char *rest = after_word(text, "yesterday");
    int days_back = rest ? 1 : 0;
    if (!rest)
        rest = after_word(text, "today");
    if (!rest)
        return NULL;
    time_t seconds = clock_wall_ms() / SECOND_MS;
    struct tm now;
    localtime_r(&seconds, &now);
    *day = (struct tm){.tm_year = now.tm_year, .tm_mon = now.tm_mon, .tm_mday = now.tm_mday - days_back};
    // This turns day 0 into the last day of the month before.
    timegm(day);
    return rest;
}

// Reads a date, or a day as reports print it. Returns what follows, or NULL where there is no day.
static const char *read_day(const char *text, Moment *moment) {
    static const struct {
        const char *format;
        bool of_weekday, of_month_day;
    } FORMS[] = {
        {.format = "%Y-%m-%d"},
        {.format = "%Y/%m/%d"},
        {.format = "%b %d", .of_month_day = true},
        {.format = "%d %b", .of_month_day = true},
        {.format = "%a", .of_weekday = true},
    };
    const char *rest = read_today_or_yesterday(text, &moment->day);
    if (rest)
        return rest;
    for (int i = 0; i < COUNT_OF(FORMS); i++) {
        // A day without a year is taken to be in 2000, a leap year, so that Feb 29 is a date.
        struct tm day = {.tm_year = 100, .tm_mday = 1};
        rest = strptime(text, FORMS[i].format, &day);
        if (!rest)
            continue;
        moment->day = day;
        moment->of_weekday = FORMS[i].of_weekday;
        moment->of_month_day = FORMS[i].of_month_day;
        return rest;
    }
    return NULL;
}

// Reads a day, a time of day, or both.
static bool read_day_and_clock(const char *text, Moment *moment) {
    moment->kind = MOMENT_DAILY;
    moment->span_ms = DAY_MS;
    const char *after_day = read_day(text, moment);
    if (after_day) {
        if (!moment->of_weekday && !moment->of_month_day)
            moment->kind = MOMENT_DATED;
        if (isnan(calendar_midnight(&moment->day)))
            return false;
        if (!*after_day)
            return true;
        text = after_day;
        if (*text == 'T' || *text == ',')
            text++;
    }
    const char *zone = read_clock(text, moment);
    return zone && read_zone(zone, moment);
}

bool moment_parse(const char *text, Moment *moment) {
    *moment = (Moment){.kind = MOMENT_BEFORE_END, .text = text};
    if (strcasecmp(text, "now") == 0)
        return true;
    const char *duration = text;
    if (*text == '-')
        duration++;
    else
        moment->kind = MOMENT_OFFSET;
    return units_parse_duration(duration, &moment->ms) || read_ago(text, moment) || read_day_and_clock(text, moment);
}

static int64_t last_wall_ms(const ClockSpan *span) {
    return span->first_wall_ms + span->last_ms - span->first_ms;
}

void moment_wall_range(const ClockSpan *clock_spans, int clock_span_count, int64_t *earliest_ms, int64_t *latest_ms) {
    *earliest_ms = NEVER_MS;
    *latest_ms = 0;
    for (int i = 0; i < clock_span_count; i++) {
        *earliest_ms = MIN(*earliest_ms, clock_spans[i].first_wall_ms);
        *latest_ms = MAX(*latest_ms, last_wall_ms(&clock_spans[i]));
    }
}

// The functions that take this return a time on the recording's clock, or 0 where they find none.
typedef struct {
    const Moment *moment;
    const ClockSpan *spans;
    int span_count;
    int64_t before_ms;
} MomentSearch;

// Finds a wall time in the latest span that holds it. With `with_gaps`, a span also holds the gap that follows it, and
// a minute or a day that began before it did.
static int64_t find_in_spans(const MomentSearch *search, int64_t wall_ms, bool with_gaps) {
    int64_t lead_ms = with_gaps ? search->moment->span_ms - 1 : 0;
    for (int i = search->span_count - 1; i >= 0; i--) {
        const ClockSpan *span = &search->spans[i];
        int64_t at_ms = span->first_ms + MAX(wall_ms - span->first_wall_ms, 0);
        int64_t end_wall_ms = last_wall_ms(span);
        if (with_gaps && i + 1 < search->span_count) {
            const ClockSpan *next = &search->spans[i + 1];
            at_ms = MIN(at_ms, next->first_ms);
            end_wall_ms = MAX(end_wall_ms, next->first_wall_ms);
        }
        bool is_inside = wall_ms + lead_ms >= span->first_wall_ms && wall_ms <= end_wall_ms;
        if (is_inside && at_ms < search->before_ms)
            return at_ms;
    }
    return 0;
}

// A time that was recorded is preferred to one in a gap. `seconds` is NaN for a time that never came.
static int64_t find_wall_time(const MomentSearch *search, double seconds) {
    if (isnan(seconds))
        return 0;
    int64_t wall_ms = (int64_t)seconds * SECOND_MS + search->moment->ms;
    int64_t at_ms = find_in_spans(search, wall_ms, false);
    return at_ms ? at_ms : find_in_spans(search, wall_ms, true);
}

static int64_t find_on_day(const MomentSearch *search, const struct tm *day) {
    const Moment *moment = search->moment;
    double shown = calendar_midnight(day) + calendar_seconds_of_day(moment->clock);
    if (isnan(shown))
        return 0;
    if (moment->has_offset)
        return find_wall_time(search, shown - moment->offset_s);
    if (moment->local_zone)
        return find_wall_time(search, calendar_local_moment_in(shown, moment->local_zone));
    // As summer time ends an hour comes twice, and as it starts one does not come.
    LocalMoments moments = calendar_local_moments(shown);
    int64_t first_ms = find_wall_time(search, moments.first);
    int64_t last_ms = find_wall_time(search, moments.last);
    return MAX(first_ms, last_ms);
}

static bool can_fall_on(const Moment *moment, const struct tm *day) {
    if (moment->of_weekday)
        return day->tm_wday == moment->day.tm_wday;
    if (moment->of_month_day)
        return day->tm_mon == moment->day.tm_mon && day->tm_mday == moment->day.tm_mday;
    return true;
}

static int64_t find_on_latest_day(const MomentSearch *search) {
    int64_t earliest_ms, latest_ms;
    moment_wall_range(search->spans, search->span_count, &earliest_ms, &latest_ms);
    // A day's margin on each side covers every zone.
    for (int64_t day_ms = latest_ms + DAY_MS; day_ms + 2 * DAY_MS >= earliest_ms; day_ms -= DAY_MS) {
        time_t seconds = day_ms / SECOND_MS;
        struct tm day;
        gmtime_r(&seconds, &day);
        int64_t at_ms = can_fall_on(search->moment, &day) ? find_on_day(search, &day) : 0;
        if (at_ms)
            return at_ms;
    }
    return 0;
}

bool moment_locate(const Moment *moment, const ClockSpan *clock_spans, int clock_span_count, int64_t before_ms,
                   int64_t *at_ms) {
    MomentSearch search = {
        .moment = moment, .spans = clock_spans, .span_count = clock_span_count, .before_ms = before_ms};
    *at_ms = 0;
    if (moment->kind == MOMENT_DATED)
        *at_ms = find_on_day(&search, &moment->day);
    else if (moment->kind == MOMENT_DAILY)
        *at_ms = find_on_latest_day(&search);
    return *at_ms != 0;
}
