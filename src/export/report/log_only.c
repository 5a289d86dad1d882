// A job's log says nothing of the devices. This takes out of its report all that would pass for a measurement of them.
#include "build_steps.h"

static void forget_chip_time(Totals *totals, double duration_s) {
    totals->covered_s = duration_s;
    totals->chip_s = totals->idle_chip_s = totals->usd = totals->idle_usd = NAN;
    for (TimeUse use = 0; use < USE_COUNT; use++)
        totals->use_chip_s[use] = NAN;
    for (int i = 0; i < IDLE_BINS; i++)
        totals->idle_bins_s[i] = NAN;
}

static bool rests_on_untimed_event(const Model *model, const Finding *finding) {
    static const EventKind KINDS[FINDING_COUNT] = {[FINDING_OUT_OF_MEMORY] = EVENT_OUT_OF_MEMORY,
                                                   [FINDING_TPU_IN_USE] = EVENT_TPU_IN_USE,
                                                   [FINDING_JOB_FAILED] = EVENT_ERROR,
                                                   [FINDING_ON_CPU] = EVENT_ON_CPU};
    const PastEvent *event = past_events_last(&model->past_events, finding->job, KINDS[finding->id]);
    return KINDS[finding->id] && (!event || event->untimed);
}

void report_keep_to_log(Report *report) {
    const Model *model = report->model;
    double *numbers = report->numbers, duration_s = numbers[NUMBER_DURATION];
    // A job that has failed is taken off the list a millisecond after its last words.
    duration_s -= report->job_count && report->jobs->ended ? 0.001 : 0;
    bool timed = model->now.timing != TIMING_ORDER && duration_s > 0.0005;
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++)
        numbers[number] = NAN;
    numbers[NUMBER_DURATION] = numbers[NUMBER_COVERED] = timed ? duration_s : NAN;
    forget_chip_time(&report->totals, numbers[NUMBER_DURATION]);
    for (int i = 0; i < report->job_count; i++) {
        JobRecord *record = &report->jobs[i];
        forget_chip_time(&record->totals, numbers[NUMBER_DURATION]);
        record->job.figures[JOB_LOG_AGE] = (Value){0};
        numbers[NUMBER_DEVICES] = value_or_nan(record->job.figures[JOB_DEVICES]);
        numbers[NUMBER_CHIPS] =
            record->generation ? ceil(numbers[NUMBER_DEVICES] / record->generation->devices_per_chip) : NAN;
    }
    for (int i = 0; i < report->finding_count; i++) {
        FindingSum *sum = &report->findings[i].sum;
        sum->lost_chip_s = NAN;
        if (!timed || rests_on_untimed_event(model, &report->findings[i].longest))
            *sum = (FindingSum){.episodes = sum->episodes, .seconds = NAN, .lost_chip_s = NAN};
    }
}
