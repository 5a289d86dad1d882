// Where does the idle time of a working job go?
#include "rule.h"

#include <stdlib.h>

#define INPUT_WAIT_PCT 10

// A device's median duty while it worked in the last 2 min, or NaN if that was under a minute.
// From `enough` up it is given as 100, which saves finding it.
static float working_median(const Model *model, const DeviceTrack *track, double enough) {
    float duties[RECENT_WINDOWS + 2] = {0}, inner[RECENT_WINDOWS];
    int working = 0, count = 0;
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        duties[back] = evidence_duty(model, track, back);
    for (int back = 1; back <= RECENT_WINDOWS; back++) {
        if (!(duties[back] >= REAL_WORK_PCT))
            continue;
        working++;
        // The window in which a burst starts or ends is only partly the job's.
        if (duties[back - 1] >= REAL_WORK_PCT && duties[back + 1] >= REAL_WORK_PCT)
            inner[count++] = duties[back];
    }
    if (working < MINUTE_WINDOWS || count < MINUTE_WINDOWS / 3)
        return NAN;
    int under = 0;
    for (int i = 0; i < count; i++)
        under += inner[i] < enough;
    return under > count / 2 ? median_of(inner, count) : 100;
}

// Most windows of a healthy job settle the question without a median for each device.
static bool clearly_busy(const RuleInput *input, double least_duty) {
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        if (!(evidence_window(input, back)->median_duty >= least_duty))
            return false;
    return true;
}

static Judgement judge_waiting(const RuleInput *input, Finding *claim, double *idle_pct) {
    const Model *model = input->model;
    double most_idle_pct = HOST_BOUND_IDLE_PCT - (input->raised ? 2 : 0);
    if (clearly_busy(input, 100 - most_idle_pct / 2))
        return CLEAR;
    float *medians = NULL;
    int count = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        Value duty = core.device->figures[FIGURE_DUTY];
        float median = value_good(duty) ? working_median(model, core.track, 100 - most_idle_pct) : NAN;
        if (isnan(median))
            continue;
        *APPEND(medians, count) = median;
        finding_add_device(claim, core.h, core.d);
        if (duty.number >= WORK_PCT)
            claim->wasted_chips += (100 - duty.number) / 100 * core.host_track->chip_share;
    }
    *idle_pct = 100 - median_of(medians, count);
    free(medians);
    if (!count)
        return ABSTAIN;
    claim->since_ms = model->now.at_ms - MINUTE_MS;
    finding_add_value(claim, "idle_pct", *idle_pct);
    TEXT_FORMAT(claim->evidence,
                "The median working core was idle %.0f%% of the last 2 min; a well-fed one idles under 10%%.",
                *idle_pct);
    return *idle_pct > most_idle_pct ? HOLDS : CLEAR;
}

// The share of the last minute that the job waited for Grain, or NaN where Grain does not report.
static double input_wait_pct(const RuleInput *input) {
    Mean wait = {0};
    for (int back = 1; back <= MINUTE_WINDOWS; back++) {
        double pct = evidence_window(input, back)->input_wait_pct;
        if (!isnan(pct))
            mean_add(&wait, pct, 1);
    }
    return wait.seconds >= MINUTE_WINDOWS / 2.0 ? mean_of(wait) : NAN;
}

Judgement judge_input_bound(const RuleInput *input, Finding *claim) {
    double wait_pct = input_wait_pct(input), idle_pct;
    if (!(wait_pct > INPUT_WAIT_PCT - (input->raised ? 2 : 0)))
        return isnan(wait_pct) ? ABSTAIN : CLEAR;
    Judgement judgement = judge_waiting(input, claim, &idle_pct);
    if (judgement != HOLDS)
        return judgement;
    claim->confirmed = true;
    finding_add_value(claim, "input_wait_pct", wait_pct);
    TEXT_FORMAT(claim->summary, "Waiting for input: idle %.0f%%, and Grain keeps the job waiting %.0f%%", idle_pct,
                wait_pct);
    TEXT_APPEND(claim->evidence, " The job spent %.0f%% of the last minute waiting for Grain's next batch.", wait_pct);
    claim->signs = SIGN_INPUT;
    return HOLDS;
}

// Host CPU tells input from dispatch: many busy loaders point to one, a saturated thread to the other.
static void advise_by_cpu(const RuleInput *input, Finding *claim) {
    const Host *host = &input->model->now.hosts[claim->hosts[0]];
    double loaders = 0, loader_pct = 0, thread_pct = NAN, io_wait_pct = value_or_nan(host->signals[SIGNAL_IO_WAIT]);
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != input->job->record.job.id)
            continue;
        loaders += value_or_nan(process->loaders);
        loader_pct += value_or_nan(process->loader_cpu_pct);
        thread_pct = fmax(thread_pct, value_or_nan(process->busiest_thread_pct));
    }
    Mean queue = {0};
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        mean_add(&queue, core.device->figures[FIGURE_HLO_QUEUE].number,
                 value_good(core.device->figures[FIGURE_HLO_QUEUE]));
    bool input = loader_pct >= 80 && loader_pct >= 50 * loaders, dispatch = thread_pct >= 85;
    if (input)
        TEXT_APPEND(claim->evidence, " Its %.0f loader processes use %.1f cores, which points to input.", loaders,
                    loader_pct / 100);
    else if (dispatch)
        TEXT_APPEND(claim->evidence, " One thread of the job uses %.0f%% of a core, which points to dispatch or sync.",
                    thread_pct);
    else if (io_wait_pct >= 10)
        TEXT_APPEND(claim->evidence, " The host waits for its disks %.0f%% of the time, which points to input.",
                    io_wait_pct);
    if (queue.seconds > 0)
        TEXT_APPEND(claim->evidence, " The HLO queue holds %.0f programs.", mean_of(queue));
    bool grain_reports = !isnan(input_wait_pct(input));
    if (grain_reports)
        TEXT_APPEND(claim->evidence, " It waits for Grain %.0f%% of the time.", input_wait_pct(input));
    claim->signs = (input || (!dispatch && !grain_reports) ? SIGN_INPUT : 0) | (input ? 0 : SIGN_DISPATCH) |
                   (grain_reports ? 0 : SIGN_UNMETERED);
}

Judgement judge_host_bound(const RuleInput *input, Finding *claim) {
    double idle_pct;
    Judgement judgement = judge_waiting(input, claim, &idle_pct);
    if (judgement != HOLDS)
        return judgement;
    TEXT_FORMAT(claim->summary, "Likely waiting on the host: idle %.0f%% while working", idle_pct);
    advise_by_cpu(input, claim);
    return HOLDS;
}
