// Gathers a report's figures from the model: its totals, its jobs, its numbers and the sums of its findings.
#include "base/mem.h"
#include "build_steps.h"
#include "model/progress.h"

#include <stdlib.h>
#include <string.h>

// A timing whose count never rose is still the job's mean so far.
static double hlo_mean_us(const Model *model) {
    Mean latest = {0};
    for (int h = 0; h < model->track_count; h++)
        for (int d = 0; d < model->tracks[h].device_count; d++)
            mean_add(&latest, model->tracks[h].devices[d].hlo_mean_us, model->tracks[h].devices[d].hlo_mean_us > 0);
    return mean_of(model->totals.hlo_us.seconds > 0 ? model->totals.hlo_us : latest);
}

static int by_serial(const void *left, const void *right) {
    return ((const JobRecord *)left)->serial - ((const JobRecord *)right)->serial;
}

static void gather_jobs(Report *report) {
    const Model *model = report->model;
    ASSIGN(report->jobs, report->job_count, model->past_jobs.items, model->past_jobs.count);
    for (int i = 0; i < model->job_count; i++) {
        JobRecord *record = APPEND(report->jobs, report->job_count);
        *record = model->jobs[i].record;
        for (int k = 0; k < model->jobs[i].active_findings.count; k++)
            finding_sum_add(&record->findings[model->jobs[i].active_findings.items[k].id],
                            &model->jobs[i].active_findings.items[k]);
    }
    for (JobRecord *record = report->jobs; record && record < report->jobs + report->job_count; record++) {
        Value figures[JOB_FIGURE_COUNT];
        progress_of_record(model, record, figures);
        memcpy(record->job.figures, figures, sizeof figures);
        record->totals = summary_record_totals(record);
    }
    if (report->job_count)
        qsort(report->jobs, (size_t)report->job_count, sizeof(JobRecord), by_serial);
}

static const JobRecord *main_job_with(const Report *report, unsigned group) {
    const JobRecord *main = NULL;
    for (int i = 0; i < report->job_count; i++)
        if (progress_has(report->jobs[i].job.figures, group) &&
            (!main || report->jobs[i].totals.chip_s >= main->totals.chip_s))
            main = &report->jobs[i];
    return main;
}

static int count_hosts(const Report *report) {
    int count = report->model->now.host_count;
    for (int id = 0; id < report->roster.count; id++) {
        const RosterHost *host = &report->roster.members[id];
        bool has_left = host->index < 0;
        if (has_left && host->device_count)
            count++;
    }
    return count;
}

static double mean_command_s(const Model *model) {
    Mean seconds = {0};
    for (int i = 0; i < model->run_count; i++)
        mean_add(&seconds, model->runs[i].seconds, 1);
    return mean_of(seconds);
}

static void fill_numbers(Report *report) {
    const Model *model = report->model;
    const Totals *totals = &report->totals;
    Summary now = summary_now(model);
    double *numbers = report->numbers;
    numbers[NUMBER_DURATION] = summary_duration_s(model);
    numbers[NUMBER_COVERED] = totals->covered_s;
    numbers[NUMBER_HOSTS] = count_hosts(report);
    numbers[NUMBER_CHIPS] = report_chips(report, MAX(totals->most_chips, now.chips));
    numbers[NUMBER_DEVICES] = MAX(totals->most_devices, now.devices);
    numbers[NUMBER_DUTY] = mean_of(totals->duty);
    numbers[NUMBER_WORKING_DUTY] = mean_of(totals->working_duty);
    numbers[NUMBER_MXU] = mean_of(totals->mxu);
    numbers[NUMBER_CHIP_HOURS] = report_chip_hours(report, totals->chip_s);
    numbers[NUMBER_IDLE_CHIP_HOURS] = report_chip_hours(report, totals->idle_chip_s);
    numbers[NUMBER_COST] = totals->usd;
    numbers[NUMBER_IDLE_COST] = totals->idle_usd;
    numbers[NUMBER_COMMAND] = mean_command_s(model);
    numbers[NUMBER_DUTY_COVERED] = totals->duty.seconds > 1e-6 ? totals->duty_covered_s : 0;
    numbers[NUMBER_MXU_COVERED] = totals->mxu_covered_s;
    numbers[NUMBER_HLO] = hlo_mean_us(model);
}

// Keeps the longest first. Findings of the same length stay in the order of their ids.
static void insert_finding(Report *report, const FindingTally *tally) {
    int place = report->finding_count;
    while (place > 0 && report->findings[place - 1].sum.seconds < tally->sum.seconds) {
        report->findings[place] = report->findings[place - 1];
        place--;
    }
    report->findings[place] = *tally;
    report->finding_count++;
}

void report_fill_figures(Report *report) {
    report->totals = summary_totals(report->model);
    summary_roster(report->model, &report->roster);
    gather_jobs(report);
    report->trainer = main_job_with(report, METRIC_PROGRESS);
    report->server = main_job_with(report, METRIC_SERVING);
    fill_numbers(report);
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        FindingTally tally = summary_tally(report->model, id);
        if (tally.sum.episodes)
            insert_finding(report, &tally);
    }
}
