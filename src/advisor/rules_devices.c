// Rules about single devices of a job: some do nothing, one lags behind the others, or one is running out of HBM.
#include "rule.h"

// A device that a job has only opened holds less HBM than this, for the runtime itself.
#define NO_HBM_BYTES (16 * MIB)
// A straggler's duty cycle is this many points under the median. One that is already named may be a little closer,
// and may have a few better windows.
#define STRAGGLER_POINTS 25
#define NAMED_STRAGGLER_POINTS 20
#define NAMED_STRAGGLER_STRAYS (MINUTE_WINDOWS / 4)
// HBM is under pressure when it is this full, and has gained so many points in each of so many spans.
#define HBM_PRESSURE_PCT 90
#define HBM_RISE_POINTS 0.1
#define HBM_RISING_SPANS 5

// Whether any of a job's devices works.
typedef struct {
    bool now;      // with more than a blip
    bool steadily; // for nearly all of the last minute
} WorkingDevices;

// Why a device counts as idle. A claim about several gives the reason that comes last here, which is the least sure.
typedef enum { NOT_IDLE, IDLE_FREE, IDLE_WITHOUT_HBM, IDLE_AT_ZERO, IDLE_OUTSIDE_JOB } IdleReason;

static const char *const IDLE_REASONS[] = {
    [IDLE_FREE] = "held by no process",
    [IDLE_WITHOUT_HBM] = "with no HBM in use",
    [IDLE_AT_ZERO] = "at 0% for over a minute",
    [IDLE_OUTSIDE_JOB] = "outside this job, with no sign of work",
};

typedef struct {
    int working, idle, all;
    IdleReason reason;
} IdleCounts;

static bool holds_no_hbm(const Device *device) {
    return value_or_nan(device->figures[FIGURE_HBM_USED]) < NO_HBM_BYTES;
}

// On v2 and v3 a chip's two cores share one duty cycle, and only HBM tells which of them the job uses.
static bool only_shares_duty(const Host *host, int index) {
    int sibling = index % 2 ? index - 1 : index + 1;
    if (!holds_no_hbm(&host->devices[index]) || sibling >= host->device_count)
        return false;
    const Generation *generation = generation_by_name(host->accelerator);
    bool sibling_holds_hbm = value_or_nan(host->devices[sibling].figures[FIGURE_HBM_USED]) >= NO_HBM_BYTES;
    return generation && generation->duty_per_chip && sibling_holds_hbm;
}

static bool worked_steadily(const Model *model, const DeviceTrack *track) {
    int windows = 0;
    for (int back = 1; back <= MINUTE_WINDOWS; back++)
        if (evidence_duty(model, track, back) >= WORK_PCT)
            windows++;
    return windows >= MINUTE_WINDOWS - 1;
}

static WorkingDevices find_working_devices(const RuleInput *input) {
    WorkingDevices working = {0};
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        double duty = value_or_nan(core.device->figures[FIGURE_DUTY]);
        bool works = duty >= WORK_PCT && !core.track->suspect && !only_shares_duty(core.host, core.d);
        if (!works)
            continue;
        working.now |= duty >= REAL_WORK_PCT;
        if (!working.steadily)
            working.steadily = worked_steadily(input->model, core.track);
    }
    return working;
}

static IdleReason idle_reason(const RuleInput *input, Core core, WorkingDevices others) {
    const DeviceTrack *track = core.track;
    if (track->suspect)
        return NOT_IDLE;
    if (track->computing)
        return only_shares_duty(core.host, core.d) ? IDLE_WITHOUT_HBM : NOT_IDLE;
    if (track->state == STATE_FREE)
        return IDLE_FREE;
    if (!track->quiet_since_ms) {
        // The device has no duty cycle. If a job holds it, that makes it unknown and not idle.
        bool owners_were_sought = core.host->scan != SCAN_NONE && core.host->scan != SCAN_PENDING;
        return !track->job && owners_were_sought ? IDLE_OUTSIDE_JOB : NOT_IDLE;
    }
    if (holds_no_hbm(core.device))
        return IDLE_WITHOUT_HBM;
    // A device that holds memory may only be between bursts, so it must rest for a minute while others work.
    bool rested_a_minute = input->model->now.at_ms - track->quiet_since_ms >= MINUTE_MS;
    return rested_a_minute && (others.steadily || input->raised) ? IDLE_AT_ZERO : NOT_IDLE;
}

static void claim_idle(const Model *model, IdleCounts counts, Finding *claim) {
    char places[200];
    evidence_places(model, claim, places, sizeof places);
    claim->confirmed = counts.reason != IDLE_OUTSIDE_JOB;
    if (counts.reason == IDLE_AT_ZERO)
        claim->since_ms = model->now.at_ms - MINUTE_MS;
    finding_add_value(claim, "working", counts.working);
    finding_add_value(claim, "idle", counts.idle);
    finding_add_value(claim, "devices", counts.all);
    const char *lead = claim->confirmed ? "Only" : "Likely only";
    TEXT_FORMAT(claim->summary, "%s %d of %d cores %s working; idle: %s", lead, counts.working, counts.all,
                counts.working == 1 ? "is" : "are", places);
    TEXT_FORMAT(claim->evidence, "Of %d cores, %d %s idle (%s): %s.", counts.all, counts.idle,
                counts.idle == 1 ? "is" : "are", places, IDLE_REASONS[counts.reason]);
}

// Walks the devices that a job answers for. One that has the host to itself answers for those that it has not taken
// too.
static bool next_answerable_core(const RuleInput *input, bool alone, Core *core) {
    return alone ? evidence_next_core(input, core) : model_next_core(input->model, input->job, core);
}

Judgement judge_idle_devices(const RuleInput *input, Finding *claim) {
    // In a hung pod, the cores that wait read busy. So the rest are not idle for want of sharding.
    if (evidence_is_running_attempt(input) && evidence_has_finding(input, FINDING_NO_PROGRESS))
        return CLEAR;
    WorkingDevices working = find_working_devices(input);
    if (!working.now && !working.steadily)
        return ABSTAIN;
    IdleCounts counts = {0};
    bool alone = evidence_alone(input);
    for (Core core = model_cores(input->job); next_answerable_core(input, alone, &core);) {
        counts.all++;
        IdleReason reason = idle_reason(input, core, working);
        if (reason == NOT_IDLE) {
            if (core.track->computing || core.track->suspect)
                counts.working++;
            continue;
        }
        counts.idle++;
        counts.reason = MAX(counts.reason, reason);
        if (reason != IDLE_OUTSIDE_JOB)
            claim->wasted_chips += core.host_track->chip_share;
        finding_add_device(claim, core.h, core.d);
    }
    if (!counts.idle)
        return CLEAR;
    claim_idle(input->model, counts, claim);
    return HOLDS;
}

// On a shared host, chips that nobody has taken are no one job's fault, so this rule is about the whole run.
Judgement judge_free_devices(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    bool is_shared_host = model->now.host_count == 1 && host_holding_jobs(&model->now.hosts[0]) > 1;
    if (!is_shared_host)
        return CLEAR;
    IdleCounts counts = {.all = model->now.hosts[0].device_count, .reason = IDLE_FREE};
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);) {
        if (core.track->state == STATE_WORKING)
            counts.working++;
        if (core.track->state != STATE_FREE)
            continue;
        counts.idle++;
        claim->wasted_chips += core.host_track->chip_share;
        finding_add_device(claim, 0, core.d);
    }
    if (!counts.idle)
        return CLEAR;
    if (!counts.working)
        return ABSTAIN;
    claim_idle(model, counts, claim);
    return HOLDS;
}

// How many points a working device has been under its peers on average, or 0 unless it was so for the last minute.
static double minute_lag(const RuleInput *input, const Core *core) {
    bool is_named = input->raised && finding_names(input->raised, core->host_track->id, core->d);
    double least_lag = is_named ? NAMED_STRAGGLER_POINTS : STRAGGLER_POINTS;
    int most_strays = is_named ? NAMED_STRAGGLER_STRAYS : 0;
    double sum = 0;
    int strays = 0;
    for (int back = 1; back <= MINUTE_WINDOWS; back++) {
        double duty = evidence_duty(input->model, core->track, back);
        double lag = evidence_window(input, back)->median_duty - duty;
        if (duty >= WORK_PCT && lag >= least_lag)
            sum += lag;
        else
            strays++;
        if (strays > most_strays)
            return 0;
    }
    return sum / (MINUTE_WINDOWS - strays);
}

Judgement judge_straggler(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    double worst_lag = 0;
    double worst_duty = 0;
    int count = 0;
    for (Core core = model_cores(input->job); model_next_core(model, input->job, &core);) {
        double lag = minute_lag(input, &core);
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

// How many points the lowest HBM use gained from span to span on average, or 0 unless it was high and gained in each.
static double hbm_rise(const Model *model, const DeviceTrack *track) {
    int64_t span = model->window / (HBM_SPAN_MS / WINDOW_MS);
    double sum = 0;
    for (int back = 1; back <= HBM_RISING_SPANS; back++) {
        double low = track->hbm_low_pct[(span - back) % HBM_SPANS];
        double rise = low - track->hbm_low_pct[(span - back - 1) % HBM_SPANS];
        bool is_high_and_rising = low > HBM_PRESSURE_PCT && rise > HBM_RISE_POINTS;
        if (!is_high_and_rising)
            return 0;
        // The oldest rise may include the job's first allocation, which is no trend.
        if (back < HBM_RISING_SPANS)
            sum += rise;
    }
    return sum / (HBM_RISING_SPANS - 1);
}

Judgement judge_hbm_pressure(const RuleInput *input, Finding *claim) {
    const Model *model = input->model;
    // These are of the device that will be full first.
    double least_left_s = INFINITY;
    double used_pct = 0;
    double rise_points = 0;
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
    ShortText when =
        least_left_s < 60 ? text_short("within a minute") : text_short("in about %s", units_age(least_left_s).text);
    TEXT_FORMAT(claim->summary, "Likely to run out of HBM %s: %.0f%% full and rising", when.text, used_pct);
    TEXT_FORMAT(claim->evidence,
                "HBM on %s has been over 90%% for 10 min, and its lowest reading gains %.2f points every 2 min.",
                places, rise_points);
    return HOLDS;
}
