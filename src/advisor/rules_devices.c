// Does every device pull its weight, and will its memory last?
#include "rule.h"

// A device that a job has only opened holds a little for the runtime itself.
#define NO_HBM_BYTES (16 * MIB)
#define STRAGGLER_POINTS 25
#define HBM_PRESSURE_PCT 90
#define HBM_RISE_POINTS 0.1
#define HBM_RISING_SPANS 5

typedef struct {
    int working, steady; // with real work now; at work for most of the last minute
} WorkingDevices;

static bool holds_no_hbm(const Device *device) {
    return value_or_nan(device->figures[FIGURE_HBM_USED]) < NO_HBM_BYTES;
}

// On v2 and v3 a chip's two cores share one duty cycle, and only HBM tells which of them the job uses.
static bool only_shares_duty(const Host *host, int index) {
    if (!holds_no_hbm(&host->devices[index]) || (index ^ 1) >= host->device_count)
        return false;
    const Generation *generation = generation_by_name(host->accelerator);
    return generation && generation->duty_per_chip &&
           value_or_nan(host->devices[index ^ 1].figures[FIGURE_HBM_USED]) >= NO_HBM_BYTES;
}

static WorkingDevices find_working_devices(const RuleInput *input) {
    WorkingDevices workers = {0};
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        double duty = value_or_nan(core.device->figures[FIGURE_DUTY]);
        if (core.track->suspect || !(duty >= WORK_PCT) || only_shares_duty(core.host, core.d))
            continue;
        int windows = 0;
        for (int back = 1; !workers.steady && back <= MINUTE_WINDOWS; back++)
            windows += evidence_duty(input->model, core.track, back) >= WORK_PCT;
        workers.steady += windows >= MINUTE_WINDOWS - 1;
        workers.working += duty >= REAL_WORK_PCT;
    }
    return workers;
}

typedef enum { NOT_IDLE, IDLE_FREE, IDLE_WITHOUT_HBM, IDLE_AT_ZERO, IDLE_OUTSIDE_JOB } IdleReason;

static IdleReason idle_reason(const RuleInput *input, Core core, WorkingDevices workers) {
    const Device *device = core.device;
    const DeviceTrack *track = core.track;
    if (track->suspect)
        return NOT_IDLE;
    if (track->computing)
        return only_shares_duty(core.host, core.d) ? IDLE_WITHOUT_HBM : NOT_IDLE;
    if (track->state == STATE_FREE)
        return IDLE_FREE;
    if (track->quiet_since_ms && holds_no_hbm(device))
        return IDLE_WITHOUT_HBM;
    if (track->quiet_since_ms)
        return (workers.steady || input->raised) && input->model->now.at_ms - track->quiet_since_ms >= MINUTE_MS
                   ? IDLE_AT_ZERO
                   : NOT_IDLE;
    // One that is held and has no figures is unknown, not idle.
    return !track->job && core.host->scan > SCAN_PENDING ? IDLE_OUTSIDE_JOB : NOT_IDLE;
}

static void claim_idle(const Model *model, int working, int idle, int devices, IdleReason reason, Finding *claim) {
    static const char *const reasons[] = {
        [IDLE_FREE] = "no process holds them",
        [IDLE_WITHOUT_HBM] = "they hold no HBM",
        [IDLE_AT_ZERO] = "they have read 0% for over a minute",
        [IDLE_OUTSIDE_JOB] = "they are not this job's, and nothing shows work on them",
    };
    char places[200];
    evidence_places(model, claim, places, sizeof places);
    claim->confirmed = reason != IDLE_OUTSIDE_JOB;
    claim->since_ms = reason == IDLE_AT_ZERO ? model->now.at_ms - MINUTE_MS : 0;
    finding_add_value(claim, "working", working);
    finding_add_value(claim, "idle", idle);
    finding_add_value(claim, "devices", devices);
    TEXT_FORMAT(claim->summary, "%s %d of %d cores %s working; idle: %s", claim->confirmed ? "Only" : "Likely only",
                working, devices, working == 1 ? "is" : "are", places);
    TEXT_FORMAT(claim->evidence, "%d of %d cores work, and %d do nothing (%s): %s.", working, devices, idle, places,
                reasons[reason]);
}

Judgement judge_idle_devices(const RuleInput *input, Finding *claim) {
    WorkingDevices workers = find_working_devices(input);
    if (!workers.working && !workers.steady)
        return ABSTAIN;
    IdleReason reason = NOT_IDLE;
    int idle = 0, working = 0, devices = 0;
    // A job that has the host to itself answers for the chips that it has not taken too.
    bool alone = evidence_alone(input);
    for (Core core = model_cores(input->job);
         alone ? evidence_next_core(input, &core) : model_next_core(input->model, input->job, &core); devices++) {
        IdleReason why = idle_reason(input, core, workers);
        working += !why && (core.track->computing || core.track->suspect);
        if (!why)
            continue;
        idle++;
        reason = MAX(reason, why);
        claim->wasted_chips += why == IDLE_OUTSIDE_JOB ? 0 : core.host_track->chip_share;
        finding_add_device(claim, core.h, core.d);
    }
    if (!idle)
        return CLEAR;
    claim_idle(input->model, working, idle, devices, reason, claim);
    return HOLDS;
}

// On a shared host, chips that nobody has taken are no one job's fault.
Judgement judge_free_devices(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    if (model->now.host_count != 1 || host_holding_jobs(model->now.hosts) < 2)
        return CLEAR;
    int idle = 0, working = 0;
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);) {
        working += core.track->state == STATE_WORKING;
        if (core.track->state != STATE_FREE)
            continue;
        idle++;
        claim->wasted_chips += core.host_track->chip_share;
        finding_add_device(claim, 0, core.d);
    }
    if (!idle || !working)
        return idle ? ABSTAIN : CLEAR;
    claim_idle(model, working, idle, model->now.hosts->device_count, IDLE_FREE, claim);
    return HOLDS;
}

// How far a working device has been under its peers, on average, if it was for the last minute. Else 0.
// One that is already named may have a few better windows.
static double minute_lag(const RuleInput *input, const DeviceTrack *track, bool named) {
    double sum = 0;
    int strays = 0;
    for (int back = 1; back <= MINUTE_WINDOWS; back++) {
        double duty = evidence_duty(input->model, track, back), lag = evidence_window(input, back)->median_duty - duty;
        if (duty >= WORK_PCT && lag >= STRAGGLER_POINTS - (named ? 5 : 0))
            sum += lag;
        else if (++strays > (named ? MINUTE_WINDOWS / 4 : 0))
            return 0;
    }
    return sum / (MINUTE_WINDOWS - strays);
}

Judgement judge_straggler(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    double worst_lag = 0, worst_duty = 0;
    int count = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        double lag =
            minute_lag(input, core.track, input->raised && finding_names(input->raised, core.host_track->id, core.d));
        if (lag == 0)
            continue;
        count++;
        finding_add_device(claim, core.h, core.d);
        if (lag > worst_lag) {
            worst_lag = lag;
            worst_duty = evidence_duty(model, core.track, 1);
        }
    }
    if (!count)
        return CLEAR;
    // Every chip of the job waits for the slowest, though its own gauge counts that as busy.
    claim->wasted_chips = worst_lag / 100 * input->job->chips;
    char places[140];
    evidence_places(model, claim, places, sizeof places);
    claim->since_ms = model->now.at_ms - MINUTE_MS;
    finding_add_value(claim, "duty_pct", worst_duty);
    finding_add_value(claim, "lag_points", worst_lag);
    TEXT_FORMAT(claim->summary, "Likely straggler%s: %s, %.0f points under the rest", text_plural(count), places,
                worst_lag);
    TEXT_FORMAT(claim->evidence,
                "For the last minute %s ran up to %.0f points under the median of its peers, at %.0f%% busy.", places,
                worst_lag, worst_duty);
    return HOLDS;
}

// Points that the lowest reading gained in a span, on average, if it gained in each. Else 0.
static double hbm_rise(const Model *model, const DeviceTrack *track) {
    int64_t span = model->window / (HBM_SPAN_MS / WINDOW_MS);
    double sum = 0;
    for (int back = 1; back <= HBM_RISING_SPANS; back++) {
        double low = track->hbm_low_pct[(span - back) % HBM_SPANS];
        double rise = low - track->hbm_low_pct[(span - back - 1) % HBM_SPANS];
        if (!(low > HBM_PRESSURE_PCT && rise > HBM_RISE_POINTS))
            return 0;
        // The oldest rise may include the job's first allocation, which is no trend.
        sum += back < HBM_RISING_SPANS ? rise : 0;
    }
    return sum / (HBM_RISING_SPANS - 1);
}

Judgement judge_hbm_pressure(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    double least_left_s = INFINITY, used_pct = 0, rise_points = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        double pct = value_or_nan(device_hbm_pct(core.device));
        double rise = pct > HBM_PRESSURE_PCT ? hbm_rise(model, core.track) : 0;
        if (rise == 0)
            continue;
        finding_add_device(claim, core.h, core.d);
        double left_s = fmax(100 - pct, 0) / rise * HBM_SPAN_MS / 1000;
        if (left_s < least_left_s) {
            least_left_s = left_s;
            used_pct = pct;
            rise_points = rise;
        }
    }
    if (!claim->host_count)
        return ABSTAIN;
    char places[200];
    evidence_places(model, claim, places, sizeof places);
    claim->since_ms = model->now.at_ms - HBM_RISING_SPANS * HBM_SPAN_MS;
    finding_add_value(claim, "hbm_pct", used_pct);
    finding_add_value(claim, "time_left_s", round(least_left_s));
    TEXT_FORMAT(claim->summary, "Likely to run out of HBM %s: %.0f%% full and rising",
                least_left_s < 60 ? "within a minute" : text_short("in about %s", units_age(least_left_s).text).text,
                used_pct);
    TEXT_FORMAT(claim->evidence,
                "HBM on %s has been over 90%% for 10 min, and its lowest reading gains %.2f points every 2 min.",
                places, rise_points);
    return HOLDS;
}
