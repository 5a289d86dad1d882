// Places a row's time by the order of the rows in the file. That tells which day and which run it is in, and which side
// of a change of the clocks it is on.
#include "log.h"

#include "base/mem.h"

#include <string.h>
#include <zlib.h>

// A count of seconds that starts below this is no date, not even a spreadsheet's.
#define ELAPSED_START_LIMIT_S 30000
// This is put between two runs, as nothing tells how long it really was.
#define BETWEEN_RUNS_S 0.001

// Reads a time, and learns the order of day and month from it. Returns NULL, or what is wrong with it.
static const char *read_spelled(Log *log, const char *text, LogTime *time) {
    CellStatus status = times_read(text, log->date_order, time);
    if (status == CELL_BAD && time->unknown_zone)
        return "has a zone that tputop does not know, or whose name is ambiguous: set TZ to it, or write an offset "
               "such as "
               "+0200";
    if (status == CELL_BAD)
        return NOT_A_TIME;
    if (time->proves && log->date_order && time->proves != log->date_order)
        return "has its day and month in another order than the dates before it";
    if (status == CELL_AMBIGUOUS && log->reread)
        return "could be day first or month first: pass --date-order dmy or mdy";
    // Dates with dots are read day first until one proves otherwise, so those before it need reading again.
    bool overturns_guess = time->proves == DATES_MONTH_FIRST && !log->date_order;
    if (status == CELL_AMBIGUOUS || overturns_guess)
        log->pass.unsure = true;
    if (time->proves)
        log->date_order = time->proves;
    return NULL;
}

// A stopwatch starts in its first minute, just as a clock may in the first hour. AM, PM or a zone shows a clock.
static bool could_be_stopwatch(const LogPass *pass, const char *text, const LogTime *time) {
    bool is_first = !*pass->spelled_text;
    bool only_digits = !text[strspn(text, DIGITS ":")];
    return is_first && time->seconds < HOUR_S && only_digits;
}

// Puts a time of day on the day that brings it nearest to the time before it.
static double add_nearest_day(LogPass *pass, double time_of_day) {
    double step = time_of_day - pass->time_of_day;
    if (step < -DAY_S / 2.0)
        pass->day_start += DAY_S;
    else if (step > DAY_S / 2.0)
        pass->day_start -= DAY_S;
    pass->time_of_day = time_of_day;
    return time_of_day + pass->day_start;
}

const char *order_read_time(Log *log, const char *text, LogTime *time) {
    LogPass *pass = &log->pass;
    if (*text && text_equal(text, pass->spelled_text)) {
        *time = pass->spelled;
        return NULL;
    }
    const char *fault = read_spelled(log, text, time);
    if (fault)
        return fault;
    if (!time->dated && time->clock_parts == 2) {
        if (could_be_stopwatch(pass, text, time))
            return "could be hours and minutes, or minutes and seconds: add the seconds, or name the column elapsed";
        notes_add(&pass->notes, "Times in two parts were read as hours and minutes.");
    }
    if (!time->dated)
        time->seconds = add_nearest_day(pass, time->seconds);
    pass->spelled = *time;
    TEXT_SET(pass->spelled_text, text);
    return NULL;
}

static bool has_rows(const SeriesTimes *series) {
    return series->stretch != 0;
}

// A time that the local clocks showed twice is the first of the two, unless the device's rows are past that.
static double choose_moment(const SeriesTimes *before, LocalMoments moments) {
    // An hourly logger shows the same time twice in a row.
    bool repeats = moments.first == before->time && before->step > HOUR_S / 2.0;
    bool passed = has_rows(before) && (moments.first < before->time || repeats);
    return passed ? moments.last : moments.first;
}

// Whether a row keeps the logger's pace only if the clocks did not change between it and the row before.
static bool steps_through_change(const SeriesTimes *before, double given, double placed) {
    double given_step = given - before->given;
    double placed_step = placed - before->time;
    if (!has_rows(before) || fabs(given_step) > HOUR_S)
        return false;
    return fabs(given_step - before->step) + 1 < fabs(placed_step - before->step);
}

// Turns a reading of the local clocks into seconds since 1970, and counts the signs that it is no such reading.
static double place_locally(LogPass *pass, const SeriesTimes *before, double given) {
    LocalMoments moments = calendar_local_moments(given);
    if (isnan(moments.first)) {
        pass->has_skipped_hour = true;
        return given;
    }
    double placed = choose_moment(before, moments);
    if (steps_through_change(before, given, placed))
        pass->steps_through_change++;
    if (pass->first_local_time == 0)
        pass->first_local_time = placed;
    return placed;
}

// A run starts where the one before it ended. The first device to reach a run fixes its offset for the others.
static void start_run(LogPass *pass, SeriesTimes *series, double given) {
    if (series->restarts == pass->run_count)
        *APPEND(pass->run_offsets, pass->run_count) = pass->latest_time + BETWEEN_RUNS_S - given;
    series->offset = fmax(pass->run_offsets[series->restarts], series->time + BETWEEN_RUNS_S - given);
    series->restarts++;
}

// Takes a time that is before its device's last, which may be where a count starts again.
static void take_step_back(Log *log, SeriesTimes *series, double given) {
    LogPass *pass = &log->pass;
    pass->steps_back++;
    // A logger may take some seconds more or less to write its first row.
    double slack_s = fmax(series->step, (series->given - series->first_given) / 10);
    bool is_elapsed_count = pass->numeric_times && given < ELAPSED_START_LIMIT_S;
    if (is_elapsed_count && fabs(given - series->first_given) <= slack_s)
        pass->restarts++;
    if (log->runs_appended)
        start_run(pass, series, given);
    series->first_given = given;
}

// A device whose rows begin in a later run is in the same run as the device of its host's latest row.
static void start_series(const LogPass *pass, const LogHost *host, const DeviceEntry *entry, SeriesTimes *series) {
    const SeriesTimes *neighbour = &pass->devices[host->latest_device].series_times[entry->series];
    double given = entry->time.seconds;
    if (host->device_count > 1 && given >= neighbour->given) {
        series->restarts = neighbour->restarts;
        series->offset = neighbour->offset;
    }
    series->first_given = given;
}

// Takes the step to a new time, and starts a stretch where the times turn. Returns whether they moved on without a
// turn.
static bool take_step(LogPass *pass, SeriesTimes *series, double time) {
    if (!has_rows(series)) {
        series->stretch = 1;
        series->time = time;
        return false;
    }
    series->step = time - series->time;
    series->time = time;
    if (series->step == 0 || isnan(series->step))
        return false;
    int direction = series->step > 0 ? 1 : -1;
    bool turns = direction == -series->direction;
    if (turns) {
        series->direction = 0;
        series->stretch++;
        pass->turns++;
        return false;
    }
    series->direction = direction;
    return true;
}

// Pods may have a device one after another. Those that have it at one time, or in turns, are on different hosts.
static void follow_tenant(Log *log, SeriesTimes *series, const char *name, bool time_moved_on) {
    if (!name || !*name || log->tenants_are_hosts)
        return;
    uint32_t tenant = (uint32_t)crc32(0, (const Bytef *)name, (uInt)strlen(name));
    if (!tenant || tenant == series->tenant)
        return;
    bool returns = tenant == series->earlier_tenant || tenant == series->first_tenant;
    if (!series->tenant) {
        series->first_tenant = tenant;
    } else if (returns || !time_moved_on) {
        log->tenants_are_hosts = true;
        log->pass.misread = true;
    }
    series->earlier_tenant = series->tenant;
    series->tenant = tenant;
}

void order_place(Log *log, DeviceEntry *entry) {
    LogPass *pass = &log->pass;
    LogDevice *device = &pass->devices[entry->row.device];
    LogHost *host = pass->hosts[device->host];
    SeriesTimes *series = &device->series_times[entry->series];
    double given = entry->time.seconds;
    if (!has_rows(series))
        start_series(pass, host, entry, series);
    else if (given < series->given)
        take_step_back(log, series, given);
    bool is_local = entry->time.of_clock && !entry->time.zoned && !log->not_local;
    double time = is_local ? place_locally(pass, series, given) : given + series->offset;
    series->given = given;
    bool time_moved_on = take_step(pass, series, time);
    follow_tenant(log, series, entry->tenant, time_moved_on);
    pass->latest_time = fmax(pass->latest_time, time);
    host->latest_device = entry->row.device;
    entry->row.time = time;
    entry->row.stretch = series->stretch;
}

static void note_how_times_were_read(Log *log) {
    LogPass *pass = &log->pass;
    if (log->runs_appended)
        notes_add(&pass->notes, "The times start again: the file was read as %d runs, one after another.",
                  pass->run_count + 1);
    if (log->not_local)
        notes_add(&pass->notes, "The times have no zone, and do not change when the local clocks do, so they were "
                                "read as UTC. For another zone, set TZ.");
    else if (pass->first_local_time != 0)
        times_note_local(&pass->notes, pass->first_local_time);
}

bool order_learn(Log *log) {
    const LogPass *pass = &log->pass;
    note_how_times_were_read(log);
    bool has_learnt_already = log->runs_appended || log->not_local;
    if (has_learnt_already)
        return false;
    bool only_restarts_go_back = pass->restarts && pass->restarts == pass->steps_back;
    log->runs_appended = only_restarts_go_back && log_mostly_ordered(pass, pass->steps_back);
    bool ignores_clock_change = pass->steps_through_change && log_mostly_ordered(pass, pass->turns);
    log->not_local = pass->has_skipped_hour || ignores_clock_change;
    return log->runs_appended || log->not_local;
}
