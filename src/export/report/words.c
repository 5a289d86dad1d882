#include "words.h"

#include "episodes.h"
#include "model/progress.h"

#include <stdlib.h>
#include <time.h>

// A log whose times count from 0 has no clock.
#define EARLIEST_WALL_MS INT64_C(1000000000000)

ShortText report_clock(const Report *report, int64_t at_ms, bool with_seconds) {
    const Model *model = report->model;
    if (isnan(report_offset_s(report, at_ms)))
        return (ShortText){""};
    if (model->now.timing == TIMING_ELAPSED || model->start_wall_ms < EARLIEST_WALL_MS)
        return units_duration(fmax(report_offset_s(report, at_ms), 0));
    int64_t span_ms = summary_is_dated(model) ? llabs(model->now.wall_ms - model->start_wall_ms) : 0;
    time_t seconds = (time_t)(model_wall_ms(model, at_ms) / 1000);
    struct tm parts;
    ShortText day = {""}, time = {""};
    if (!localtime_r(&seconds, &parts))
        return time;
    if (span_ms > 6 * 24 * HOUR_MS)
        strftime(day.text, sizeof day.text, "%b %d ", &parts);
    else if (span_ms > 20 * HOUR_MS)
        strftime(day.text, sizeof day.text, "%a ", &parts);
    strftime(time.text, sizeof time.text, with_seconds ? "%H:%M:%S" : "%H:%M", &parts);
    return text_short("%s%s", day.text, time.text);
}

ShortText report_spell_load(HostLoad host_load) {
    ShortText text =
        isnan(host_load.cpu_pct) ? (ShortText){""} : text_short("CPU %s", units_percent(host_load.cpu_pct).text);
    if (!isnan(host_load.memory_mib))
        TEXT_APPEND(text.text, "%s%s", *text.text ? ", " : "", units_bytes(host_load.memory_mib * MIB).text);
    return text;
}

ShortText report_spell_figure(JobFigure figure, Value value) {
    return JOB_FIGURES[figure].unit == UNIT_PERCENT && value_good(value) ? text_short("%.1f%%", value.number)
                                                                         : progress_spell(figure, value);
}

// Whole cents where that loses nothing.
ShortText report_spell_price(double usd) {
    return fabs(usd * 100 - round(usd * 100)) < 1e-6 ? text_short("$%.2f", usd) : text_short("$%.4g", usd);
}

const char *report_no_findings(const Report *report) {
    if (report_is_log_only(report))
        return "No findings. A job's output cannot show how busy the TPU was.";
    if (isnan(report->numbers[NUMBER_DUTY]))
        return "No findings, but there are no duty cycles to judge by.";
    return report->totals.covered_s < 65 ? "No findings, but the run is too short for most rules to judge."
                                         : "No findings.";
}

void report_spell_place(const Report *report, IdleSpell spell, char *out, size_t size) {
    text_format(out, size, spell.device_count > 1 ? "%d cores" : "core %d",
                spell.device_count > 1 ? spell.device_count : spell.device);
    if (spell.device_count == 1 && report->roster.count > 1 && spell.host_id != NO_HOST_ID)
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

void report_finding_note(const Report *report, const FindingTally *tally, char *out, size_t size) {
    // What output ends in has no length.
    if (report_is_log_only(report) && !(tally->sum.seconds >= 1 && tally->sum.first_ms)) {
        *out = '\0';
        return;
    }
    const Finding *longest = &tally->longest;
    bool momentary = episode_is_momentary(longest->id);
    ShortText first = report_clock(report, tally->sum.first_ms, true);
    ShortText length = units_duration(episode_length_s(report, longest));
    if (tally->sum.episodes > 1)
        text_format(out, size, "%d times from %s", tally->sum.episodes, first.text);
    else
        text_format(out, size, "%s %s", momentary ? "At" : "From", first.text);
    if (tally->sum.episodes > 1 && !momentary && !episode_counts_stops(longest->id))
        text_append(out, size, ", for %s in all", units_duration(tally->sum.seconds).text);
    if (tally->sum.episodes > 1)
        text_append(out, size, "; %s %s", momentary ? "this one at" : "the longest from",
                    report_clock(report, longest->since_ms, true).text);
    text_append(out, size, "%s%s.", momentary ? "" : ", for ", momentary ? "" : length.text);
    if (tally->sum.lost_chip_s > 0)
        text_append(out, size, " Lost %s.", summary_chip_time(report->model, tally->sum.lost_chip_s).text);
}

static ShortText zone_at(int64_t wall_ms) {
    ShortText zone = {""};
    struct tm parts;
    if (localtime_r(&(time_t){wall_ms / 1000}, &parts))
        strftime(zone.text, sizeof zone.text, "%Z", &parts);
    return zone;
}

ShortText report_subtitle(const Report *report) {
    const Model *model = report->model;
    ShortText text = summary_accelerator(model, -1);
    ShortText zone = zone_at(model->start_wall_ms), last_zone = zone_at(model->now.wall_ms);
    if (!summary_is_dated(model))
        return text;
    TEXT_APPEND(text.text, ", %.16s %s", units_local_time(model->start_wall_ms, true).text, zone.text);
    if (report->numbers[NUMBER_DURATION] >= 60)
        TEXT_APPEND(text.text, " to %s", report_clock(report, model->now.at_ms, false).text);
    if (!text_equal(zone.text, last_zone.text))
        TEXT_APPEND(text.text, " %s", last_zone.text);
    return text;
}
