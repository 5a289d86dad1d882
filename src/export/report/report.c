#include "report.h"

#include "model/outcome.h"

#include <stdlib.h>

bool report_is_log_only(const Report *report) {
    return report->model->now.timing != TIMING_WATCHED;
}

const char *report_attempt_outcome(const Report *report, const RunAttempt *attempt) {
    if (attempt->outcome == OUTCOME_RUNNING && report_is_log_only(report))
        return "No end seen";
    return outcome_title(attempt->outcome);
}

const Value *report_job_figures(const Report *report, unsigned group) {
    const JobRecord *main = group == METRIC_PROGRESS ? report->trainer : report->server;
    return main ? main->job.figures : NULL;
}

bool report_covers_part(const Report *report, ReportNumber covered) {
    return report->numbers[covered] > 0 && report->numbers[covered] < NEARLY_ALL * report->totals.covered_s;
}

bool report_shows(const Report *report, ReportNumber number) {
    bool is_known = !isnan(report->numbers[number]);
    if (report_is_log_only(report))
        return is_known && number != NUMBER_COVERED;
    switch (number) {
    case NUMBER_DUTY_COVERED:
    case NUMBER_MXU_COVERED: return report_covers_part(report, number);
    case NUMBER_COVERED: return report->totals.holes > 0;
    case NUMBER_HOSTS: return report->numbers[number] > 1;
    // A reader looks for these, and should see that they are missing.
    case NUMBER_DUTY:
    case NUMBER_MXU:
    case NUMBER_IDLE_CHIP_HOURS: return true;
    case NUMBER_IDLE_COST: return is_known || !isnan(report->numbers[NUMBER_COST]);
    default: return is_known;
    }
}

const FindingTally *report_tally(const Report *report, FindingId id) {
    for (int i = 0; i < report->finding_count; i++)
        if (report->findings[i].longest.id == id)
            return &report->findings[i];
    return NULL;
}

double report_offset_s(const Report *report, int64_t at_ms) {
    if (report->model->now.timing == TIMING_ORDER || !at_ms)
        return NAN;
    return (double)(at_ms - report->input->origin_ms) / 1000;
}

double report_chips(const Report *report, int chips) {
    return summary_counts_chips(report->model) ? (double)chips : NAN;
}

double report_chip_hours(const Report *report, double chip_s) {
    return summary_counts_chips(report->model) ? chip_s / 3600 : NAN;
}

double report_idle_s(const DeviceTotals *device) {
    return device->known_s > 1e-6 ? fmax(device->idle_s, 0) : NAN;
}

bool report_has_open_verdict(const Report *report) {
    const JobRecord *job = report->focus.job;
    return report_is_log_only(report) && job && !job->ended && job->failure.log.blame == BLAME_OTHER;
}

bool report_has_restarts(const Report *report) {
    return report->focus.run && run_attempt_total(report->focus.run) > 1;
}

static int compare_serial(const void *serial, const void *job) {
    return *(const int *)serial - ((const JobRecord *)job)->serial;
}

const JobRecord *report_job(const Report *report, int serial) {
    if (!report->job_count)
        return NULL;
    return bsearch(&serial, report->jobs, (size_t)report->job_count, sizeof(JobRecord), compare_serial);
}

bool report_job_is_outdated(const Report *report, const JobRecord *job) {
    const Run *run = runs_find(&report->model->run_list, job->run);
    for (int i = run ? run->attempt_count - 1 : -1; i >= 0 && run->attempts[i].job > job->serial; i--)
        if (!isnan(run->attempts[i].last_step))
            return true;
    return false;
}
