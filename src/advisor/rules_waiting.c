// Rules about a job that works but is often idle, because it waits for its host or for its input.
#include "rule.h"

#include <stdlib.h>

// A job is bound by its input when it waits for Grain more than this share of the time.
#define INPUT_WAIT_PCT 10
// A raised finding holds until its figure is this many points under the threshold.
#define RAISED_SLACK_PCT 2
// Loaders are busy when they use this much of one CPU in all, and this much each on average.
#define BUSY_LOADERS_PCT 80
#define BUSY_LOADER_PCT 50
// A thread that uses this much of a CPU can go no faster.
#define SATURATED_THREAD_PCT 85
#define HIGH_IO_WAIT_PCT 10

static double slack_pct(const RuleInput *input) {
    return input->raised ? RAISED_SLACK_PCT : 0;
}

// A device's median duty cycle while it worked in the last 2 min, or NaN if it worked for under a minute. A median of
// `enough` or more is given as 100, which saves finding it.
static float working_median(const Model *model, const DeviceTrack *track, double enough) {
    // This is indexed by windows back, and has an idle window at each end.
    float duties[RECENT_WINDOWS + 2] = {0};
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        duties[back] = evidence_duty(model, track, back);
    float inner_duties[RECENT_WINDOWS];
    int working = 0;
    int inner = 0;
    for (int back = 1; back <= RECENT_WINDOWS; back++) {
        if (!(duties[back] >= REAL_WORK_PCT))
            continue;
        working++;
        // A window in which a burst of work starts or ends is only partly filled, so only the inner ones count.
        if (duties[back - 1] >= REAL_WORK_PCT && duties[back + 1] >= REAL_WORK_PCT)
            inner_duties[inner++] = duties[back];
    }
    if (working < MINUTE_WINDOWS || inner < MINUTE_WINDOWS / 3)
        return NAN;
    int under = 0;
    for (int i = 0; i < inner; i++)
        if (inner_duties[i] < enough)
            under++;
    return under > inner / 2 ? median_of(inner_duties, inner) : 100;
}

// A healthy job is busy in every window, which answers the question without a median for each device.
static bool clearly_busy(const RuleInput *input, double least_duty) {
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        if (!(evidence_window(input, back)->median_duty >= least_duty))
            return false;
    return true;
}

// Judges whether the job's median device is too often idle while it works. If so, this sets `idle_pct` and begins the
// claim that both findings share.
static Judgement judge_waiting(const RuleInput *input, Finding *claim, double *idle_pct) {
    const Model *model = input->model;
    double most_idle_pct = HOST_BOUND_IDLE_PCT - slack_pct(input);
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
    if (*idle_pct <= most_idle_pct)
        return CLEAR;
    claim->since_ms = model->now.at_ms - MINUTE_MS;
    finding_add_value(claim, "idle_pct", *idle_pct);
    TEXT_FORMAT(claim->evidence,
                "The median working core was idle %.0f%% of the last 2 min; a well-fed one idles under 10%%.",
                *idle_pct);
    return HOLDS;
}

// The share of the last minute that the job waited for Grain, or NaN unless Grain reported for half of that minute.
static double input_wait_pct(const RuleInput *input) {
    Mean wait = {0};
    for (int back = 1; back <= MINUTE_WINDOWS; back++)
        mean_add_known(&wait, evidence_window(input, back)->input_wait_pct);
    return wait.seconds >= MINUTE_WINDOWS / 2.0 ? mean_of(wait) : NAN;
}

Judgement judge_input_bound(const RuleInput *input, Finding *claim) {
    double wait_pct = input_wait_pct(input);
    if (isnan(wait_pct))
        return ABSTAIN;
    if (wait_pct <= INPUT_WAIT_PCT - slack_pct(input))
        return CLEAR;
    double idle_pct;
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

// How a job uses its host's CPU. Percentages are of one CPU.
typedef struct {
    double loaders, loaders_pct;
    double busiest_thread_pct;
} JobCpuUse;

static JobCpuUse cpu_use_of(const Host *host, int job) {
    JobCpuUse use = {.busiest_thread_pct = NAN};
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        if (process->job != job)
            continue;
        use.loaders += value_or_nan(process->loaders);
        use.loaders_pct += value_or_nan(process->loader_cpu_pct);
        use.busiest_thread_pct = fmax(use.busiest_thread_pct, value_or_nan(process->busiest_thread_pct));
    }
    return use;
}

// The mean length of the HLO queue over the job's devices, or NaN.
static double mean_queue(const RuleInput *input) {
    Mean queue = {0};
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        mean_add_known(&queue, value_or_nan(core.device->figures[FIGURE_HLO_QUEUE]));
    return mean_of(queue);
}

// Looks for the cause in the host's CPU: many busy loaders point to input, and one saturated thread to dispatch.
static void explain_host_bound(const RuleInput *input, Finding *claim) {
    const Host *host = &input->model->now.hosts[claim->hosts[0]];
    JobCpuUse cpu = cpu_use_of(host, input->job->record.job.id);
    double io_wait_pct = value_or_nan(host->signals[SIGNAL_IO_WAIT]);
    bool loaders_are_busy = cpu.loaders_pct >= BUSY_LOADERS_PCT && cpu.loaders_pct >= BUSY_LOADER_PCT * cpu.loaders;
    bool thread_is_saturated = cpu.busiest_thread_pct >= SATURATED_THREAD_PCT;
    if (loaders_are_busy)
        TEXT_APPEND(claim->evidence, " Its %.0f loader processes use %.1f cores, which points to input.", cpu.loaders,
                    cpu.loaders_pct / 100);
    else if (thread_is_saturated)
        TEXT_APPEND(claim->evidence, " One thread of the job uses %.0f%% of a core, which points to dispatch or sync.",
                    cpu.busiest_thread_pct);
    else if (io_wait_pct >= HIGH_IO_WAIT_PCT)
        TEXT_APPEND(claim->evidence, " The host waits for its disks %.0f%% of the time, which points to input.",
                    io_wait_pct);
    double queue = mean_queue(input);
    if (!isnan(queue))
        TEXT_APPEND(claim->evidence, " The HLO queue holds %.0f programs.", queue);
    double wait_pct = input_wait_pct(input);
    bool grain_reports = !isnan(wait_pct);
    if (grain_reports)
        TEXT_APPEND(claim->evidence, " It waits for Grain %.0f%% of the time.", wait_pct);

    // If Grain reported a long wait, the finding would be input-bound and not this one.
    bool input_is_unlikely = thread_is_saturated || grain_reports;
    if (loaders_are_busy)
        claim->signs = SIGN_INPUT;
    else if (input_is_unlikely)
        claim->signs = SIGN_DISPATCH;
    else
        claim->signs = SIGN_INPUT | SIGN_DISPATCH;
    if (!grain_reports)
        claim->signs |= SIGN_UNMETERED;
}

Judgement judge_host_bound(const RuleInput *input, Finding *claim) {
    double idle_pct;
    Judgement judgement = judge_waiting(input, claim, &idle_pct);
    if (judgement != HOLDS)
        return judgement;
    TEXT_FORMAT(claim->summary, "Likely waiting on the host: idle %.0f%% while working", idle_pct);
    explain_host_bound(input, claim);
    return HOLDS;
}
