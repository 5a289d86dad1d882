// Signs of work, device states, idle spells and stuck gauges.
#include "tracking.h"

#include "base/mem.h"

#include <string.h>

#define SIGN_LASTS_MS (2 * WINDOW_MS + SECOND_MS)
#define STUCK_MS MINUTE_MS
#define CONTRADICTED_MS (30 * SECOND_MS)
// Three changes hours apart are a notebook at rest, not a job at work.
#define HBM_CHANGES_WITHIN_MS (5 * MINUTE_MS)
// A job that wakes allocates memory for a few windows before it computes.
#define WAKING_MS (20 * SECOND_MS)

const char *const STATE_NAMES[STATE_COUNT] = {"unknown", "working", "idle", "free"};

// What the devices of a host have in common.
typedef struct {
    bool any_duty_work, every_mxu_work, agent_reads_zero;
} HostSigns;

static HostSigns host_signs(const Host *host) {
    const Source *runtime = host_source(host, SOURCE_RUNTIME);
    HostSigns signs = {.every_mxu_work = true};
    signs.agent_reads_zero = host->origins[FIGURE_MXU].kind == SOURCE_AGENT &&
                             !(host->jobs_listed && host->job_count) && (!runtime || runtime->health == HEALTH_REFUSED);
    for (int i = 0; i < host->device_count; i++) {
        const Value *figures = host->devices[i].figures;
        signs.any_duty_work |= value_or_nan(figures[FIGURE_DUTY]) >= WORK_PCT;
        signs.every_mxu_work &= value_or_nan(figures[FIGURE_MXU]) >= WORK_PCT;
        signs.agent_reads_zero &=
            figures[FIGURE_MXU].quality && figures[FIGURE_MXU].number == 0 && figures[FIGURE_BANDWIDTH].number == 0;
    }
    return signs;
}

void activity_start(DeviceTrack *track, int64_t now_ms) {
    *track = (DeviceTrack){.worked_ms = now_ms, .totals.hbm_peak_bytes = NAN};
    for (int i = 0; i < RECENT_WINDOWS; i++)
        track->windows[i] = NAN;
    for (int i = 0; i < HBM_SPANS; i++)
        track->hbm_low_pct[i] = INFINITY;
}

static bool sibling_works(const Host *host, int index) {
    for (int i = MAX(index - 1, 0); i <= MIN(index + 1, host->device_count - 1); i++)
        if (i != index && host->devices[i].chip == host->devices[index].chip &&
            value_or_nan(host->devices[i].figures[FIGURE_DUTY]) >= WORK_PCT)
            return true;
    return false;
}

// MXU is a chip's figure, may be older than the stop, and from the agent may be another chip's.
static bool mxu_shows_work(const Host *host, int index, const DeviceTrack *track, HostSigns signs) {
    const Value *figures = host->devices[index].figures;
    if (!(value_or_nan(figures[FIGURE_MXU]) >= WORK_PCT))
        return false;
    if (!value_good(figures[FIGURE_DUTY]))
        return !sibling_works(host, index);
    FigureOrigin origin = host->origins[FIGURE_MXU];
    bool surely_its_own = origin.kind != SOURCE_AGENT || signs.every_mxu_work || !signs.any_duty_work;
    return surely_its_own && origin.read_ms >= track->quiet_since_ms && !sibling_works(host, index);
}

static void forget_still_reading(DeviceTrack *track) {
    track->still_since_ms = track->contradicted_since_ms = 0;
    memset(track->still_use_s, 0, sizeof track->still_use_s);
    memset(track->hbm_changed_ms, 0, sizeof track->hbm_changed_ms);
}

static void watch_gauge(Model *model, int host_index, int index, double duty, bool hbm_changed, bool contradicted) {
    DeviceTrack *track = &model->tracks[host_index].devices[index];
    int64_t now_ms = model->now.at_ms;
    if (isnan(duty)) {
        if (!track->suspect)
            forget_still_reading(track);
        return;
    }
    if (!track->still_since_ms || duty != track->still_duty) {
        forget_still_reading(track);
        track->suspect = false;
        track->still_duty = duty;
        track->still_since_ms = now_ms;
    } else if (hbm_changed &&
               (!track->hbm_changed_ms[0] || now_ms - track->hbm_changed_ms[0] > HBM_CHANGES_WITHIN_MS)) {
        track->hbm_changed_ms[0] = track->hbm_changed_ms[1];
        track->hbm_changed_ms[1] = track->hbm_changed_ms[2];
        track->hbm_changed_ms[2] = now_ms;
    }
    if (!contradicted || duty != 0)
        track->contradicted_since_ms = 0;
    else if (!track->contradicted_since_ms)
        track->contradicted_since_ms = now_ms;

    const int64_t *changes = track->hbm_changed_ms;
    bool by_hbm = duty != 100 && now_ms - track->still_since_ms >= STUCK_MS && changes[0] &&
                  changes[2] - changes[0] <= MAX(HBM_CHANGES_WITHIN_MS, 3 * (int64_t)model->now.interval_ms) &&
                  now_ms - changes[0] >= WAKING_MS;
    bool by_counters = track->contradicted_since_ms && now_ms - track->contradicted_since_ms >= CONTRADICTED_MS;
    if (!track->suspect && (by_hbm || by_counters)) {
        track->suspect = true;
        track->mxu_or_hlo = by_counters;
        track->spell_since_ms = 0;
        totals_retract(model, host_index, index);
    }
}

static void track_idle_spell(Model *model, int host_index, int index, bool idle) {
    DeviceTrack *track = &model->tracks[host_index].devices[index];
    if (idle && !track->spell_since_ms)
        track->spell_since_ms = model->now.at_ms;
    if (!idle && track->spell_since_ms) {
        IdleSpell spell = {track->spell_since_ms, model->now.at_ms, model->tracks[host_index].id, index, 1};
        totals_end_spell(&model->totals, spell);
        JobTrack *job = model_job_of(model, track);
        if (job) {
            spell.from_ms = MAX(spell.from_ms, job->record.first_ms);
            totals_end_spell(&job->record.totals, spell);
        }
        track->spell_since_ms = 0;
    }
}

static DeviceState state_of(const Host *host, const Device *device, bool works, HostSigns signs) {
    if (works)
        return STATE_WORKING;
    if (value_good(device->figures[FIGURE_DUTY]))
        return STATE_IDLE;
    bool surely_unowned = host->scan == SCAN_COMPLETE || device->unowned || signs.agent_reads_zero;
    bool free = !device->pid && !(device->job && host->jobs_listed) && !device->figures[FIGURE_DUTY].quality &&
                host->scan != SCAN_PENDING && surely_unowned;
    return free ? STATE_FREE : STATE_UNKNOWN;
}

static void observe_device(Model *model, int host_index, int index, const Host *before, const Host *host,
                           HostSigns signs) {
    static const Device none;
    DeviceTrack *track = &model->tracks[host_index].devices[index];
    const Device *device = &host->devices[index], *was = index < before->device_count ? &before->devices[index] : &none;
    int64_t now_ms = model->now.at_ms;
    double duty = value_or_nan(device->figures[FIGURE_DUTY]);
    bool new_job = device->job != was->job || (!host->jobs_listed && host->job != before->job);
    if (new_job || device->pid != was->pid) {
        forget_still_reading(track);
        track->suspect = false;
        track->worked_ms = now_ms;
    }
    // The windows of the job before say nothing of this one.
    for (int i = 0; device->job != was->job && i < RECENT_WINDOWS; i++)
        track->windows[i] = NAN;
    if (device->job != was->job) {
        track->quiet_since_ms = 0;
        track->has_worked = false;
    }
    track->has_worked |= duty >= REAL_WORK_PCT;
    if (!(duty < WORK_PCT))
        track->quiet_since_ms = 0;
    else if (!track->quiet_since_ms)
        track->quiet_since_ms = now_ms;

    double hbm_step = value_or_nan(device->figures[FIGURE_HBM_USED]) - value_or_nan(was->figures[FIGURE_HBM_USED]);
    bool hbm_changed = model->step_ms && fabs(hbm_step) > 0;
    if (hbm_changed)
        track->hbm_moved_ms = now_ms;
    // A rise counts only if all of it came after duty fell.
    if (value_or_nan(device->figures[FIGURE_HLO_COUNT]) > value_or_nan(was->figures[FIGURE_HLO_COUNT]) &&
        model->step_ms && !(duty >= WORK_PCT) && before->origins[FIGURE_HLO_COUNT].read_ms >= track->quiet_since_ms)
        track->hlo_rose_ms = now_ms;
    bool other_work = now_ms - track->hlo_rose_ms < SIGN_LASTS_MS || mxu_shows_work(host, index, track, signs);
    track->computing = duty >= WORK_PCT || other_work;
    bool works =
        track->computing || (now_ms - track->hbm_moved_ms < SIGN_LASTS_MS && device->figures[FIGURE_HBM_USED].quality);

    watch_gauge(model, host_index, index, duty, hbm_changed, other_work);
    track->state = state_of(host, device, works, signs);
    if (works || duty != 0 || track->suspect)
        track->worked_ms = now_ms;
    track_idle_spell(model, host_index, index, track->state == STATE_FREE || (duty < WORK_PCT && !track->suspect));
    track->totals.hbm_peak_bytes = fmax(track->totals.hbm_peak_bytes, value_or_nan(device->figures[FIGURE_HBM_USED]));

    if (value_good(device->figures[FIGURE_HLO_MEAN]))
        track->hlo_mean_us = device->figures[FIGURE_HLO_MEAN].number;
    if (!model->step_ms || new_job)
        return;
    double runs = value_or_nan(device->figures[FIGURE_HLO_COUNT]), ran = value_or_nan(was->figures[FIGURE_HLO_COUNT]);
    if (runs > ran) {
        double total_us = runs * device->figures[FIGURE_HLO_MEAN].number - ran * was->figures[FIGURE_HLO_MEAN].number;
        mean_add(&model->totals.hlo_us, total_us / (runs - ran), runs - ran);
        double step_s = (double)model->step_ms / 1000;
        Mean curves[CURVE_COUNT] = {[CURVE_HLO] = {total_us / step_s, (runs - ran) / step_s}};
        timeline_add(&model->timeline, now_ms - model->step_ms, now_ms, curves);
    }
}

bool activity_observe(Model *model, int host_index, const Host *before, const Host *host) {
    HostSigns signs = host_signs(host);
    bool changed = false;
    for (int i = 0; i < host->device_count; i++) {
        const DeviceTrack *track = &model->tracks[host_index].devices[i];
        DeviceState state = track->state;
        bool suspect = track->suspect;
        observe_device(model, host_index, i, before, host, signs);
        changed |= state != track->state || suspect != track->suspect;
    }
    return changed;
}

void activity_interrupt(Model *model, int host_index) {
    HostTrack *host = &model->tracks[host_index];
    for (int i = 0; i < host->device_count; i++) {
        DeviceTrack *track = &host->devices[i];
        track_idle_spell(model, host_index, i, false);
        if (!track->suspect)
            forget_still_reading(track);
        track->quiet_since_ms = 0;
    }
}
