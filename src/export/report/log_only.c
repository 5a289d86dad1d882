// What a report says of a job's output, and what it must not say when that is all there is.
#include "../shared/formats.h"

bool report_is_log_only(const Report *report) {
    return report->input->model->now.timing != TIMING_WATCHED;
}

const Value *report_job_figures(const Report *report, unsigned group) {
    const JobRecord *main = group == METRIC_PROGRESS ? report->trainer : report->server;
    return main ? main->job.figures : NULL;
}

bool report_shows_figure(const Value *figures, JobFigure figure) {
    return figures && value_good(figures[figure]) && JOB_FIGURES[figure].traits & METRIC_GROUPS &&
           (figure != JOB_LOG_AGE || progress_stale(figures));
}

ShortText report_spell_figure(JobFigure figure, Value value) {
    return JOB_FIGURES[figure].unit == UNIT_PERCENT && value_good(value) ? text_short("%.1f%%", value.number)
                                                                         : progress_spell(figure, value);
}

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
    const Model *model = report->input->model;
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

static void note_costs(Report *report, const JobRecord *job) {
    const Value *figures = job->job.figures;
    const Settings *settings = &report->input->model->settings;
    ShortText price = report_spell_price(job->price_usd);
    bool has_tokens = value_good(figures[JOB_TOKEN_RATE]) || value_good(figures[JOB_DEVICE_TOKEN_RATE]) ||
                      value_good(figures[JOB_OUTPUT_RATE]);
    bool has_cost = value_good(figures[JOB_TOKEN_COST]) || value_good(figures[JOB_OUTPUT_COST]) ||
                    value_good(figures[JOB_COST_TO_FINISH]);
    if (!job->generation && value_good(figures[JOB_DEVICE_TFLOPS]))
        notes_add(&report->notes, "The log does not name the TPU: pass --accelerator for MFU.");
    if (!has_tokens && value_good(figures[JOB_LOGGED_TOKEN_RATE]))
        notes_add(&report->notes, "The log does not say whether its tokens a second are a device's or the whole "
                                  "job's: pass --tokens-per-step for a cost a token.");
    if (has_cost && isnan(settings->price_usd))
        notes_add(&report->notes,
                  "Costs are estimates at the on-demand list price of %s a chip-hour; --price sets yours.", price.text);
    else if (has_cost)
        notes_add(&report->notes, "Costs are estimates at %s a chip-hour.", price.text);
    else if (!job->generation && (has_tokens || value_good(figures[JOB_ETA])))
        notes_add(&report->notes,
                  "The log does not name the TPU, so its chips cannot be counted: pass --accelerator for a cost.");
    bool needs_devices = (value_good(settings->stated.flops_per_step) && !value_good(figures[JOB_DEVICE_TFLOPS])) ||
                         (!isnan(job->price_usd) && !has_cost && (has_tokens || value_good(figures[JOB_ETA])));
    if (needs_devices && !value_good(figures[JOB_DEVICES]))
        notes_add(&report->notes, "The log does not say how many devices the job has. For MFU and costs, name the "
                                  "whole slice, as in --accelerator v5e-16.");
}

void report_note_output(Report *report) {
    if (isnan(report->numbers[NUMBER_DURATION]))
        notes_add(&report->notes, "The log does not say how long the job ran.");
    else
        notes_add(&report->notes, "Times count from the first step or event in the log.");
    if (report->job_count)
        note_costs(report, report->jobs);
}
