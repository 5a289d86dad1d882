#include "model/summary.h"

#include "base/mem.h"
#include "base/units.h"
#include "tracking.h"

#include <stdlib.h>

// Taking time back from a sum can leave a rounding error of up to this much, on either side of zero.
#define ROUNDING_ERROR_S 1e-6
// A difference between large sums has larger errors.
#define LEAST_UNKNOWN_S 1e-3
// A job that is starting hides its generation for a moment. This share of chip time may therefore have a guessed count
// of chips, or no price, without spoiling the sums.
#define TOLERATED_SHARE 0.02
// An amount under half a cent is not written as a number, so it takes no "about".
#define LEAST_WRITTEN_USD 0.005
// The place before the first job's stands for the findings that are no one job's.
#define WHOLE_RUN (-1)

bool summary_host_failing(const Host *host) {
    bool failed = false;
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        // The agent is asked too seldom to speak for the host.
        bool is_agent_beside_others = source->kind == SOURCE_AGENT && host->source_count > 1;
        if (source->kind == SOURCE_SERVER || is_agent_beside_others)
            continue;
        if (source->health == HEALTH_OK)
            return false;
        failed |= source->health != HEALTH_WAITING;
    }
    return failed;
}

Summary summary_now(const Model *model) {
    Summary summary = {0};
    Mean duty = {0}, mxu = {0}, hbm = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        summary.chips += model->tracks[h].chips;
        summary.devices += host->device_count;
        if (host_has(host, FIGURE_DUTY))
            summary.answering_hosts++;
        for (int d = 0; d < host->device_count; d++) {
            const Device *device = &host->devices[d];
            const DeviceTrack *track = &model->tracks[h].devices[d];
            summary.states[track->state]++;
            mean_add_known(&duty, trusted_duty(device, track));
            mean_add_good(&mxu, device->figures[FIGURE_MXU]);
            mean_add_good(&hbm, device_hbm_pct(device));
        }
    }
    summary.duty_pct = mean_of(duty);
    summary.mxu_pct = mean_of(mxu);
    summary.hbm_pct = mean_of(hbm);
    return summary;
}

Tone summary_tone(Severity severity) {
    switch (severity) {
    case SEVERITY_CRITICAL: return TONE_CRITICAL;
    case SEVERITY_WARNING: return TONE_WARNING;
    default: return TONE_INFO;
    }
}

// Each of these hosts has a tputop of its own, which says more than that a port is closed.
static const char *why_no_worker_gives_duty(const Sample *sample) {
    int seen = 0, connecting = 0, devices = 0, jobs = 0;
    bool sees_all_processes = true;
    for (int i = 0; i < sample->host_count; i++) {
        const Host *host = &sample->hosts[i];
        const Source *link = host_source(host, SOURCE_REMOTE);
        connecting += link && link->health == HEALTH_WAITING;
        if (host_is_out_of_sight(host))
            continue;
        seen++;
        devices += host->device_count;
        jobs += host->job_count;
        sees_all_processes &= host->scan == SCAN_COMPLETE;
    }
    if (!seen)
        return connecting ? "Logging in to the workers" : "No worker is in sight";
    if (jobs)
        return "No worker gives a duty cycle";
    if (seen < sample->host_count)
        return "No job is visible on the workers that are in sight";
    if (!devices)
        return "No worker has a TPU";
    return sees_all_processes ? "Nothing is running on any worker" : "No job is visible on any worker";
}

const char *summary_why_no_host_answers(const Sample *sample) {
    if (sample->host_count && host_source(&sample->hosts[0], SOURCE_REMOTE))
        return why_no_worker_gives_duty(sample);
    int counts[HEALTH_COUNT] = {0};
    for (int i = 0; i < sample->host_count; i++) {
        const Host *host = &sample->hosts[i];
        Health health = host->source_count ? host->sources[0].health : HEALTH_WAITING;
        counts[health]++;
    }
    int half = sample->host_count / 2;
    if (counts[HEALTH_WAITING] == sample->host_count)
        return "Waiting for the first answers";
    if (counts[HEALTH_REFUSED] > half)
        return "The hosts refuse the connection: likely no job is running";
    if (counts[HEALTH_TIMEOUT] > half)
        return "The hosts time out: likely a firewall blocks the runtime's port";
    if (counts[HEALTH_UNREACHABLE] > half)
        return "The hosts cannot be reached: check their names";
    return "No host gives a duty cycle";
}

// Orders findings by severity, the gravest first, then by id, and then by job.
static int by_importance(const void *left, const void *right) {
    const Finding *a = *(const Finding *const *)left;
    const Finding *b = *(const Finding *const *)right;
    if (a->severity != b->severity)
        return (int)b->severity - (int)a->severity;
    if (a->id != b->id)
        return (int)a->id - (int)b->id;
    return a->job - b->job;
}

static const ActiveFindings *active_findings_at(const Model *model, int job) {
    return job == WHOLE_RUN ? &model->active_findings : &model->jobs[job].active_findings;
}

FindingList summary_findings(const Model *model) {
    FindingList list = {0};
    for (int job = WHOLE_RUN; job < model->job_count; job++) {
        const ActiveFindings *active = active_findings_at(model, job);
        for (int i = 0; i < active->count; i++)
            *APPEND(list.items, list.count) = &active->items[i];
    }
    if (list.count)
        qsort(list.items, (size_t)list.count, sizeof *list.items, by_importance);
    return list;
}

const Finding *summary_finding(const Model *model, FindingId id) {
    for (int job = WHOLE_RUN; job < model->job_count; job++) {
        const Finding *finding = active_findings_find(active_findings_at(model, job), id);
        if (finding)
            return finding;
    }
    return NULL;
}

FindingTally summary_tally(const Model *model, FindingId id) {
    FindingTally tally = model->findings.ended[id];
    for (int job = WHOLE_RUN; job < model->job_count; job++) {
        const Finding *finding = active_findings_find(active_findings_at(model, job), id);
        if (finding)
            finding_tally_add(&tally, finding);
    }
    return tally;
}

// Counts the idle spells that are still going on as if they ended now: those of a job's devices, or for NULL of all.
static void add_open_spells(const Model *model, const JobTrack *job, Totals *totals) {
    int64_t earliest_ms = job ? job->record.first_ms : 0;
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        if (!core.track->spell_since_ms)
            continue;
        IdleSpell spell = {.from_ms = MAX(core.track->spell_since_ms, earliest_ms),
                           .to_ms = model->now.at_ms,
                           .host_id = core.host_track->id,
                           .device = core.d,
                           .device_count = 1};
        totals_end_spell(totals, spell);
    }
}

static double without_rounding_error(double seconds) {
    return seconds > ROUNDING_ERROR_S ? seconds : 0;
}

// Makes running sums fit to show: it drops rounding errors, works out the chip time that nothing accounts for, and
// makes idle time NaN if it was never measured.
static void finish_totals(Totals *totals) {
    double unknown_s = totals->chip_s;
    for (TimeUse use = 0; use < USE_UNKNOWN; use++) {
        totals->use_chip_s[use] = without_rounding_error(totals->use_chip_s[use]);
        unknown_s -= totals->use_chip_s[use];
    }
    totals->use_chip_s[USE_UNKNOWN] = unknown_s > LEAST_UNKNOWN_S ? unknown_s : 0;
    bool never_measured = totals->known_chip_s < ROUNDING_ERROR_S;
    totals->idle_chip_s = never_measured ? NAN : fmax(totals->idle_chip_s, 0);
    totals->idle_usd = never_measured ? NAN : fmax(totals->idle_usd, 0);
    for (int i = 0; i < IDLE_BINS; i++)
        totals->idle_bins_s[i] = without_rounding_error(totals->idle_bins_s[i]);
}

Totals summary_totals(const Model *model) {
    Totals totals = model->totals;
    add_open_spells(model, NULL, &totals);
    finish_totals(&totals);
    bool has_price = !isnan(summary_usd(model, 0));
    if (!has_price) {
        totals.usd = NAN;
        totals.idle_usd = NAN;
    }
    return totals;
}

Totals summary_record_totals(const JobRecord *record) {
    Totals totals = record->totals;
    finish_totals(&totals);
    totals.usd = job_usd(record, totals.chip_s);
    totals.idle_usd = job_usd(record, totals.idle_chip_s);
    return totals;
}

Totals summary_job_totals(const Model *model, const JobTrack *job) {
    Totals totals = summary_record_totals(&job->record);
    add_open_spells(model, job, &totals);
    return totals;
}

void summary_roster(const Model *model, Roster *roster) {
    roster_copy(roster, &model->roster);
    for (int h = 0; h < model->track_count; h++)
        membership_save_totals(roster, &model->tracks[h], model->now.at_ms);
}

bool summary_counts_chips(const Model *model) {
    if (model->totals.chip_s > 0)
        return model->totals.guessed_chip_s <= TOLERATED_SHARE * model->totals.chip_s;
    for (int h = 0; h < model->track_count; h++)
        if (model->tracks[h].chips_guessed)
            return false;
    return true;
}

double summary_usd(const Model *model, double chip_s) {
    if (!summary_counts_chips(model))
        return NAN;
    const Totals *totals = &model->totals;
    if (totals->chip_s > 0) {
        double priced_s = totals->chip_s - totals->unpriced_chip_s;
        bool nearly_all_is_priced = priced_s >= (1 - TOLERATED_SHARE) * totals->chip_s;
        return nearly_all_is_priced ? chip_s * totals->usd / priced_s : NAN;
    }
    // No time has passed yet, so there is no mean price.
    return model->track_count ? chip_s * model->tracks[0].totals.price_usd / 3600 : NAN;
}

bool summary_usd_is_upper_bound(const Model *model) {
    return model->any_spot && isnan(model->settings.price_usd);
}

ShortText summary_spell_usd(const Model *model, double usd) {
    if (usd < LEAST_WRITTEN_USD)
        return units_usd(usd);
    return text_short("%s %s", summary_usd_is_upper_bound(model) ? "up to" : "about", units_usd(usd).text);
}

ShortText summary_usd_cell(const Model *model, double usd) {
    if (isnan(usd))
        return text_short("--");
    bool is_bound = usd >= LEAST_WRITTEN_USD && summary_usd_is_upper_bound(model);
    if (!is_bound)
        return units_usd(usd);
    // A bound that was rounded down would be none.
    double last_digit_usd = usd < 100 ? 0.01 : 1;
    return text_short("<%s", units_usd(ceil(usd / last_digit_usd) * last_digit_usd).text);
}

ShortText summary_chip_time(const Model *model, double chip_s) {
    return summary_chip_cost(model, chip_s, summary_usd(model, chip_s));
}

static ShortText spell_chip_hours(double hours) {
    if (hours > 0 && hours < 0.005)
        return text_short("<0.01 chip-hours");
    if (hours < 10)
        return text_short("%.2f chip-hours", hours);
    return text_short("%.*f chip-hours", hours < 100 ? 1 : 0, hours);
}

ShortText summary_chip_cost(const Model *model, double chip_s, double usd) {
    ShortText text = spell_chip_hours(chip_s / 3600);
    if (!summary_counts_chips(model))
        text = text_short("up to %s", spell_chip_hours(fmax(chip_s / 3600, 0.01)).text);
    else if (!isnan(usd))
        TEXT_APPEND(text.text, ", %s", summary_spell_usd(model, usd).text);
    TEXT_APPEND(text.text, "%s", summary_cost_scope(model).text);
    return text;
}

double summary_duration_s(const Model *model) {
    return summary_age_s(model, model->start_ms);
}

double summary_age_s(const Model *model, int64_t at_ms) {
    return (double)MAX(model->now.at_ms - at_ms, 0) / 1000;
}

ShortText summary_iso_time(const Model *model, int64_t wall_ms) {
    return summary_is_dated(model) ? units_iso_time(wall_ms) : (ShortText){""};
}

ShortText summary_accelerator(const Model *model, int host) {
    int first = MAX(host, 0);
    int end = host < 0 ? model->now.host_count : MIN(host + 1, model->now.host_count);
    const char *name = NULL;
    int devices = 0;
    for (int i = first; i < end; i++) {
        const Host *each = &model->now.hosts[i];
        devices += each->device_count;
        if (!*each->accelerator)
            continue;
        bool differs = name && !text_equal(name, each->accelerator);
        name = differs ? "mixed" : each->accelerator;
    }
    if (model->now.timing != TIMING_WATCHED) {
        ShortText whose = end - first > 1 ? text_short("%d workers'", end - first) : text_short("a job's");
        if (!name)
            return text_short("%s output", whose.text);
        return text_short("%s output on %s", whose.text, name);
    }
    if (!devices)
        return text_short("TPU");
    return text_short("%s x%d", name ? name : "TPU", devices);
}

const char *summary_finding_host(const Model *model, const Finding *finding) {
    return finding->host_count == 1 ? roster_name(&model->roster, finding->hosts[0]) : NULL;
}

const JobTrack *summary_attempt(const Model *model) {
    if (model->now.scope != SCOPE_POD || !model->job_count)
        return NULL;
    const JobTrack *latest = &model->jobs[model->job_count - 1];
    return latest->host == EVERY_HOST ? latest : NULL;
}

// A slice numbers its devices from 0, so a higher id than the count of those that are seen shows that there are more.
static bool ids_show_more_devices(const Model *model, int seen) {
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);)
        if (value_or_nan(core.device->runtime_id) >= MAX(seen, HOST_DEVICE_IDS))
            return true;
    return false;
}

// Where no worker knows the size of its slice, the job or the devices may still show that some are not watched.
static bool pod_has_more_devices(const Model *model) {
    int seen = 0;
    for (int h = 0; h < model->track_count; h++) {
        if (!model->tracks[h].device_count)
            return false;
        seen += model->tracks[h].device_count;
    }
    const JobTrack *attempt = summary_attempt(model);
    if (attempt && value_good(attempt->record.job.figures[JOB_DEVICES]))
        return attempt->record.job.figures[JOB_DEVICES].number > seen;
    return ids_show_more_devices(model, seen);
}

bool summary_part_of_slice(const Model *model) {
    const Sample *now = &model->now;
    if (now->scope == SCOPE_FLEET)
        return false;
    int slice_size = 0;
    for (int h = 0; h < now->host_count; h++)
        slice_size = MAX(slice_size, now->hosts[h].slice_size);
    if (slice_size > now->host_count || (now->host_count == 1 && now->hosts[0].slice_worker))
        return true;
    return now->scope == SCOPE_POD && !slice_size && pod_has_more_devices(model);
}

ShortText summary_cost_scope(const Model *model) {
    if (!summary_part_of_slice(model))
        return (ShortText){""};
    if (model->now.host_count == 1)
        return text_short(" on this worker");
    return text_short(" on these %d workers", model->now.host_count);
}

const char *summary_duty_gap(const Host *host, int job) {
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        bool never_gives_duty = source->kind == SOURCE_AGENT || source->kind == SOURCE_SERVER;
        bool is_of_another_job = job && source->job && source->job != job;
        if (never_gives_duty || is_of_another_job)
            continue;
        if (source->health == HEALTH_WAITING)
            return "waiting for the first answer";
        if (source->health == HEALTH_OK)
            return source->kind == SOURCE_IMPORT ? "not in this log" : "the source answers without one";
        if (source->health == HEALTH_REFUSED && source->kind == SOURCE_RUNTIME)
            return host->process_count ? "the job serves no metrics" : "no job serves metrics";
        return source->error;
    }
    return job ? "the job serves no metrics" : "no source gives one";
}

const char *summary_mxu_gap(const Host *host) {
    return *host->mxu_note ? host->mxu_note : "no source gives it";
}
