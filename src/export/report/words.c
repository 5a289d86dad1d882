#include "words.h"

#include "episodes.h"
#include "model/progress.h"

#include <stdlib.h>
#include <time.h>

// A wall time before this, in 2001, comes from a log whose times count from 0, which has no clock.
#define EARLIEST_WALL_MS INT64_C(1000000000000)

static bool to_local_time(int64_t wall_ms, struct tm *parts) {
    time_t seconds = (time_t)(wall_ms / 1000);
    return localtime_r(&seconds, parts) != NULL;
}

// Gives as much of the day as tells the report's days apart, with a space after it.
static ShortText spell_day(const Model *model, const struct tm *parts) {
    int64_t span_ms = summary_is_dated(model) ? llabs(model->now.wall_ms - model->start_wall_ms) : 0;
    ShortText day = {""};
    if (span_ms > 6 * 24 * HOUR_MS)
        strftime(day.text, sizeof day.text, "%b %d ", parts);
    else if (span_ms > 20 * HOUR_MS)
        strftime(day.text, sizeof day.text, "%a ", parts);
    return day;
}

ShortText report_clock(const Report *report, int64_t at_ms, bool with_seconds) {
    const Model *model = report->model;
    double offset_s = report_offset_s(report, at_ms);
    if (isnan(offset_s))
        return (ShortText){""};
    if (model->now.timing == TIMING_ELAPSED || model->start_wall_ms < EARLIEST_WALL_MS)
        return units_duration(fmax(offset_s, 0));
    struct tm parts;
    if (!to_local_time(model_wall_ms(model, at_ms), &parts))
        return (ShortText){""};
    ShortText time = {""};
    strftime(time.text, sizeof time.text, with_seconds ? "%H:%M:%S" : "%H:%M", &parts);
    return text_short("%s%s", spell_day(model, &parts).text, time.text);
}

ShortText report_spell_load(HostLoad host_load) {
    ShortText text = {""};
    if (!isnan(host_load.cpu_pct))
        TEXT_APPEND(text.text, "CPU %s", units_percent(host_load.cpu_pct).text);
    if (!isnan(host_load.memory_mib))
        TEXT_APPEND(text.text, "%s%s", *text.text ? ", " : "", units_bytes(host_load.memory_mib * MIB).text);
    return text;
}

ShortText report_spell_figure(JobFigure figure, Value value) {
    if (JOB_FIGURES[figure].unit == UNIT_PERCENT && value_good(value))
        return text_short("%.1f%%", value.number);
    return progress_spell(figure, value);
}

ShortText report_spell_price(double usd) {
    bool is_whole_cents = fabs(usd * 100 - round(usd * 100)) < 1e-6;
    return is_whole_cents ? text_short("$%.2f", usd) : text_short("$%.4g", usd);
}

const char *report_no_findings(const Report *report) {
    if (report_has_open_verdict(report))
        return "The log does not show whether the job has ended.";
    if (report_is_log_only(report))
        return "No findings. A job's output cannot show how busy the TPU was.";
    if (isnan(report->numbers[NUMBER_DUTY]))
        return "No findings, but there are no duty cycles to judge by.";
    if (report->totals.covered_s < LEAST_JUDGED_S)
        return "No findings, but the run is too short for most rules to judge.";
    return "No findings.";
}

void report_spell_place(const Report *report, IdleSpell spell, char *out, size_t size) {
    if (spell.device_count > 1) {
        text_format(out, size, "%d cores", spell.device_count);
        return;
    }
    text_format(out, size, "core %d", spell.device);
    if (report->roster.count > 1 && spell.host_id != NO_HOST_ID)
        text_append(out, size, " on %s", roster_name(&report->roster, spell.host_id));
}

ShortText report_host_span(const Report *report, const RosterHost *host) {
    if (host->totals.covered_s >= report->totals.covered_s - 1e-3)
        return (ShortText){""};
    return text_short(" (for %s, between %s and %s)", units_duration(host->totals.covered_s).text,
                      report_clock(report, host->totals.first_ms, false).text,
                      report_clock(report, host->totals.last_ms, false).text);
}

ShortText report_host_load(const RosterHost *host) {
    if (!(host->totals.signals[SIGNAL_MEMORY_USED].seconds > 0))
        return (ShortText){""};
    ShortText load =
        text_short("CPU %s on average, memory up to %s", units_percent(mean_of(host->totals.signals[SIGNAL_CPU])).text,
                   units_bytes(host->totals.signal_peaks[SIGNAL_MEMORY_USED] * MIB).text);
    if (host->totals.signals[SIGNAL_DISK_USED].seconds > 0)
        TEXT_APPEND(load.text, ", disk up to %s", units_percent(host->totals.signal_peaks[SIGNAL_DISK_USED]).text);
    return load;
}

ShortText report_job_place(const Report *report, const JobRecord *job) {
    if (job->host_id == NO_HOST_ID && !summary_counts_chips(report->model))
        return text_short("%d core%s", job->totals.most_devices, text_plural(job->totals.most_devices));
    if (job->host_id == NO_HOST_ID)
        return text_short("%d chip%s", job->totals.most_chips, text_plural(job->totals.most_chips));
    ShortText devices = device_set_spell(&job->devices);
    return report->roster.count > 1 ? text_short("%s: %s", roster_name(&report->roster, job->host_id), devices.text)
                                    : devices;
}

static void append_when_it_held(const Report *report, const FindingTally *tally, char *out, size_t size) {
    const Finding *longest = &tally->longest;
    ShortText first = report_clock(report, tally->sum.first_ms, true);
    ShortText longest_from = report_clock(report, longest->since_ms, true);
    bool repeats = tally->sum.episodes > 1;
    if (episode_is_momentary(longest->id)) {
        if (repeats)
            text_append(out, size, "%d times from %s; this one at %s.", tally->sum.episodes, first.text,
                        longest_from.text);
        else
            text_append(out, size, "At %s.", first.text);
        return;
    }
    ShortText length = units_duration(episode_length_s(report, longest));
    if (!repeats) {
        text_append(out, size, "From %s, for %s.", first.text, length.text);
        return;
    }
    text_append(out, size, "%d times from %s", tally->sum.episodes, first.text);
    if (!episode_counts_stops(longest->id))
        text_append(out, size, ", for %s in all", units_duration(tally->sum.seconds).text);
    text_append(out, size, "; the longest from %s, for %s.", longest_from.text, length.text);
}

void report_finding_note(const Report *report, const FindingTally *tally, char *out, size_t size) {
    *out = '\0';
    // The finding that a log ends in has no length, and a log may have no times at all.
    bool has_span = tally->sum.seconds >= 1 && tally->sum.first_ms;
    if (report_is_log_only(report) && !has_span)
        return;
    append_when_it_held(report, tally, out, size);
    if (tally->sum.lost_chip_s > 0)
        text_append(out, size, " Lost %s.", summary_chip_time(report->model, tally->sum.lost_chip_s).text);
}

static ShortText zone_at(int64_t wall_ms) {
    ShortText zone = {""};
    struct tm parts;
    if (to_local_time(wall_ms, &parts))
        strftime(zone.text, sizeof zone.text, "%Z", &parts);
    return zone;
}

ShortText report_subtitle(const Report *report) {
    const Model *model = report->model;
    ShortText text = summary_accelerator(model, -1);
    if (!summary_is_dated(model))
        return text;
    ShortText first_zone = zone_at(model->start_wall_ms);
    ShortText last_zone = zone_at(model->now.wall_ms);
    // The first 16 characters of the start are its date, hour and minute.
    TEXT_APPEND(text.text, ", %.16s %s", units_local_time(model->start_wall_ms, true).text, first_zone.text);
    if (report->numbers[NUMBER_DURATION] >= 60)
        TEXT_APPEND(text.text, " to %s", report_clock(report, model->now.at_ms, false).text);
    if (!text_equal(first_zone.text, last_zone.text))
        TEXT_APPEND(text.text, " %s", last_zone.text);
    return text;
}
