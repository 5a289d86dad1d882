// Reads each device's figures for signs of work, and from them keeps its state and its idle spells.
#include "tracking.h"

#include "base/mem.h"

// A change in HBM use or in the count of programs counts as work for this long.
#define SIGN_LASTS_MS (2 * WINDOW_MS + SECOND_MS)

const char *const STATE_NAMES[STATE_COUNT] = {"unknown", "working", "idle", "free"};

// The signs that come from a host as a whole.
typedef struct {
    bool any_duty_shows_work;
    bool every_mxu_shows_work;
    bool agent_shows_no_job;
} HostSigns;

// One device in the new sample and in the sample before.
typedef struct {
    Core core;
    const Device *device_before;
    const Host *host_before;
    double duty; // NaN unless the reading is good
} DeviceChange;

static bool shows_work(const Device *device, Figure figure) {
    return value_or_nan(device->figures[figure]) >= WORK_PCT;
}

static bool agent_reads_zero(const Device *device) {
    const Value *figures = device->figures;
    return figures[FIGURE_MXU].quality && figures[FIGURE_MXU].number == 0 && figures[FIGURE_BANDWIDTH].number == 0;
}

static HostSigns host_signs(const Host *host) {
    const Source *runtime = host_source(host, SOURCE_RUNTIME);
    bool mxu_is_from_agent = host->origins[FIGURE_MXU].kind == SOURCE_AGENT;
    bool lists_a_job = host->jobs_listed && host->job_count;
    bool has_no_runtime = !runtime || runtime->health == HEALTH_REFUSED;
    HostSigns signs = {.every_mxu_shows_work = true,
                       .agent_shows_no_job = mxu_is_from_agent && !lists_a_job && has_no_runtime};
    for (int i = 0; i < host->device_count; i++) {
        const Device *device = &host->devices[i];
        signs.any_duty_shows_work |= shows_work(device, FIGURE_DUTY);
        signs.every_mxu_shows_work &= shows_work(device, FIGURE_MXU);
        signs.agent_shows_no_job &= agent_reads_zero(device);
    }
    return signs;
}

void activity_start(DeviceTrack *track, int64_t now_ms) {
    *track = (DeviceTrack){.worked_ms = now_ms, .totals.hbm_peak_bytes = NAN};
    windows_clear_device(track);
    for (int i = 0; i < HBM_SPANS; i++)
        track->hbm_low_pct[i] = INFINITY;
}

// Whether the other device of the same chip has a duty cycle that shows work.
static bool sibling_works(const Host *host, int index) {
    for (int i = MAX(index - 1, 0); i <= MIN(index + 1, host->device_count - 1); i++) {
        bool is_sibling = i != index && host->devices[i].chip == host->devices[index].chip;
        if (is_sibling && shows_work(&host->devices[i], FIGURE_DUTY))
            return true;
    }
    return false;
}

// A high MXU reading need not mean that this device works. It covers the whole chip, it may have been read before the
// duty cycle fell, and the agent's reading may belong to another chip.
static bool mxu_shows_work(const Core *core, HostSigns signs) {
    if (!shows_work(core->device, FIGURE_MXU) || sibling_works(core->host, core->d))
        return false;
    if (!value_good(core->device->figures[FIGURE_DUTY]))
        return true;
    FigureOrigin origin = core->host->origins[FIGURE_MXU];
    bool surely_its_own = origin.kind != SOURCE_AGENT || signs.every_mxu_shows_work || !signs.any_duty_shows_work;
    return surely_its_own && origin.read_ms >= core->track->quiet_since_ms;
}

static void end_idle_spell(Model *model, int host_index, int index) {
    DeviceTrack *track = &model->tracks[host_index].devices[index];
    if (!track->spell_since_ms)
        return;
    IdleSpell spell = {.from_ms = track->spell_since_ms,
                       .to_ms = model->now.at_ms,
                       .host_id = model->tracks[host_index].id,
                       .device = index,
                       .device_count = 1};
    totals_end_spell(&model->totals, spell);
    JobTrack *job = model_job_of(model, track);
    if (job) {
        spell.from_ms = MAX(spell.from_ms, job->record.first_ms);
        totals_end_spell(&job->record.totals, spell);
    }
    track->spell_since_ms = 0;
}

static void track_idle_spell(Model *model, const DeviceChange *change) {
    DeviceTrack *track = change->core.track;
    bool idle = track->state == STATE_FREE || (change->duty < WORK_PCT && !track->suspect);
    if (!idle)
        end_idle_spell(model, change->core.h, change->core.d);
    else if (!track->spell_since_ms)
        track->spell_since_ms = model->now.at_ms;
}

static DeviceState state_of(const Host *host, const Device *device, bool works, HostSigns signs) {
    if (works)
        return STATE_WORKING;
    if (value_good(device->figures[FIGURE_DUTY]))
        return STATE_IDLE;
    bool has_owner = device->pid || (device->job && host->jobs_listed);
    bool has_stale_duty = device->figures[FIGURE_DUTY].quality == QUALITY_STALE;
    if (has_owner || has_stale_duty || host->scan == SCAN_PENDING)
        return STATE_UNKNOWN;
    bool surely_unowned = host->scan == SCAN_COMPLETE || device->unowned || signs.agent_shows_no_job;
    return surely_unowned ? STATE_FREE : STATE_UNKNOWN;
}

static bool has_new_job(const DeviceChange *change) {
    const Host *host = change->core.host;
    bool inferred_job_changed = !host->jobs_listed && host->job != change->host_before->job;
    return change->core.device->job != change->device_before->job || inferred_job_changed;
}

// What a device did for its last job or process says nothing of the next one.
static void forget_earlier_owner(const Model *model, const DeviceChange *change) {
    const Device *device = change->core.device;
    DeviceTrack *track = change->core.track;
    if (has_new_job(change) || device->pid != change->device_before->pid) {
        gauge_forget_reading(track);
        track->suspect = false;
        track->worked_ms = model->now.at_ms;
    }
    if (device->job != change->device_before->job) {
        windows_clear_device(track);
        track->quiet_since_ms = 0;
        track->has_worked = false;
    }
}

// How much a figure has grown since the sample before. NaN unless both readings are good.
static double growth_of(const DeviceChange *change, Figure figure) {
    return value_or_nan(change->core.device->figures[figure]) - value_or_nan(change->device_before->figures[figure]);
}

// A rise in the count of programs contradicts an idle duty cycle only if all of the rise came after duty fell.
static bool ran_programs_while_idle(const Model *model, const DeviceChange *change) {
    if (!model->step_ms || change->duty >= WORK_PCT)
        return false;
    int64_t counted_from_ms = change->host_before->origins[FIGURE_HLO_COUNT].read_ms;
    return growth_of(change, FIGURE_HLO_COUNT) > 0 && counted_from_ms >= change->core.track->quiet_since_ms;
}

// The runtime gives a count of programs and their mean time since it started. The difference between two readings is
// the time of the programs that ran in between.
static void add_program_times(Model *model, const DeviceChange *change) {
    double new_runs = growth_of(change, FIGURE_HLO_COUNT);
    if (!(new_runs > 0))
        return;
    const Value *now = change->core.device->figures;
    const Value *before = change->device_before->figures;
    double total_us = now[FIGURE_HLO_COUNT].number * now[FIGURE_HLO_MEAN].number -
                      before[FIGURE_HLO_COUNT].number * before[FIGURE_HLO_MEAN].number;
    mean_add(&model->totals.hlo_us, total_us / new_runs, new_runs);
    double step_s = (double)model->step_ms / 1000;
    Mean curves[CURVE_COUNT] = {[CURVE_HLO] = {.sum = total_us / step_s, .seconds = new_runs / step_s}};
    timeline_add(&model->timeline, model->now.at_ms - model->step_ms, model->now.at_ms, curves);
}

static void observe_device(Model *model, const DeviceChange *change, HostSigns signs) {
    const Core *core = &change->core;
    const Value *figures = core->device->figures;
    DeviceTrack *track = core->track;
    int64_t now_ms = model->now.at_ms;
    double duty = change->duty;
    forget_earlier_owner(model, change);
    track->has_worked |= duty >= REAL_WORK_PCT;
    track_since(&track->quiet_since_ms, duty < WORK_PCT, now_ms);

    bool hbm_changed = model->step_ms && fabs(growth_of(change, FIGURE_HBM_USED)) > 0;
    if (hbm_changed)
        track->hbm_moved_ms = now_ms;
    if (ran_programs_while_idle(model, change))
        track->hlo_rose_ms = now_ms;
    bool counters_show_work = now_ms - track->hlo_rose_ms < SIGN_LASTS_MS || mxu_shows_work(core, signs);
    bool hbm_shows_work = now_ms - track->hbm_moved_ms < SIGN_LASTS_MS && figures[FIGURE_HBM_USED].quality;
    track->computing = duty >= WORK_PCT || counters_show_work;
    bool works = track->computing || hbm_shows_work;

    gauge_observe(model, core, duty, hbm_changed, counters_show_work);
    track->state = state_of(core->host, core->device, works, signs);
    bool surely_at_rest = !works && duty == 0 && !track->suspect;
    if (!surely_at_rest)
        track->worked_ms = now_ms;
    track_idle_spell(model, change);

    track->totals.hbm_peak_bytes = fmax(track->totals.hbm_peak_bytes, value_or_nan(figures[FIGURE_HBM_USED]));
    if (value_good(figures[FIGURE_HLO_MEAN]))
        track->hlo_mean_us = figures[FIGURE_HLO_MEAN].number;
    if (model->step_ms && !has_new_job(change))
        add_program_times(model, change);
}

bool activity_observe(Model *model, int host_index, const Host *before, const Host *host) {
    static const Device NO_DEVICE;
    HostTrack *host_track = &model->tracks[host_index];
    HostSigns signs = host_signs(host);
    bool changed = false;
    for (int i = 0; i < host->device_count; i++) {
        DeviceTrack *track = &host_track->devices[i];
        DeviceChange change = {
            .core = {.h = host_index,
                     .d = i,
                     .host = host,
                     .device = &host->devices[i],
                     .host_track = host_track,
                     .track = track},
            .device_before = i < before->device_count ? &before->devices[i] : &NO_DEVICE,
            .host_before = before,
            .duty = value_or_nan(host->devices[i].figures[FIGURE_DUTY]),
        };
        DeviceState old_state = track->state;
        bool was_suspect = track->suspect;
        observe_device(model, &change, signs);
        changed |= old_state != track->state || was_suspect != track->suspect;
    }
    return changed;
}

void activity_interrupt(Model *model, int host_index) {
    HostTrack *host = &model->tracks[host_index];
    for (int i = 0; i < host->device_count; i++) {
        DeviceTrack *track = &host->devices[i];
        end_idle_spell(model, host_index, i);
        if (!track->suspect)
            gauge_forget_reading(track);
        track->quiet_since_ms = 0;
    }
}
