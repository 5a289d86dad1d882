// A job's log says nothing of the devices. This takes out of its report all that would pass for a measurement of them.
#include "build_steps.h"

static void forget_chip_time(Totals *totals, double duration_s) {
    totals->covered_s = duration_s;
    totals->chip_s = NAN;
    totals->idle_chip_s = NAN;
    totals->usd = NAN;
    totals->idle_usd = NAN;
    for (TimeUse use = 0; use < USE_COUNT; use++)
        totals->use_chip_s[use] = NAN;
    for (int i = 0; i < IDLE_BINS; i++)
        totals->idle_bins_s[i] = NAN;
}

// Whether the finding was raised by a line of the log that has no time of its own.
static bool rests_on_untimed_event(const Model *model, const Finding *finding) {
    static const EventKind KINDS[FINDING_COUNT] = {[FINDING_OUT_OF_MEMORY] = EVENT_OUT_OF_MEMORY,
                                                   [FINDING_TPU_IN_USE] = EVENT_TPU_IN_USE,
                                                   [FINDING_JOB_FAILED] = EVENT_ERROR,
                                                   [FINDING_WORKER_FAILED] = EVENT_ERROR,
                                                   [FINDING_ON_CPU] = EVENT_ON_CPU};
    const PastEvent *event = past_events_last(&model->past_events, finding->job, KINDS[finding->id]);
    return KINDS[finding->id] && (!event || event->untimed);
}

// How long the log lasts, or NaN if its lines have no times.
static double logged_duration_s(const Report *report) {
    double duration_s = report->numbers[NUMBER_DURATION];
    // The reader ends a failed job a millisecond after its last line, and that is no part of the log.
    if (report->job_count && report->jobs[report->job_count - 1].ended)
        duration_s -= 0.001;
    bool has_times = report->model->now.timing != TIMING_ORDER && duration_s > 0.0005;
    return has_times ? duration_s : NAN;
}

// The only devices and chips that can be counted are those that the log states.
static void keep_job_to_log(Report *report, JobRecord *record) {
    forget_chip_time(&record->totals, report->numbers[NUMBER_DURATION]);
    record->job.figures[JOB_LOG_AGE] = (Value){0};
    double devices = value_or_nan(record->job.figures[JOB_DEVICES]);
    report->numbers[NUMBER_DEVICES] = devices;
    report->numbers[NUMBER_CHIPS] = record->generation ? ceil(devices / record->generation->devices_per_chip) : NAN;
}

void report_keep_to_log(Report *report) {
    double duration_s = logged_duration_s(report);
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++)
        report->numbers[number] = NAN;
    report->numbers[NUMBER_DURATION] = duration_s;
    report->numbers[NUMBER_COVERED] = duration_s;
    forget_chip_time(&report->totals, duration_s);
    for (int i = 0; i < report->job_count; i++)
        keep_job_to_log(report, &report->jobs[i]);
    for (int i = 0; i < report->finding_count; i++) {
        FindingTally *tally = &report->findings[i];
        tally->sum.lost_chip_s = NAN;
        if (isnan(duration_s) || rests_on_untimed_event(report->model, &tally->longest)) {
            tally->sum.first_ms = 0;
            tally->sum.seconds = NAN;
        }
    }
}
