// Writes a report as JSON. It has the same sections as the text and the page, but with every row and every number
// whole.
#include "../shared/json_parts.h"
#include "../shared/run_json.h"
#include "base/units.h"
#include "model/outcome.h"
#include "sections.h"
#include "writers.h"

static const char *const ANSWER_KEYS[ANSWER_COUNT] = {
    [ANSWER_OUTCOME] = "outcome", [ANSWER_TROUBLE] = "trouble", [ANSWER_COST] = "cost", [ANSWER_CURE] = "cure"};

static bool has_signal(const HostTotals *totals, Signal signal) {
    return SIGNALS[signal].exported && totals->signals[signal].seconds > 0;
}

static void write_signals(const HostTotals *totals, Buf *out) {
    json_open(out, "mean", '{');
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        if (has_signal(totals, signal))
            json_rounded(out, SIGNALS[signal].key, mean_of(totals->signals[signal]), 2);
    json_close(out, '}');
    json_open(out, "peak", '{');
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        if (has_signal(totals, signal))
            json_rounded(out, SIGNALS[signal].key, totals->signal_peaks[signal], 2);
    json_close(out, '}');
}

static void write_host(const Report *report, const RosterHost *host, Buf *out) {
    json_open(out, NULL, '{');
    json_text(out, "name", host->name);
    json_number(out, "first_s", report_offset_s(report, host->totals.first_ms));
    json_number(out, "last_s", report_offset_s(report, host->totals.last_ms));
    json_rounded(out, "covered_s", host->totals.covered_s, 3);
    json_rounded(out, "chip_hours", report_chip_hours(report, host->totals.chip_s), 6);
    write_signals(&host->totals, out);
    json_close(out, '}');
}

// A log is read as if it came from a host, but that host is not real, so it is not listed.
static void write_hosts(const Report *report, Buf *out) {
    json_open(out, "per_host", '[');
    if (!report_is_log_only(report))
        for (int id = 0; id < report->roster.count; id++)
            write_host(report, &report->roster.members[id], out);
    json_close(out, ']');
}

static void write_devices(const Roster *roster, Buf *out) {
    json_open(out, "per_device", '[');
    for (int id = 0; id < roster->count; id++)
        for (int d = 0; d < roster->members[id].device_count; d++) {
            const DeviceTotals *device = &roster->members[id].devices[d];
            json_open(out, NULL, '{');
            json_text(out, "host", roster->members[id].name);
            json_number(out, "index", d);
            json_rounded(out, "duty_mean_pct", mean_of(device->duty), 2);
            json_rounded(out, "mxu_mean_pct", mean_of(device->mxu), 2);
            json_rounded(out, "idle_s", report_idle_s(device), 1);
            json_number(out, "hbm_peak_bytes", device->hbm_peak_bytes);
            json_close(out, '}');
        }
    json_close(out, ']');
}

static void write_uses(const Report *report, const Totals *totals, Buf *out) {
    json_open(out, "chip_hours_by_use", '{');
    for (TimeUse use = 0; use < USE_COUNT; use++)
        json_rounded(out, USE_NAMES[use], report_chip_hours(report, totals->use_chip_s[use]), 6);
    json_close(out, '}');
    json_open(out, "cost_usd_by_use", '{');
    for (TimeUse use = 0; use < USE_COUNT; use++)
        json_rounded(out, USE_NAMES[use], totals_use_usd(totals, use), 6);
    json_close(out, '}');
}

static void write_idle_bins(const Totals *totals, Buf *out) {
    json_open(out, "idle_histogram_s", '[');
    for (int i = 0; i < IDLE_BINS; i++)
        json_rounded(out, NULL, totals->idle_bins_s[i], 3);
    json_close(out, ']');
}

static void write_job(const Report *report, const JobRecord *record, Buf *out) {
    const Totals *totals = &record->totals;
    json_open(out, NULL, '{');
    export_json_job_facts(&record->job, out);
    json_text(out, "host", report_is_log_only(report) ? NULL : roster_name(&report->roster, record->host_id));
    device_set_write_json(&record->devices, "devices", out);
    json_number(out, "chips",
                report_is_log_only(report) ? report->numbers[NUMBER_CHIPS] : report_chips(report, totals->most_chips));
    json_text_or_null(out, "start", summary_iso_time(report->model, record->first_wall_ms).text);
    json_number(out, "first_s", report_offset_s(report, record->first_ms));
    json_number(out, "last_s", report_offset_s(report, record->last_ms));
    json_rounded(out, "duration_s", totals->covered_s, 3);
    json_flag(out, "ended", record->ended);
    json_text(out, "outcome", outcome_key(record->outcome));
    failure_write_json(&record->failure, out);
    json_rounded(out, "duty_mean_pct", mean_of(totals->duty), 2);
    json_rounded(out, "mxu_mean_pct", mean_of(totals->mxu), 2);
    json_rounded(out, "chip_hours", report_chip_hours(report, totals->chip_s), 6);
    json_rounded(out, "idle_chip_hours", report_chip_hours(report, totals->idle_chip_s), 6);
    json_rounded(out, "cost_usd", totals->usd, 6);
    json_rounded(out, "idle_cost_usd", totals->idle_usd, 6);
    write_idle_bins(totals, out);
    write_uses(report, totals, out);
    json_number(out, "exit_status", value_or_nan(record->exit_status));
    export_json_figure_group(&record->job, METRIC_PROGRESS, out);
    export_json_figure_group(&record->job, METRIC_SERVING, out);
    json_open(out, "findings", '[');
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (record->findings[id].episodes)
            json_text(out, NULL, FINDING_IDS[id]);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_events(const Report *report, Buf *out) {
    const Model *model = report->model;
    json_open(out, "events", '[');
    for (int i = 0; i < report->story.count; i++) {
        const StoryLine *line = &report->story.lines[i];
        json_open(out, NULL, '{');
        json_number(out, "at_s", line->untimed ? NAN : report_offset_s(report, line->at_ms));
        json_text_or_null(out, "time",
                          line->untimed ? "" : summary_iso_time(model, model_wall_ms(model, line->at_ms)).text);
        json_text(out, "kind", line->kind);
        json_text(out, "finding", line->finding ? FINDING_IDS[line->finding->id] : NULL);
        export_json_pid(line->pid, out);
        json_rounded(out, "duration_s", line->seconds, 3);
        json_number(out, "step", line->step);
        json_rounded(out, "host_cpu_pct", line->host_load.cpu_pct, 0);
        json_rounded(out, "host_memory_used_mib", line->host_load.memory_mib, 0);
        json_text(out, "text", line->text);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_answers(const Report *report, Buf *out) {
    json_open(out, "answers", '{');
    for (AnswerKind answer = 0; answer < ANSWER_COUNT; answer++)
        json_text_or_null(out, ANSWER_KEYS[answer], report->answers.lines[answer]);
    json_close(out, '}');
}

static void write_worker_groups(const Report *report, Buf *out) {
    static const char *const ROLE_KEYS[] = {[ROLE_CULPRIT] = "culprit", [ROLE_VICTIM] = "victim", [ROLE_NONE] = NULL};
    json_open(out, "worker_groups", '[');
    for (int i = 0; i < report->groups.count; i++) {
        const WorkerGroup *group = &report->groups.items[i];
        json_open(out, NULL, '{');
        worker_set_write_json(&group->workers, "workers", out);
        json_text(out, "role", ROLE_KEYS[group->role]);
        json_text(out, "first_name", group->first_name);
        json_number(out, "last_step", group->most_step);
        json_text_or_null(out, "error", group->log->error);
        json_text_or_null(out, "where", group->log->where);
        json_text(out, "text", group->deed);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_runs(const Model *model, Buf *out) {
    json_open(out, "runs", '[');
    for (int i = 0; i < model->run_count; i++) {
        json_open(out, NULL, '{');
        json_text(out, "start", units_iso_time(model->runs[i].start_wall_ms).text);
        json_number(out, "duration_s", model->runs[i].seconds);
        json_number(out, "status", model->runs[i].status);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_spells(const Report *report, Buf *out) {
    json_open(out, "longest_idle_spells", '[');
    for (int i = 0; i < LONGEST_SPELLS && report->totals.longest[i].device_count; i++) {
        IdleSpell spell = report->totals.longest[i];
        json_open(out, NULL, '{');
        json_number(out, "start_s", report_offset_s(report, spell.from_ms));
        json_number(out, "length_s", (double)(spell.to_ms - spell.from_ms) / 1000);
        json_number(out, "devices", spell.device_count);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_finding(const Report *report, const FindingTally *tally, Buf *out) {
    const Finding *finding = &tally->longest;
    json_open(out, NULL, '{');
    export_json_finding_id(finding, out);
    export_json_pid(finding->pid, out);
    json_rounded(out, "first_s", report_offset_s(report, tally->sum.first_ms), 1);
    json_rounded(out, "total_s", tally->sum.seconds, 1);
    json_number(out, "episodes", tally->sum.episodes);
    json_rounded(out, "lost_chip_hours", report_chip_hours(report, tally->sum.lost_chip_s), 6);
    json_rounded(out, "lost_cost_usd", summary_usd(report->model, tally->sum.lost_chip_s), 6);
    export_json_finding_words(finding, out);
    json_close(out, '}');
}

static void write_figures(const Report *report, Buf *out) {
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++)
        json_rounded(out, REPORT_NUMBERS[number].key, report->numbers[number], REPORT_NUMBERS[number].decimals);
}

static void write_jobs(const Report *report, Buf *out) {
    json_open(out, "jobs", '[');
    for (int i = 0; i < report->job_count; i++)
        write_job(report, &report->jobs[i], out);
    json_close(out, ']');
}

static void write_progress(const Report *report, Buf *out) {
    export_json_figure_group(report->trainer ? &report->trainer->job : NULL, METRIC_PROGRESS, out);
    export_json_figure_group(report->server ? &report->server->job : NULL, METRIC_SERVING, out);
}

static void write_findings(const Report *report, Buf *out) {
    json_open(out, "findings", '[');
    for (int i = 0; i < report->finding_count; i++)
        write_finding(report, &report->findings[i], out);
    json_close(out, ']');
}

static void write_notes(const Report *report, Buf *out) {
    json_open(out, "skipped", '{');
    json_number(out, "damaged_stretches", report->input->damaged_stretches);
    json_number(out, "rows", report->input->skipped_rows);
    json_close(out, '}');
    export_json_notes(&report->notes, out);
}

static void write_section(const Report *report, SectionId id, Buf *out) {
    switch (id) {
    case SECTION_ANSWERS: write_answers(report, out); break;
    case SECTION_WORKERS: write_worker_groups(report, out); break;
    case SECTION_ATTEMPTS: export_json_attempts(report->model, report->focus.run, out); break;
    case SECTION_GOODPUT: export_json_goodput(report->model, report->focus.run, out); break;
    case SECTION_USES: write_uses(report, &report->totals, out); break;
    case SECTION_TIMELINE: break;
    case SECTION_HOSTS: write_hosts(report, out); break;
    case SECTION_EVENTS: write_events(report, out); break;
    case SECTION_RUNS: write_runs(report->model, out); break;
    case SECTION_JOBS: write_jobs(report, out); break;
    case SECTION_PROGRESS: write_progress(report, out); break;
    case SECTION_FINDINGS: write_findings(report, out); break;
    case SECTION_FIGURES: write_figures(report, out); break;
    case SECTION_CORES: write_devices(&report->roster, out); break;
    case SECTION_HISTOGRAM: write_idle_bins(&report->totals, out); break;
    case SECTION_SPELLS: write_spells(report, out); break;
    case SECTION_NOTES: write_notes(report, out); break;
    }
}

void report_json(const Report *report, const char *key, Buf *out) {
    const Model *model = report->model;
    json_open(out, key, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_flag(out, "simulated", model->any_simulated);
    json_flag(out, "part_of_slice", summary_part_of_slice(model));
    json_flag(out, "cost_is_upper_bound", summary_usd_is_upper_bound(model));
    json_text_or_null(out, "start", summary_iso_time(model, model->start_wall_ms).text);
    export_json_failure(model, report->focus.job ? &report->focus.job->failure : NULL, out);
    for (SectionId id = 0; id < SECTION_COUNT; id++)
        write_section(report, id, out);
    json_close(out, '}');
}
