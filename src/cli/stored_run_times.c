// Turns the times that the user gives, such as "10m", "-8h" or "03:00", into times on a stored run's own clock.
#include "stored_run.h"

#include "base/mem.h"
#include "base/units.h"

static bool is_clock_time(const Moment *moment) {
    return moment->kind == MOMENT_DAILY || moment->kind == MOMENT_DATED;
}

static bool has_clock_times(const StoredRun *run) {
    return run->timing != TIMING_ELAPSED && run->timing != TIMING_ORDER;
}

static bool has_dates(const StoredRun *run) {
    return run->timing == TIMING_WATCHED || run->timing == TIMING_DATED;
}

bool stored_run_fail_empty(const StoredRun *run, Error *error) {
    if (reader_failed(run->reader, run->path, error))
        return false;
    const char *limit = reader_limit(run->reader);
    if (limit)
        return FAIL(error, "%s holds no samples within %s", run->path, limit);
    return FAIL(error, "%s holds no samples", run->path);
}

bool stored_run_find_end(StoredRun *run, int64_t *last_ms, Error *error) {
    int64_t first_ms, last_wall_ms;
    if (!reader_span(run->reader, &first_ms, last_ms, &last_wall_ms))
        return stored_run_fail_empty(run, error);
    reader_seek(run->reader, 0);
    return !reader_failed(run->reader, run->path, error);
}

static const char *where_outside(const Moment *moment) {
    switch (moment->kind) {
    case MOMENT_OFFSET: return "past its end";
    case MOMENT_BEFORE_END: return "before its start";
    default: return "outside it";
    }
}

static bool fail_outside(StoredRun *run, const Moment *moment, const char *option, int64_t last_ms, Error *error) {
    ShortText length = units_duration((double)(last_ms - run->first_ms) / 1000);
    if (!has_dates(run))
        return FAIL(error, "%s is %s long: --%s %.40s is outside it", run->path, length.text, option, moment->text);
    int span_count;
    const ClockSpan *spans = reader_clock_spans(run->reader, &span_count);
    int64_t earliest_ms, latest_ms;
    moment_wall_range(spans, span_count, &earliest_ms, &latest_ms);
    return FAIL(error, "%s covers %s to %s (%s): --%s %.40s is %s", run->path, units_local_time(earliest_ms, true).text,
                units_local_time(latest_ms, true).text, length.text, option, moment->text, where_outside(moment));
}

// If the time does not occur before `before_ms`, its latest occurrence in the whole run is taken.
static bool locate_clock_time(StoredRun *run, const Moment *moment, int64_t before_ms, int64_t *at_ms) {
    int span_count;
    const ClockSpan *spans = reader_clock_spans(run->reader, &span_count);
    bool found = moment_locate(moment, spans, span_count, before_ms, at_ms) ||
                 moment_locate(moment, spans, span_count, NEVER_MS, at_ms);
    reader_seek(run->reader, 0);
    return found;
}

static bool locate_offset(const StoredRun *run, const Moment *moment, int64_t last_ms, int64_t *at_ms) {
    *at_ms = moment->kind == MOMENT_BEFORE_END ? last_ms - moment->ms : run->first_ms + moment->ms;
    return *at_ms >= run->first_ms && *at_ms <= last_ms;
}

bool stored_run_resolve(StoredRun *run, const Moment *moment, const char *option, int64_t before_ms, int64_t *at_ms,
                        Error *error) {
    if (is_clock_time(moment) && !has_clock_times(run))
        return FAIL(error, "%s has no clock times: give --%s as a time from its start, such as 10m", run->path, option);
    int64_t last_ms;
    if (!stored_run_find_end(run, &last_ms, error))
        return false;
    bool found = is_clock_time(moment) ? locate_clock_time(run, moment, before_ms, at_ms)
                                       : locate_offset(run, moment, last_ms, at_ms);
    if (!found)
        return fail_outside(run, moment, option, last_ms, error);
    return true;
}

// Moves the start of the part forward to a moment. Counting back from the end by more than the run holds is no error,
// and means all of it.
static bool move_start(StoredRun *run, const Moment *moment, const char *option, Error *error) {
    int64_t at_ms = 0;
    if (moment->kind == MOMENT_BEFORE_END) {
        int64_t last_ms;
        if (!stored_run_find_end(run, &last_ms, error))
            return false;
        at_ms = last_ms - moment->ms;
    } else if (moment->ms != 0 || is_clock_time(moment)) {
        if (!stored_run_resolve(run, moment, option, run->to_ms, &at_ms, error))
            return false;
    }
    run->from_ms = MAX(run->from_ms, at_ms);
    return true;
}

// An offset past the end of the run is no error.
static bool move_end(StoredRun *run, const Moment *to, Error *error) {
    if (to->kind == MOMENT_NONE)
        return true;
    if (to->kind != MOMENT_OFFSET)
        return stored_run_resolve(run, to, "to", NEVER_MS, &run->to_ms, error);
    run->to_ms = run->first_ms + to->ms;
    return true;
}

bool stored_run_choose_part(StoredRun *run, const Options *options, Error *error) {
    run->from_ms = run->first_ms;
    run->to_ms = NEVER_MS;
    bool asks_for_part = options->from.kind || options->at.kind || options->to.kind;
    if (asks_for_part && run->timing == TIMING_ORDER)
        return FAIL(error, "%s states no times, so no part of it can be chosen", run->path);
    // The end is found first, so that "--from 22:00 --to 03:00" crosses midnight.
    if (!move_end(run, &options->to, error) || !move_start(run, &options->from, "from", error))
        return false;
    if (run->to_ms <= run->from_ms)
        return FAIL(error, "--to must be later than %s", options->from.kind ? "--from" : "the start");
    return move_start(run, &options->at, "at", error);
}
