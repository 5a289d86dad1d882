// Gathers a report's figures from the model: its totals, its jobs, its numbers and the sums of its findings.
#include "base/mem.h"
#include "base/units.h"
#include "build_steps.h"
#include "model/job_lookup.h"
#include "model/progress.h"

#include <stdlib.h>
#include <string.h>

// The mean time of an HLO program over the run. If no device's count of programs ever rose, there is no such mean, and
// the devices' own means so far stand in for it.
static double hlo_mean_us(const Model *model) {
    if (model->totals.hlo_us.seconds > 0)
        return mean_of(model->totals.hlo_us);
    Mean latest = {0};
    for (int h = 0; h < model->track_count; h++) {
        for (int d = 0; d < model->tracks[h].device_count; d++) {
            double mean_us = model->tracks[h].devices[d].hlo_mean_us;
            mean_add(&latest, mean_us, mean_us > 0 ? 1 : 0);
        }
    }
    return mean_of(latest);
}

static int by_serial(const void *left, const void *right) {
    return ((const JobRecord *)left)->serial - ((const JobRecord *)right)->serial;
}

// A job's record has only the findings that are over, so those that still hold are added to the copy.
static void add_tracked_job(Report *report, const JobTrack *track) {
    JobRecord *record = APPEND(report->jobs, report->job_count);
    *record = track->record;
    for (int i = 0; i < track->active_findings.count; i++) {
        const Finding *finding = &track->active_findings.items[i];
        finding_sum_add(&record->findings[finding->id], finding);
    }
}

// The step time that goes with the job's speed of late, which is in steps, tokens or examples a second.
static double recent_step_s(const JobTrack *track) {
    double work_a_step = 1;
    if (track->speed_unit != JOB_STEP_TIME)
        work_a_step = progress_history_work_a_step(&track->record.progress_history, track->speed_unit);
    return work_a_step / level_recent(&track->speed, SPEED_BLOCK);
}

// The whole run's pace says too little of the steps that are left while its log shows a slowdown. They are then
// reckoned at the present step time, and not at all if that is not known.
static void allow_for_slowdown(const Model *model, JobRecord *record) {
    const JobTrack *track = model_find_track(model, record->serial);
    const Finding *slowdown = track ? active_findings_find(&track->active_findings, FINDING_SLOWDOWN) : NULL;
    if (!slowdown || isnan(level_fallen(&track->speed, SPEED_BLOCK, true)))
        return;
    Value *figures = record->job.figures;
    Value pace_s = value_good(figures[JOB_WALL_STEP]) ? figures[JOB_WALL_STEP] : figures[JOB_STEP_TIME];
    double factor = recent_step_s(track) / value_or_nan(pace_s);
    if (factor <= 1)
        return;
    figures[JOB_ETA] = value_of(round(factor * value_or_nan(figures[JOB_ETA])));
    figures[JOB_COST_TO_FINISH] = value_of(units_significant(factor * value_or_nan(figures[JOB_COST_TO_FINISH]), 5));
}

// Replaces a job's latest figures with those of all the time for which it was watched.
static void sum_up_job(const Model *model, JobRecord *record) {
    Value figures[JOB_FIGURE_COUNT];
    progress_of_record(model, record, figures);
    memcpy(record->job.figures, figures, sizeof figures);
    allow_for_slowdown(model, record);
    record->totals = summary_record_totals(record);
}

static void gather_jobs(Report *report) {
    const Model *model = report->model;
    ASSIGN(report->jobs, report->job_count, model->past_jobs.items, model->past_jobs.count);
    for (int i = 0; i < model->job_count; i++)
        add_tracked_job(report, &model->jobs[i]);
    for (int i = 0; i < report->job_count; i++)
        sum_up_job(model, &report->jobs[i]);
    if (report->job_count)
        qsort(report->jobs, (size_t)report->job_count, sizeof(JobRecord), by_serial);
}

// Of the jobs that have figures of this group, finds the one that took the most chip time. It gives NULL for none.
static const JobRecord *largest_job_with(const Report *report, unsigned group) {
    const JobRecord *largest = NULL;
    for (int i = 0; i < report->job_count; i++) {
        const JobRecord *job = &report->jobs[i];
        if (!progress_has(job->job.figures, group) || report_job_is_outdated(report, job))
            continue;
        if (!largest || job->totals.chip_s >= largest->totals.chip_s)
            largest = job;
    }
    return largest;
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
    report->trainer = largest_job_with(report, METRIC_PROGRESS);
    report->server = largest_job_with(report, METRIC_SERVING);
    fill_numbers(report);
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        FindingTally tally = summary_tally(report->model, id);
        if (tally.sum.episodes)
            insert_finding(report, &tally);
    }
}
