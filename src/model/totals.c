// Adds up chip time, idle time and cost, for each device, host and job and for the whole run.
#include "tracking.h"

#include "base/mem.h"

#include <stdlib.h>

const int SPELL_BIN_S[SPELL_BINS] = {0, 5, 10, 30, 60, 120, 300, 600, 1800, 3600};

const char *const USE_NAMES[USE_COUNT] = {"busy", "waiting", "stopped", "starting", "unused", "unknown"};

// A job that has not begun to work by then only holds its chips.
#define LONGEST_START_S 1800

// Counts `seconds` of a device's time, of which `idle_s` are known to have been idle.
static void add_idle(Model *model, const Core *core, double idle_s, double seconds) {
    DeviceTotals *device = &core->track->totals;
    HostTotals *host = &core->host_track->totals;
    JobTrack *job = model_job_of(model, core->track);
    double share = core->host_track->chip_share;
    device->idle_s += idle_s;
    device->known_s += seconds;
    device->idle_most_s = MAX(device->idle_most_s, device->idle_s);
    model->totals.idle_chip_s += idle_s * share;
    model->totals.known_chip_s += seconds * share;
    if (job) {
        job->record.totals.idle_chip_s += idle_s * share;
        job->record.totals.known_chip_s += seconds * share;
    }
    if (isnan(host->price_usd))
        host->unpriced_idle_s += idle_s * share;
    else
        model->totals.idle_usd += idle_s * share * host->price_usd / 3600;
}

static void add_chip_time(Totals *totals, HostTrack *host, double seconds) {
    double chip_s = host->chips * seconds;
    totals->chip_s += chip_s;
    host->totals.covered_s += seconds;
    host->totals.chip_s += chip_s;
    if (host->chips_guessed) {
        totals->guessed_chip_s += chip_s;
        host->totals.guessed_chip_s += chip_s;
    }
    if (isnan(host->totals.price_usd)) {
        totals->unpriced_chip_s += chip_s;
        host->totals.unpriced_chip_s += chip_s;
    } else {
        totals->usd += chip_s * host->totals.price_usd / 3600;
    }
}

void totals_count_chips(Totals *totals, HostTrack *track, const Host *host) {
    bool host_tells = host_tells_chips(host);
    track->chips = host_chip_count(host);
    track->chips_guessed = !host_tells && !track->devices_per_chip;
    if (!host_tells && track->devices_per_chip)
        track->chips = (host->device_count + track->devices_per_chip - 1) / track->devices_per_chip;
    track->chip_share = host->device_count ? (double)track->chips / host->device_count : 0;
    // If each device turns out to be a chip, the time that was counted on that guess is exact after all.
    bool guess_was_right = !track->chips_guessed && host->device_count > 1 && track->chips == host->device_count;
    if (guess_was_right) {
        totals->guessed_chip_s -= track->totals.guessed_chip_s;
        track->totals.guessed_chip_s = 0;
    }
}

void totals_set_price(Totals *totals, HostTotals *host, double price_usd) {
    if (isnan(price_usd))
        return;
    totals->usd += host->unpriced_chip_s * price_usd / 3600;
    totals->idle_usd += host->unpriced_idle_s * price_usd / 3600;
    totals->unpriced_chip_s -= host->unpriced_chip_s;
    host->unpriced_chip_s = 0;
    host->unpriced_idle_s = 0;
    host->price_usd = price_usd;
}

static void sum_duty(Totals *totals, double duty, double seconds) {
    mean_add(&totals->duty, duty, seconds);
    // A bin is ten points of idleness wide. The 1e-9 keeps a rounding error from putting 10.0 in the bin below.
    int bin = (int)((100 - duty) * 0.1 + 1e-9);
    totals->idle_bins_s[MIN(bin, IDLE_BINS - 1)] += seconds;
    if (duty >= WORK_PCT)
        totals->spell_bins_s[0] += seconds * (100 - duty) * 0.01;
    if (duty >= REAL_WORK_PCT)
        mean_add(&totals->working_duty, duty, seconds);
}

// Counts a device's duty cycle for a span of time. Negative seconds take time back.
static void add_duty(Model *model, const Core *core, double duty, double seconds) {
    JobTrack *job = model_job_of(model, core->track);
    mean_add(&core->track->totals.duty, duty, seconds);
    sum_duty(&model->totals, duty, seconds);
    if (job)
        sum_duty(&job->record.totals, duty, seconds);
    add_idle(model, core, seconds * (100 - duty) * 0.01, seconds);
}

static void add_use(Model *model, const Core *core, TimeUse use, double seconds) {
    JobTrack *job = model_job_of(model, core->track);
    double chip_s = seconds * core->host_track->chip_share;
    core->track->still_use_s[use] += seconds;
    model->totals.use_chip_s[use] += chip_s;
    if (job)
        job->record.totals.use_chip_s[use] += chip_s;
}

// What the idle part of a device's window went on.
static TimeUse use_of_idle_time(const Model *model, const Core *core, double duty) {
    const JobTrack *job = model_job_of(model, core->track);
    if (duty >= REAL_WORK_PCT)
        return USE_WAITING;
    bool is_starting = job && !job->stops.started && job->record.run_s < LONGEST_START_S;
    if (is_starting)
        return USE_STARTING;
    if (duty >= WORK_PCT)
        return USE_WAITING;
    bool job_has_used_it = job && job->stops.started && core->track->has_worked;
    if (!job_has_used_it)
        return USE_UNUSED;
    if (job->stops.computing)
        return USE_WAITING;
    // A server without requests has not stopped.
    return job->record.job.kind == JOB_SERVING ? USE_UNUSED : USE_STOPPED;
}

static void add_mxu(Model *model, const Core *core, double mxu, double seconds) {
    JobTrack *job = model_job_of(model, core->track);
    mean_add(&core->track->totals.mxu, mxu, seconds);
    mean_add(&model->totals.mxu, mxu, seconds);
    if (job)
        mean_add(&job->record.totals.mxu, mxu, seconds);
}

static void add_signals(HostTotals *totals, const Host *host, double seconds) {
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        if (value_good(host->signals[signal])) {
            mean_add(&totals->signals[signal], host->signals[signal].number, seconds);
            totals->signal_peaks[signal] = MAX(totals->signal_peaks[signal], host->signals[signal].number);
        }
}

// Counts a device's time, and adds its readings to the means that the timeline draws.
static void add_device_time(Model *model, const Core *core, double seconds, Mean curves[CURVE_COUNT]) {
    double duty = trusted_duty(core->device, core->track);
    if (!isnan(duty)) {
        add_duty(model, core, duty, seconds);
        add_use(model, core, USE_BUSY, seconds * duty * 0.01);
        add_use(model, core, use_of_idle_time(model, core, duty), seconds * (100 - duty) * 0.01);
        mean_add(&curves[CURVE_DUTY], duty, 1);
    } else if (core->track->state == STATE_FREE) {
        add_idle(model, core, seconds, seconds);
        add_use(model, core, USE_UNUSED, seconds);
    }
    Value mxu = core->device->figures[FIGURE_MXU];
    if (value_good(mxu)) {
        add_mxu(model, core, mxu.number, seconds);
        mean_add(&curves[CURVE_MXU], mxu.number, 1);
    }
    mean_add_good(&curves[CURVE_HBM], device_hbm_pct(core->device));
}

static void add_job_time(JobTrack *job, double seconds) {
    if (job->record.ended || job_has_let_go(job))
        return;
    job->record.totals.covered_s += seconds;
    job->record.totals.chip_s += job->chips * seconds;
}

void totals_elapse(Model *model, int64_t to_ms) {
    Totals *totals = &model->totals;
    double seconds = (double)(to_ms - model->now.at_ms) / 1000;
    totals->covered_s += seconds;
    int chips = 0;
    int devices = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        add_chip_time(totals, &model->tracks[h], seconds);
        add_signals(&model->tracks[h].totals, &model->now.hosts[h], seconds);
        chips += model->tracks[h].chips;
        devices += model->now.hosts[h].device_count;
    }
    totals->most_chips = MAX(totals->most_chips, chips);
    totals->most_devices = MAX(totals->most_devices, devices);
    for (int i = 0; i < model->job_count; i++)
        add_job_time(&model->jobs[i], seconds);

    Mean curves[CURVE_COUNT] = {{0}};
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);)
        add_device_time(model, &core, seconds, curves);
    if (curves[CURVE_DUTY].seconds > 0)
        totals->duty_covered_s += seconds;
    if (curves[CURVE_MXU].seconds > 0)
        totals->mxu_covered_s += seconds;
    timeline_add(&model->timeline, model->now.at_ms, to_ms, curves);
}

void totals_retract(Model *model, int host_index, int device_index) {
    HostTrack *host = &model->tracks[host_index];
    DeviceTrack *track = &host->devices[device_index];
    Core core = {.host_track = host, .track = track};
    double stuck_s = (double)(model->now.at_ms - track->still_since_ms) / 1000;
    add_duty(model, &core, track->still_duty, -stuck_s);
    for (TimeUse use = 0; use < USE_UNKNOWN; use++)
        add_use(model, &core, use, -track->still_use_s[use]);
    Mean curves[CURVE_COUNT] = {[CURVE_DUTY] = {.sum = -track->still_duty, .seconds = -1}};
    timeline_add(&model->timeline, track->still_since_ms, model->now.at_ms, curves);
    windows_clear_device(track);
}

static int64_t spell_length_ms(IdleSpell spell) {
    return spell.to_ms - spell.from_ms;
}

// Devices that stop and start within a window of each other share one spell.
static bool is_same_spell(IdleSpell a, IdleSpell b) {
    return llabs(a.from_ms - b.from_ms) <= WINDOW_MS && llabs(a.to_ms - b.to_ms) <= WINDOW_MS;
}

static void keep_if_among_longest(Totals *totals, IdleSpell spell) {
    for (int i = 0; i < LONGEST_SPELLS; i++)
        if (is_same_spell(totals->longest[i], spell)) {
            totals->longest[i].device_count++;
            return;
        }
    // The spell takes the place of the first shorter one, which then moves down the list in the same way.
    for (int i = 0; i < LONGEST_SPELLS; i++) {
        IdleSpell kept = totals->longest[i];
        if (spell_length_ms(spell) > spell_length_ms(kept)) {
            totals->longest[i] = spell;
            spell = kept;
        }
    }
}

void totals_end_spell(Totals *totals, IdleSpell spell) {
    int64_t length_ms = spell_length_ms(spell);
    // Bin 0 is for idle time inside working windows, so the shortest spells go into bin 1.
    int bin = SPELL_BINS - 1;
    while (bin > 1 && length_ms < SPELL_BIN_S[bin] * SECOND_MS)
        bin--;
    totals->spell_bins_s[bin] += (double)length_ms / 1000;
    if (length_ms > 0)
        keep_if_among_longest(totals, spell);
}
