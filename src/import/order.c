// What the order of rows in the file says of their times: which day, which run, and which side of a change of clocks.
#include "log.h"

#include "base/mem.h"

#include <string.h>
#include <zlib.h>

// A count of seconds that starts below this is no date, not even a spreadsheet's.
#define ELAPSED_START_LIMIT_S 30000

static const char *read_spelled(Log *log, const char *text, LogTime *time) {
    CellStatus cell = times_read(text, log->date_order, time);
    if (cell == CELL_BAD)
        return time->unknown_zone ? "has a zone that tputop does not know, or that names several: set TZ to it, or "
                                    "write an offset such as +0200"
                                  : NOT_A_TIME;
    if (time->proves && log->date_order && time->proves != log->date_order)
        return "has its day and month in another order than the dates before it";
    if (cell == CELL_AMBIGUOUS && log->reread)
        return "could be day first or month first: pass --date-order dmy or mdy";
    // Dates with dots are read day first until one proves otherwise, so those before it need reading again.
    log->pass.unsure |= cell == CELL_AMBIGUOUS || (time->proves == DATES_MONTH_FIRST && !log->date_order);
    log->date_order = time->proves ? time->proves : log->date_order;
    return NULL;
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
    if (!time->dated) {
        // A stopwatch starts in its first minute, just as a clock may in the first hour. AM, PM or a zone settles it.
        bool starts_near_zero = !*pass->spelled_text && time->seconds < HOUR_S;
        bool only_digits = !text[strspn(text, DIGITS ":")];
        if (time->clock_parts == 2 && starts_near_zero && only_digits)
            return "could be hours and minutes, or minutes and seconds: add the seconds, or name the column elapsed";
        if (time->clock_parts == 2)
            notes_add(&log->pass.notes, "Times in two parts were read as hours and minutes.");
        double step = time->seconds - pass->time_of_day;
        pass->day_start += step < -DAY_S / 2.0 ? DAY_S : step > DAY_S / 2.0 ? -DAY_S : 0;
        pass->time_of_day = time->seconds;
        time->seconds += pass->day_start;
    }
    pass->spelled = *time;
    TEXT_SET(pass->spelled_text, text);
    return NULL;
}

// A time that the local clocks showed twice is the first of the two, unless the device's rows are past that.
static double choose_moment(const SeriesTimes *before, LocalMoments moments) {
    // An hourly logger shows the same time twice in a row.
    bool repeats = moments.first == before->time && before->step > HOUR_S / 2.0;
    bool passed = before->stretch && (moments.first < before->time || repeats);
    return passed ? moments.last : moments.first;
}

// Whether a row keeps the logger's pace only if the clocks did not change between it and the row before.
static bool steps_through_change(const SeriesTimes *before, double given, double placed) {
    double given_step = given - before->given, placed_step = placed - before->time;
    if (!before->stretch || fabs(given_step) > HOUR_S)
        return false;
    return fabs(given_step - before->step) + 1 < fabs(placed_step - before->step);
}

static double place_locally(LogPass *pass, const SeriesTimes *before, double given) {
    LocalMoments moments = calendar_local_moments(given);
    if (isnan(moments.first)) {
        pass->has_skipped_hour = true;
        return given;
    }
    double placed = choose_moment(before, moments);
    pass->steps_through_change += steps_through_change(before, given, placed);
    if (pass->first_local_time == 0)
        pass->first_local_time = placed;
    return placed;
}

// A run starts where the one before it ended, as nothing tells how long it was between them.
static void start_run(LogPass *pass, SeriesTimes *progression, double given) {
    const double moment_s = 0.001;
    if (progression->restarts == pass->run_count)
        *APPEND(pass->run_offsets, pass->run_count) = pass->latest_time + moment_s - given;
    progression->offset = fmax(pass->run_offsets[progression->restarts++], progression->time + moment_s - given);
}

static void count_step(LogPass *pass, const SeriesTimes *before, const LogTime *time) {
    double given = time->seconds;
    if (given >= before->given)
        return;
    pass->steps_back++;
    // A logger may take some seconds more or less to write its first row.
    double slack_s = fmax(before->step, (before->given - before->first_given) / 10);
    pass->restarts +=
        pass->numeric_times && given < ELAPSED_START_LIMIT_S && fabs(given - before->first_given) <= slack_s;
}

// Pods may have a device one after another. Those that have it at one time, or in turns, are on different hosts.
static void follow_tenant(Log *log, SeriesTimes *progression, const char *name, bool advances) {
    uint32_t tenant = name && *name ? (uint32_t)crc32(0, (const Bytef *)name, (uInt)strlen(name)) : 0;
    if (!tenant || tenant == progression->tenant || log->tenants_are_hosts)
        return;
    bool returns = tenant == progression->earlier_tenant || tenant == progression->first_tenant;
    if (progression->tenant && (returns || !advances))
        log->tenants_are_hosts = log->pass.misread = true;
    progression->first_tenant = progression->tenant ? progression->first_tenant : tenant;
    progression->earlier_tenant = progression->tenant;
    progression->tenant = tenant;
}

void order_place(Log *log, DeviceEntry *entry) {
    LogPass *pass = &log->pass;
    LogDevice *device = &pass->devices[entry->row.device];
    LogHost *host = pass->hosts[device->host];
    SeriesTimes *now = &device->series_times[entry->series];
    const SeriesTimes before = *now, *neighbour = &pass->devices[host->latest_device].series_times[entry->series];
    double given = entry->time.seconds;
    if (before.stretch) {
        count_step(pass, &before, &entry->time);
    } else if (host->device_count > 1 && given >= neighbour->given) {
        now->restarts = neighbour->restarts;
        now->offset = neighbour->offset;
    }
    if (before.stretch && given < before.given && log->runs_appended)
        start_run(pass, now, given);
    if (!before.stretch || given < before.given)
        now->first_given = given;
    now->given = given;
    bool is_local = entry->time.of_clock && !entry->time.zoned && !log->not_local;
    now->time = is_local ? place_locally(pass, &before, given) : given + now->offset;
    now->step = before.stretch ? now->time - before.time : 0;
    int direction = (now->step > 0) - (now->step < 0);
    bool turns = direction * before.direction < 0;
    now->direction = turns ? 0 : direction ? direction : before.direction;
    now->stretch += turns || !before.stretch;
    pass->turns += turns;
    follow_tenant(log, now, entry->tenant, direction && !turns);
    pass->latest_time = fmax(pass->latest_time, now->time);
    host->latest_device = entry->row.device;
    entry->row.time = now->time;
    entry->row.stretch = now->stretch;
}

bool order_learn(Log *log) {
    LogPass *pass = &log->pass;
    if (log->runs_appended)
        notes_add(&log->pass.notes, "The times start again: the file was read as %d runs, one after another.",
                  pass->run_count + 1);
    if (log->not_local)
        notes_add(&pass->notes, "The times have no zone, and do not change when the local clocks do, so they were "
                                "read as UTC. For another zone, set TZ.");
    else if (pass->first_local_time != 0)
        times_note_local(&pass->notes, pass->first_local_time);
    if (log->runs_appended || log->not_local)
        return false;
    bool in_order = log_mostly_ordered(pass, pass->steps_back);
    log->runs_appended = in_order && pass->restarts && pass->restarts == pass->steps_back;
    log->not_local = pass->has_skipped_hour || (pass->steps_through_change && log_mostly_ordered(pass, pass->turns));
    return log->runs_appended || log->not_local;
}
